// How much memory a Redis node has left, and what it does when none is.
#pragma once

#include <cstdint>
#include <string>

#include "redisstream/store/backend.h"

namespace redisstream {

struct ServerMemory {
  bool refuses_writes = false;
  // The rest comes from INFO, which many users may not run. It is then empty or 0.
  std::string eviction_policy{};
  std::int64_t used = 0;
  std::int64_t limit = 0;
};

// Asks the node that holds `key`, which must be a name of ours that is not in use. Writes nothing.
void ReadServerMemory(Backend& backend, const std::string& key, Callback<ServerMemory> done);

}  // namespace redisstream
