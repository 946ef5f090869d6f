#include "component/cli/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cerrno>
#include <iostream>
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

void PrintLine(const std::vector<std::string>& line, const std::vector<std::size_t>& widths,
               std::ostream& out) {
  for (std::size_t i = 0; i + 1 < line.size(); ++i) {
    out << line[i] << std::string(widths[i] - std::min(widths[i], Width(line[i])) + 2, ' ');
  }
  out << line.back() << '\n';
}

Json ToJson(const std::vector<std::string>& columns, const std::vector<Cell>& cells) {
  Json row;
  for (std::size_t i = 0; i < cells.size(); ++i) row[columns.at(i)] = ToJson(cells[i]);
  return row;
}

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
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
  for (const auto& line : lines) PrintLine(line, widths, out);
}

void AddOnce(const std::string& text, std::vector<std::string>& texts) {
  if (std::ranges::find(texts, text) == texts.end()) texts.push_back(text);
}

}  // namespace

Table& Output::AddTable(std::string name, std::vector<std::string> columns) {
  return tables_.emplace_back(Table{std::move(name), std::move(columns)});
}

void Output::Note(const std::string& text) { AddOnce(text, notes_); }
void Output::Warn(const std::string& text) { AddOnce(text, warnings_); }

void Output::AddComponent(const std::string& name, const Output& found) {
  for (const Table& table : found.tables_) {
    auto joint = std::ranges::find(tables_, table.name, &Table::name);
    if (joint == tables_.end()) {
      joint = tables_.insert(joint, {table.name, table.columns});
      joint->columns.insert(joint->columns.begin(), "component");
    }
    for (std::vector<Cell> row : table.rows) {
      row.emplace(row.begin(), name);
      joint->rows.push_back(std::move(row));
    }
  }
  const std::string subject = "Component " + Quoted(name) + ": ";
  for (const std::string& text : found.notes_) Note(text);
  for (const std::string& text : found.warnings_) Warn(subject + found.Redacted(text));
  for (const std::string& text : found.errors_) Fail(subject + found.Redacted(text));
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

bool Output::PrintRow(const std::vector<std::string>& columns, const std::vector<Cell>& cells,
                      bool json) {
  if (json) {
    std::cout << Dump(ToJson(columns, cells), -1) << '\n';
  } else {
    constexpr std::size_t kWidestColumn = 60;  // One long cell must not spread all later rows.
    const bool first = row_widths_.empty();
    row_widths_.resize(columns.size());
    std::vector<std::string> headings;
    std::vector<std::string> line;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      headings.push_back(Heading(columns[i]));
      line.push_back(ToText(cells.at(i)));
      row_widths_[i] =
          std::max({row_widths_[i], Width(headings[i]), std::min(Width(line[i]), kWidestColumn)});
    }
    if (first) PrintLine(headings, row_widths_, std::cout);
    PrintLine(line, row_widths_, std::cout);
  }
  if (std::cout.flush()) return true;
  // A pipe into `head` closes, and that is no fault.
  if (errno == EPIPE) std::cout.clear();
  return false;
}

void Output::PrintWarnings(std::ostream& err) {
  for (const auto& text : warnings_) err << "warning: " << Printable(Redacted(text)) << '\n';
  warnings_.clear();
}

void Output::PrintText(std::ostream& out, std::ostream& err) {
  const char* gap = "";
  for (const Table& table : tables_) {
    if (!table.rows.empty()) Print(table, out << std::exchange(gap, "\n"));
  }
  for (const auto& note : notes_) out << std::exchange(gap, "") << Printable(note) << '\n';
  out.flush();
  PrintWarnings(err);
  for (const auto& text : errors_) err << "error: " << Printable(Redacted(text)) << '\n';
}

void Output::PrintJson(std::ostream& out) const {
  Json all;
  for (const Table& table : tables_) {
    Json& rows = all[table.name] = Json::array();
    for (const auto& cells : table.rows) rows.push_back(ToJson(table.columns, cells));
  }
  all["notes"] = notes_;
  all["warnings"] = Json::array();
  all["errors"] = Json::array();
  for (const auto& text : warnings_) all["warnings"].push_back(Redacted(text));
  for (const auto& text : errors_) all["errors"].push_back(Redacted(text));
  out << Dump(all, 2) << '\n';
}

int Output::ExitStatus() const {
  if (!errors_.empty()) return 1;
  return needs_yes_ ? 2 : 0;
}

}  // namespace redisstream::cli
