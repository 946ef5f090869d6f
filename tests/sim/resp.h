// Cuts a stream of RESP2 into commands and replies, keeping their bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redisstream/redis/reply.h"

namespace redisstream::sim {

using Words = std::vector<std::string_view>;

// The length of the value that `bytes` begins with, or nothing if part of it has yet to come. Its
// bulk strings are added to `words`, unless that is null.
std::optional<std::size_t> ValueLength(std::string_view bytes, Words* words = nullptr);

std::string Encode(const Words& command);

// `bytes` must be one whole value.
Reply Decode(std::string_view bytes);

}  // namespace redisstream::sim
