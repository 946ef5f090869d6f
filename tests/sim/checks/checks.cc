#include "tests/sim/checks/checks.h"

namespace redisstream::sim {

Violations Unsettled(const History& history) {
  Violations found;
  for (const auto check : {CheckNothingLost, CheckDropsCounted, CheckProgress})
    check(history, found);
  return found;
}

Violations Check(const History& history) {
  Violations found = Unsettled(history);
  for (const auto check :
       {CheckNothingInvented, CheckRetention, CheckNotEarly, CheckOrder, CheckWindows,
        CheckAttempts, CheckNoReplay, CheckNoGap, CheckNoFalseLoss}) {
    check(history, found);
  }
  return found;
}

}  // namespace redisstream::sim
