#include "redisstream/group/role.h"

namespace redisstream {

bool Role::OnSynced(bool standby, bool offered) {
  if (state_ == State::kShared || (state_ == State::kYielding && !standby && !offered))
    return false;
  const bool changed = state_ == State::kUndecided || active() == standby;
  state_ = standby ? State::kStandby : State::kActive;
  return changed;
}

bool Role::Yield() {
  if (state_ != State::kActive) return false;
  state_ = State::kYielding;
  return true;
}

}  // namespace redisstream
