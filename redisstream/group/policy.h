#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "redisstream/model/settings.h"

namespace redisstream {

inline bool OutOfAttempts(const DeliverySettings& settings, int failures) {
  return settings.max_deliver > 0 && failures >= settings.max_deliver;
}

// How long an entry waits when its dead letter could not be written.
inline constexpr Millis kDeadLetterRetry = 1s;

// The wait after an entry's latest failure.
inline Millis RetryWait(const DeliverySettings& settings, int failures) {
  if (failures == 0) return 0ms;
  if (OutOfAttempts(settings, failures)) return kDeadLetterRetry;
  return settings
      .back_off[std::min(static_cast<std::size_t>(failures), settings.back_off.size()) - 1];
}

// Empty if given-up entries are only counted.
inline std::string DeadLetterStream(const DeliverySettings& settings, std::string_view topic,
                                    bool durable) {
  if (!settings.dead_letter_stream.empty() || !durable) return settings.dead_letter_stream;
  return "dlq-" + settings.group + '-' + std::string(topic);
}

}  // namespace redisstream
