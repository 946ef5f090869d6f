#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "redisstream/redis/reply.h"

namespace redisstream {

// Thrown while a script's reply is decoded. Decode turns it into an Error.
struct MalformedReply : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The names and values that a script returned with `record`. Asking for a name that is not there
// throws, so a script and its decoder cannot drift apart in silence. A script says "none" with
// Lua's `false`, which keeps the name in the reply.
class Fields {
 public:
  explicit Fields(Reply& reply) : reply_(reply) {}

  [[nodiscard]] Reply& Value(std::string_view name) const;

  // Each of these throws if the value is of another kind.
  [[nodiscard]] bool Flag(std::string_view name) const;
  [[nodiscard]] std::int64_t Number(std::string_view name) const;
  [[nodiscard]] EntryId Id(std::string_view name) const;
  [[nodiscard]] std::optional<std::int64_t> NumberIfAny(std::string_view name) const;
  [[nodiscard]] std::optional<EntryId> IdIfAny(std::string_view name) const;

  // Empty for "none".
  [[nodiscard]] const std::string& Text(std::string_view name) const { return Value(name).text; }
  [[nodiscard]] std::vector<Reply>& List(std::string_view name) const { return Value(name).items; }

  // For a value that was itself made with `record`.
  [[nodiscard]] Fields Record(std::string_view name) const { return Fields(Value(name)); }
  [[nodiscard]] std::optional<Fields> RecordIfAny(std::string_view name) const {
    return Value(name).IsNil() ? std::nullopt : std::optional(Record(name));
  }

 private:
  Reply& reply_;
};

// What `parse` makes of a script's reply, or an error if it finds the reply malformed.
template <typename T, typename Parse>
Result<T> Decode(const Parse& parse, Reply& reply) {
  try {
    return parse(reply);
  } catch (const MalformedReply& malformed) {
    // The script has run, so this is as uncertain as a reply that never came.
    return Error{ErrorKind::kUnanswered,
                 std::string("a script's reply is malformed: ") + malformed.what()};
  }
}

}  // namespace redisstream
