#include "redisstream/store/fields.h"

#include "redisstream/model/values.h"

namespace redisstream {
namespace {

template <typename T>
T Required(const std::optional<T>& value, std::string_view name, const char* kind) {
  if (!value) throw MalformedReply("its field " + std::string(name) + " is not " + kind);
  return *value;
}

}  // namespace

Reply& Fields::Value(std::string_view name) const {
  for (std::size_t i = 0; i + 1 < reply_.items.size(); i += 2) {
    if (reply_.items[i].text == name) return reply_.items[i + 1];
  }
  throw MalformedReply("it lacks the field " + std::string(name));
}

bool Fields::Flag(std::string_view name) const { return NumberIfAny(name).value_or(0) != 0; }

std::int64_t Fields::Number(std::string_view name) const {
  const Reply& value = Value(name);
  if (value.type == Reply::Type::kInteger) return value.integer;
  return Required(ParseInteger(value.text), name, "a number");
}

EntryId Fields::Id(std::string_view name) const {
  return Required(EntryId::Parse(Text(name)), name, "an entry ID");
}

std::optional<std::int64_t> Fields::NumberIfAny(std::string_view name) const {
  return Value(name).IsNil() ? std::nullopt : std::optional(Number(name));
}

std::optional<EntryId> Fields::IdIfAny(std::string_view name) const {
  return Value(name).IsNil() ? std::nullopt : std::optional(Id(name));
}

}  // namespace redisstream
