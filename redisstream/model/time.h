#pragma once

#include <chrono>
#include <cstdint>

namespace redisstream {

// The steady clock. Its reading is supplied at link time, so that the simulator can give its own.
struct Clock {
  using duration = std::chrono::steady_clock::duration;
  using time_point = std::chrono::steady_clock::time_point;
  static time_point now();
};

using TimePoint = Clock::time_point;
using Millis = std::chrono::milliseconds;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

inline constexpr TimePoint kNever = TimePoint::max();

// The value of a duration setting that is turned off.
inline constexpr Millis kOff{0};

inline Millis ToMillis(Clock::duration span) { return std::chrono::duration_cast<Millis>(span); }

// This machine's wall clock. Whatever members must agree on uses Redis's clock instead.
std::int64_t UnixMillis();

}  // namespace redisstream
