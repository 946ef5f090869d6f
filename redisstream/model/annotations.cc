#include "redisstream/model/annotations.h"

#include <algorithm>
#include <array>

#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

constexpr std::string_view kEntryIdName = "entryid";
constexpr std::string_view kAttemptName = "attempt";
constexpr std::string_view kMissedName = "missed";
constexpr std::array kAnnotationNames{kEntryIdName, kAttemptName, kMissedName};

// For this content type, daprd makes a CloudEvent out of the metadata keys that have this prefix.
constexpr std::string_view kBinaryContentType = "application/octet-stream";
constexpr std::string_view kBinaryAttributePrefix = "ce_";

constexpr std::string_view kJsonSpace = " \t\r\n";

// A JSON object, cut at its own commas and braces. Each part keeps its white space.
struct ObjectParts {
  std::string_view opening;
  std::vector<std::string_view> members;
  std::string_view closing;
};

// The position of the quote that ends the string starting at `start`, or the text's size.
std::size_t EndOfString(std::string_view json, std::size_t start) {
  std::size_t at = start + 1;
  while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2U : 1U;
  return std::min(at, json.size());
}

// A parser would rewrite numbers and escapes, so this only follows strings and nesting.
std::optional<ObjectParts> CutObject(std::string_view json) {
  const std::size_t brace = json.find_first_not_of(kJsonSpace);
  if (brace == std::string_view::npos || json[brace] != '{') return {};
  ObjectParts parts{json.substr(0, brace + 1), {}, {}};
  std::size_t member_start = brace + 1;
  std::size_t depth = 0;
  for (std::size_t at = member_start; at < json.size(); ++at) {
    const char sign = json[at];
    if (sign == '"') {
      at = EndOfString(json, at);
    } else if (sign == '{' || sign == '[') {
      ++depth;
    } else if (depth > 0) {
      if (sign == '}' || sign == ']') --depth;
    } else if (sign == ',' || sign == '}') {
      parts.members.push_back(json.substr(member_start, at - member_start));
      member_start = at + 1;
      if (sign == ',') continue;
      parts.closing = json.substr(at);
      if (json.find_first_not_of(kJsonSpace, at + 1) != std::string_view::npos) return {};
      return parts;
    }
  }
  return {};
}

std::string_view FirstStringIn(std::string_view json) {
  const std::size_t quote = json.find('"');
  if (quote == std::string_view::npos) return {};
  return json.substr(quote + 1, EndOfString(json, quote) - quote - 1);
}

std::string_view NameOfMember(std::string_view member) { return FirstStringIn(member); }

bool IsCloudEvent(const ObjectParts& parts) {
  return std::ranges::count(parts.members, "specversion", NameOfMember) > 0;
}

std::string WithAttributes(const ObjectParts& event, const Metadata& annotations) {
  std::string json(event.opening);
  for (const std::string_view member : event.members) {
    if (std::ranges::count(kAnnotationNames, NameOfMember(member)) > 0) continue;
    json.append(member).push_back(',');
  }
  for (const auto& [name, value] : annotations) {
    const std::string_view quote = name == kEntryIdName ? "\"" : "";
    json.append("\"").append(name).append("\":");
    json.append(quote).append(value).append(quote).push_back(',');
  }
  json.pop_back();
  return json.append(event.closing);
}

// Metadata becomes HTTP headers, in which letter case means nothing.
void SetAnnotations(Metadata& metadata, std::string_view prefix, const Metadata& annotations) {
  std::erase_if(metadata, [&](const auto& pair) {
    return std::ranges::any_of(kAnnotationNames, [&](std::string_view name) {
      return EqualsIgnoringCase(pair.first, std::string(prefix).append(name));
    });
  });
  for (const auto& [name, value] : annotations) metadata[std::string(prefix).append(name)] = value;
}

}  // namespace

// These are the spellings that Go's ParseBool takes for true.
bool WantsRawPayload(const Metadata& subscription) {
  const std::string value = Lower(Lookup(subscription, "rawPayload"));
  return value == "true" || value == "t" || value == "1";
}

bool HasExpired(const Message& message, std::int64_t unix_millis) {
  // Most events have none, and need not be cut up here as well as for their annotations.
  if (!Contains(message.data, "\"expiration\"")) return false;
  const auto parts = CutObject(message.data);
  if (!parts || !IsCloudEvent(*parts)) return false;
  const auto member = std::ranges::find(parts->members, "expiration", NameOfMember);
  if (member == parts->members.end()) return false;
  const auto expiration = ParseTime(FirstStringIn(member->substr(member->find(':') + 1)));
  return expiration && *expiration < unix_millis;
}

Message Annotated(const Entry& entry, Annotations told, bool raw) {
  const auto [attempt, missed] = told;
  Metadata annotations{{std::string(kEntryIdName), entry.id.ToString()},
                       {std::string(kAttemptName), std::to_string(attempt)}};
  if (missed > 0) annotations.emplace(kMissedName, std::to_string(missed));

  const Message& stored = entry.message;
  const bool binary = !raw && Lower(stored.ContentType()).starts_with(kBinaryContentType);
  const auto parts = raw ? std::nullopt : CutObject(stored.data);
  const bool structured = !binary && parts && IsCloudEvent(*parts);
  Message message{structured ? WithAttributes(*parts, annotations) : stored.data, stored.metadata};
  SetAnnotations(message.metadata, "", structured ? Metadata() : annotations);
  if (binary) SetAnnotations(message.metadata, kBinaryAttributePrefix, annotations);
  return message;
}

}  // namespace redisstream
