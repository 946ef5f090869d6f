#include "tests/sim/resp.h"

#include <charconv>

#include "redisstream/redis/codec.h"
#include "tests/sim/text.h"

namespace redisstream::sim {

std::optional<std::size_t> ValueLength(std::string_view bytes, Words* words) {
  std::size_t at = 0;
  for (std::size_t values_left = 1; values_left > 0; --values_left) {
    const std::size_t line_end = bytes.find('\n', at);
    if (line_end == std::string_view::npos) return {};
    const char type = bytes[at];
    std::size_t size = 0;  // A nil's size is -1, which does not parse.
    const bool sized = std::from_chars(&bytes[at + 1], &bytes[line_end], size).ec == std::errc();
    at = line_end + 1;
    if (sized && type == '*') values_left += size;
    if (sized && type == '$') {
      if (bytes.size() < at + size + 2) return {};
      if (words != nullptr) words->push_back(bytes.substr(at, size));
      at += size + 2;
    }
  }
  return at;
}

std::string Encode(const Words& command) {
  std::string wire;
  AppendCommand(command, wire);
  return wire;
}

Reply Decode(std::string_view bytes) {
  static ReplyParser parser;
  parser.Feed(bytes);
  auto reply = parser.Next();
  if (!reply.ok()) Abandon(reply.error().message);
  return std::move(*reply).value_or(Reply{});
}

}  // namespace redisstream::sim
