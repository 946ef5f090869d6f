#pragma once

#include <array>
#include <string_view>

#include "redisstream/model/event.h"

namespace redisstream {

inline constexpr auto kEventNames = std::to_array<std::string_view>(
    {"published", "scheduled",     "duplicate",    "delivered",      "acked",  "retried",
     "claimed",   "expired",       "filtered",     "skipped",        "stale",  "lagged",
     "given_up",  "dead_lettered", "trimmed",      "publish_failed", "stuck",  "keys_full",
     "fault",     "recovered",     "reconnected",  "warning",        "paused", "resumed",
     "notice",    "role",          "alert_raised", "alert_cleared",  "opened", "closed"});
static_assert(kEventNames.size() == static_cast<std::size_t>(EventKind::kClosed) + 1);

inline std::string_view Name(EventKind kind) {
  return kEventNames.at(static_cast<std::size_t>(kind));
}

}  // namespace redisstream
