#include "tests/sim/app.h"

#include "tests/sim/dice.h"
#include "tests/sim/scheduler.h"

namespace redisstream::sim {

App::Reaction App::Handle(const Publication& message) const {
  if (Now() < failing_until) return {Act::kFail, 1ms};
  const Clock::duration usual = Between(500us, longest_handling);
  // A hang ends at last, as a serial daprd would otherwise deliver nothing more.
  const Clock::duration hang = Between(kProcessingTimeout - 1s, 3 * kProcessingTimeout);
  switch (message.nature) {
    case Nature::kGood:
      break;
    case Nature::kFlaky:
      return {OneIn(3) ? Act::kSucceed : Act::kFail, usual};
    case Nature::kBad:
      return {Act::kFail, usual};
    case Nature::kHangsOnce:
      return {Act::kSucceed, message.deliveries.size() == 1 ? hang : usual};
    case Nature::kHangs:
      return {Act::kFail, hang};
    case Nature::kCrashesApp:
      return {Act::kCrash, usual};
    case Nature::kCrashesPod:
      return {Act::kCrashPod, usual};
  }
  return {Act::kSucceed, usual};
}

}  // namespace redisstream::sim
