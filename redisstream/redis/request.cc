#include "redisstream/redis/request.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <array>

#include "redisstream/redis/codec.h"

namespace redisstream {

Script::Script(std::string text) : source(std::move(text)) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(source.data()), source.size(), digest.data());
  sha = absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

Request::Request(std::string routing_key, const std::vector<std::string_view>& command)
    : key(std::move(routing_key)) {
  Add(command);
}

Request::Request(std::string routing_key, const Script& lua, std::vector<std::string> arguments)
    : key(std::move(routing_key)),
      replies(1),
      script(&lua),
      script_arguments(std::move(arguments)) {}

void Request::Add(const std::vector<std::string_view>& command) {
  if (replies++ > 0) later_commands_at.push_back(wire.size());
  AppendCommand(command, wire);
}

Request Request::ForImporter() const {
  Request copy = *this;
  std::string asking;
  AppendCommand({"ASKING"}, asking);
  std::string multi;
  AppendCommand({"MULTI"}, multi);
  if (wire.starts_with(multi)) return copy;
  for (const std::size_t at : later_commands_at) {
    copy.wire.insert(at + copy.wire.size() - wire.size(), asking);
    ++copy.replies;
  }
  copy.stride = 2;
  return copy;
}

}  // namespace redisstream
