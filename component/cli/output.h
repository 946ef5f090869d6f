#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include "redisstream/model/time.h"

namespace redisstream::cli {

using Cell = std::variant<std::monostate, std::string, std::int64_t, Millis>;

template <typename T>
Cell CellOf(const std::optional<T>& value) {
  return value ? Cell(*value) : Cell();
}
inline Cell CellOf(const std::string& text) { return text.empty() ? Cell() : Cell(text); }

// The name and the columns are the keys in JSON. A column of durations ends in _ms.
struct Table {
  std::string name;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows{};
};

// All that a command has to say. Any text may be put in: printing escapes it.
class Output {
 public:
  // The reference stays valid.
  Table& AddTable(std::string name, std::vector<std::string> columns);
  void Note(const std::string& text);
  void Warn(const std::string& text);
  void Fail(std::string text) { errors_.push_back(std::move(text)); }

  // Says that the tables show what --yes would do.
  void AskForYes();

  // Keeps a value out of the warnings and errors that would quote it.
  void Hide(std::string secret) { secrets_.push_back(std::move(secret)); }

  // Adds what was found for one of several Components, with its name on each row and complaint.
  void AddComponent(const std::string& name, const Output& found);

  // For a command that may never end, in place of tables: prints one row at once, as a line of
  // text or of JSON. False if the reader has gone.
  bool PrintRow(const std::vector<std::string>& columns, const std::vector<Cell>& cells, bool json);

  // Prints the warnings so far, and forgets them.
  void PrintWarnings(std::ostream& err);

  void PrintText(std::ostream& out, std::ostream& err);
  void PrintJson(std::ostream& out) const;
  [[nodiscard]] int ExitStatus() const;

 private:
  [[nodiscard]] std::string Redacted(std::string text) const;

  std::list<Table> tables_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
  std::vector<std::string> errors_;
  std::vector<std::string> secrets_;
  std::vector<std::size_t> row_widths_;  // The widest cells that PrintRow has seen.
  bool needs_yes_ = false;
};

}  // namespace redisstream::cli
