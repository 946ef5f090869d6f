#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace redisstream {

// A name of 22 URL-safe characters for these parts, which no other list of parts has.
std::string DigestOf(const std::vector<std::string_view>& parts);

}  // namespace redisstream
