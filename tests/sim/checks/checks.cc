#include "tests/sim/checks/checks.h"

namespace redisstream::sim {

using OneCheck = void (*)(const History&, Violations&);

Violations Unsettled(const History& history) {
  Violations found;
  for (const OneCheck check : {CheckNothingLost, CheckDropsCounted, CheckProgress})
    check(history, found);
  return found;
}

Violations Check(const History& history) {
  Violations found = Unsettled(history);
  for (const OneCheck check :
       {CheckNothingInvented, CheckRetention, CheckNotEarly, CheckOrder, CheckWindows,
        CheckAttempts, CheckNoReplay, CheckNoGap, CheckNoFalseLoss, CheckAwake, CheckStoredOnce,
        CheckBuriedOnce, CheckKeys, CheckMarks}) {
    check(history, found);
  }
  return found;
}

}  // namespace redisstream::sim
