#pragma once

#include <string>

namespace redisstream::cli {

// The `id` of the CloudEvent that a message's data holds. Empty for a raw payload.
std::string EventIdIn(const std::string& data);

}  // namespace redisstream::cli
