#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "redisstream/redis/reply.h"

namespace redisstream {

// Thrown while a script's reply is decoded. ScriptCall::Run turns it into an Error.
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

 private:
  Reply& reply_;
};

}  // namespace redisstream
