#include "component/cli/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string ToText(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return Printable(*text);
  if (const auto* number = std::get_if<std::int64_t>(&cell)) return std::to_string(*number);
  if (const auto* span = std::get_if<Millis>(&cell)) {
    return FormatDuration(*span < 1s ? *span : *span - *span % 1s);
  }
  return "-";
}

Json ToJson(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  if (const auto* number = std::get_if<std::int64_t>(&cell)) return *number;
  if (const auto* span = std::get_if<Millis>(&cell)) return span->count();
  return nullptr;
}

std::string Heading(std::string column) {
  if (column.ends_with("_ms")) column.resize(column.size() - 3);
  return absl::AsciiStrToUpper(absl::StrReplaceAll(column, {{"_", " "}}));
}

std::size_t Width(const std::string& utf8) {
  return static_cast<std::size_t>(
      std::count_if(utf8.begin(), utf8.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

void Print(const Table& table, std::ostream& out) {
  std::vector<std::vector<std::string>> lines(table.rows.size() + 1);
  std::vector<std::size_t> widths(table.columns.size());
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      lines[line].push_back(line == 0 ? Heading(table.columns[i])
                                      : ToText(table.rows[line - 1].at(i)));
      widths[i] = std::max(widths[i], Width(lines[line][i]));
    }
  }
  for (const auto& line : lines) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i) {
      out << line[i] << std::string(widths[i] - Width(line[i]) + 2, ' ');
    }
    out << line.back() << '\n';
  }
}

}  // namespace

Table& Output::AddTable(std::string name, std::vector<std::string> columns) {
  return tables_.emplace_back(Table{std::move(name), std::move(columns)});
}

void Output::Warn(const std::string& text) {
  if (std::find(warnings_.begin(), warnings_.end(), text) == warnings_.end()) {
    warnings_.push_back(text);
  }
}

void Output::AskForYes() {
  needs_yes_ = true;
  Note("Nothing was changed. Add --yes to do this.");
}

// A very short value is hidden only in quotes, as it is also part of ordinary words.
std::string Output::Redacted(std::string text) const {
  for (const std::string& secret : secrets_) {
    const std::string shown = secret.size() < 6 ? Quoted(secret) : Printable(secret);
    absl::StrReplaceAll({{shown, "(secret)"}}, &text);
  }
  return text;
}

void Output::PrintText(std::ostream& out, std::ostream& err) const {
  const char* gap = "";
  for (const Table& table : tables_) {
    if (!table.rows.empty()) Print(table, out << std::exchange(gap, "\n"));
  }
  for (const auto& note : notes_) out << std::exchange(gap, "") << Printable(note) << '\n';
  out.flush();
  for (const auto& text : warnings_) err << "warning: " << Printable(Redacted(text)) << '\n';
  for (const auto& text : errors_) err << "error: " << Printable(Redacted(text)) << '\n';
}

void Output::PrintJson(std::ostream& out) const {
  Json all;
  for (const Table& table : tables_) {
    Json& rows = all[table.name] = Json::array();
    for (const auto& cells : table.rows) {
      Json& row = rows.emplace_back();
      for (std::size_t i = 0; i < cells.size(); ++i) row[table.columns.at(i)] = ToJson(cells[i]);
    }
  }
  all["notes"] = notes_;
  all["warnings"] = Json::array();
  all["errors"] = Json::array();
  for (const auto& text : warnings_) all["warnings"].push_back(Redacted(text));
  for (const auto& text : errors_) all["errors"].push_back(Redacted(text));
  out << all.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << '\n';
}

int Output::ExitStatus() const {
  if (!errors_.empty()) return 1;
  return needs_yes_ ? 2 : 0;
}

}  // namespace redisstream::cli
