#pragma once

#include "tests/sim/history.h"

namespace redisstream::sim {

// The application in one pod.
struct App {
  enum class Act { kSucceed, kFail, kCrash, kCrashPod };
  struct Reaction {
    Act act;
    Clock::duration after;
  };

  [[nodiscard]] Reaction Handle(const Publication& message) const;

  Millis longest_handling;
  TimePoint down_until{};     // daprd cannot reach it.
  TimePoint failing_until{};  // It fails every message at once.
};

}  // namespace redisstream::sim
