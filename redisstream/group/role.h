#pragma once

namespace redisstream {

// Whether a member may consume. Redis holds the role of a failover group, and each sync reports it.
class Role {
 public:
  enum class State {
    kShared,     // There are no roles: every member consumes.
    kUndecided,  // No sync has answered yet.
    kStandby,
    kActive,
    kYielding,  // It holds nothing, and takes nothing until Redis has said who is active.
  };

  explicit Role(bool failover) : state_(failover ? State::kUndecided : State::kShared) {}

  // `offered` says that this sync offered the role to the others. Returns whether there is a new
  // role to announce.
  bool OnSynced(bool standby, bool offered);

  // For when the member holds nothing, accepts no work, and knows of one that does. Returns
  // whether it has begun to yield.
  bool Yield();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool consumes() const {
    return state_ == State::kShared || state_ == State::kActive;
  }
  [[nodiscard]] bool active() const {
    return state_ == State::kActive || state_ == State::kYielding;
  }

 private:
  State state_;
};

}  // namespace redisstream
