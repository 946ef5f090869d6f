#pragma once

#include <string>
#include <vector>

#include "tests/sim/history.h"

namespace redisstream::sim {

enum class Fault {
  kKill,
  kTerminate,
  kFreeze,
  kPartition,
  kStall,
  kReset,
  kLoseReplies,
  kReopen,
  kSibling,
  kAppDown,
  kAppCrash,
  kAppFailing,
  kRedisRestart,
  kRedisWipe,
  kClockForward,
  kClockBack,
};

std::string_view Name(Fault fault);

// What one seed is made of. Each takes only some of the possible topics, messages and faults, since
// with all of them at once one fault would hide what another does.
struct Scenario {
  static Scenario Draw();

  [[nodiscard]] bool Has(Fault fault) const;
  [[nodiscard]] std::string Describe() const;

  History start;  // The topics and the settings.
  std::size_t replicas = 0;
  bool parallel = false;  // Whether daprd gives the application many messages at once.
  Millis longest_handling{};
  bool delays = false;
  bool silences = false;  // Publishing stops at times, for long enough that members park.
  int max_readers = 0;
  Millis duplicate_window = kOff;  // With kLongWindow, applications repeat their publishes.
  bool little_memory = false;      // One topic's entries can take all of a pod's budget.
  int leftover_groups = 0;         // On each topic. With many, most syncs are quick ones.
  std::vector<Nature> troublemakers;
  std::vector<Fault> faults;
  Millis longest_lull{};  // Between two faults.
};

}  // namespace redisstream::sim
