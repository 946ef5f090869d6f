#pragma once

#include <cstdint>

#include "redisstream/model/entry_id.h"

namespace redisstream {

// Entries that a group has lost inside Redis, as lua/group/gaps.lua lists them.
struct Gap {
  std::int64_t serial = 0;  // No two gaps of a group have the same.
  EntryId after;            // None of the entries is at or before this ID,
  EntryId through;          // and none is beyond this one.
  std::int64_t count = 1;   // It may be a lower bound.
};

}  // namespace redisstream
