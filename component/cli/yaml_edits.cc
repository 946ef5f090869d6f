#include "component/cli/yaml_edits.h"

#include <algorithm>

#include "component/cli/failure.h"
#include "redisstream/model/text.h"

namespace redisstream::cli {
namespace {

constexpr std::string_view kYamlBreaks = "\r\n";
constexpr std::string_view kYamlBlanks = " \t\r\n";

Failure CannotEdit(const YAML::Node& node) {
  return Failure("line " + std::to_string(node.Mark().line + 1) +
                 ": this is written in a way that migrate cannot change; edit it by hand");
}

// The first position from `at` that is not in blank space, a comment, an anchor or a tag.
std::size_t ContentFrom(const std::string& text, std::size_t at) {
  while (true) {
    at = std::min(text.find_first_not_of(kYamlBlanks, at), text.size());
    if (text[at] != '#' && text[at] != '&' && text[at] != '!') return at;
    at = text.find_first_of(text[at] == '#' ? kYamlBreaks : kYamlBlanks, at);
  }
}

std::size_t ContentOf(const std::string& text, const YAML::Node& node) {
  return ContentFrom(text, static_cast<std::size_t>(node.Mark().pos));
}

std::size_t StartOfLine(const std::string& text, std::size_t at) {
  return at == 0 ? 0 : text.find_last_of(kYamlBreaks, at - 1) + 1;
}

// The line break that comes just before `line`.
std::string BreakBefore(const std::string& text, std::size_t line) {
  const bool both = line >= 2 && text.compare(line - 2, 2, kYamlBreaks) == 0;
  return both ? std::string(kYamlBreaks) : text.substr(line - 1, 1);
}

// Goes up over the comment lines above `line`, which belong to what stands on it.
std::size_t AboveComments(const std::string& text, std::size_t line) {
  while (line > 0) {
    const std::size_t above = StartOfLine(text, line - BreakBefore(text, line).size());
    if (text[text.find_first_not_of(" \t", above)] != '#') break;
    line = above;
  }
  return line;
}

std::string FlowSetting(const std::string& name, const std::string& value, bool as_json) {
  if (as_json) return R"({"name": ")" + name + R"(", "value": ")" + value + R"("})";
  return "{name: " + name + ", value: " + value + '}';
}

TextEdit PrependInBrackets(const std::string& text, std::size_t bracket, const std::string& name,
                           const std::string& value) {
  const std::size_t first = ContentFrom(text, bracket + 1);
  if (text[first] == ']') return {bracket + 1, 0, FlowSetting(name, value, /*as_json=*/true)};
  const bool as_json = text[first] == '{' && text[ContentFrom(text, first + 1)] == '"';
  const std::string item = FlowSetting(name, value, as_json);
  const std::size_t line = StartOfLine(text, first);
  if (line <= bracket) return {bracket + 1, 0, item + ", "};
  const std::string indent = text.substr(line, text.find_first_not_of(" \t", line) - line);
  return {AboveComments(text, line), 0, indent + item + ',' + BreakBefore(text, line)};
}

}  // namespace

TextEdit ReplaceWord(const std::string& text, const YAML::Node& scalar, std::string_view word,
                     std::string replacement) {
  std::size_t at = ContentOf(text, scalar);
  if (text[at] == '|' || text[at] == '>')
    at = ContentFrom(text, text.find_first_of(kYamlBlanks, at));
  if (text[at] == '"' || text[at] == '\'') at = ContentFrom(text, at + 1);
  if (!EqualsIgnoringCase(std::string_view(text).substr(at, word.size()), word))
    throw CannotEdit(scalar);
  return {at, word.size(), std::move(replacement)};
}

TextEdit PrependSetting(const std::string& text, const YAML::Node& list, const std::string& name,
                        const std::string& value) {
  const std::size_t start = ContentOf(text, list);
  if (text[start] == '[') return PrependInBrackets(text, start, name, value);
  const std::size_t line = StartOfLine(text, start);
  if (text[start] != '-' || line == 0 || text.find_first_not_of(' ', line) != start)
    throw CannotEdit(list);

  const std::size_t first = ContentFrom(text, start + 1);
  const std::size_t gap = std::min(text.find_first_not_of(' ', start + 1), first) - start - 1;
  const std::string dash =
      text.substr(line, start - line) + '-' + std::string(std::max<std::size_t>(gap, 1), ' ');
  const std::string end = BreakBefore(text, line);
  const std::string item =
      text[first] == '{'
          ? FlowSetting(name, value, /*as_json=*/false)
          : "name: " + name + end + std::string(dash.size(), ' ') + "value: " + value;
  return {AboveComments(text, line), 0, dash + item + end};
}

// From the end, so that no edit moves another. Two Components can share a node through an alias.
std::string ApplyEdits(std::string text, std::vector<TextEdit> edits) {
  std::ranges::sort(edits, std::greater{}, &TextEdit::at);
  const auto same_place = [](const TextEdit& a, const TextEdit& b) { return a.at == b.at; };
  edits.erase(std::unique(edits.begin(), edits.end(), same_place), edits.end());
  for (const TextEdit& edit : edits) text.replace(edit.at, edit.length, edit.text);
  return text;
}

}  // namespace redisstream::cli
