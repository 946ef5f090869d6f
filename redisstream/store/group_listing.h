// XINFO GROUPS outside a script, where it holds Redis for a quarter of the time.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "redisstream/store/backend.h"

namespace redisstream {

// A group as listed_group() in lua/shared/stream.lua takes it. The first word is its name.
using ListedGroup = std::array<std::string, 6>;

// A stream that does not exist has no groups.
void ListGroups(Backend& backend, const std::string& stream,
                Callback<std::vector<ListedGroup>> done);

}  // namespace redisstream
