#pragma once

#include "redisstream/group/answer.h"
#include "redisstream/model/time.h"

namespace redisstream {

// How one subscription is doing, going by daprd's answers, and so how much it may be sent.
class Health {
 public:
  enum class State {
    kReady,
    kPaused,       // Its last delivery did not get through. That is usual while it opens or closes.
    kUnreachable,  // The application is not there, or the pause has lasted.
    kFailing,      // The application has failed several deliveries in a row.
    kStuck,        // A delivery has timed out, and nothing else is moving.
  };
  enum class Allowance {
    kAll,
    kProbe,  // One delivery, to find out whether it has recovered.
    kNone,
  };

  // `failures_in_a_row` make it kFailing.
  explicit Health(int failures_in_a_row) : failures_in_a_row_(failures_in_a_row) {}

  // With `same_fault`, a failure says nothing new about the subscription.
  void OnAnswer(Answer::Kind kind, bool same_fault, TimePoint now);

  // `worth_probing` is false if a probe would only queue behind the delivery that hangs.
  void OnStuck(bool worth_probing, TimePoint now);

  void OnSent(TimePoint now);

  // For a subscription that cannot be probed: it accepts work again, one delivery at first.
  void GiveAnotherChance(TimePoint now);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] TimePoint since() const { return since_; }

  // The time since it became unreachable, if the application has answered nothing since; else 0.
  [[nodiscard]] Millis UnreachableFor(TimePoint now) const {
    return unreachable_since_ == kNever ? 0ms : ToMillis(now - unreachable_since_);
  }
  [[nodiscard]] TimePoint probe_at() const { return probe_at_; }
  [[nodiscard]] bool accepts_work() const {
    return state_ == State::kReady || state_ == State::kPaused;
  }

  // `relieved` says that a sibling or another member accepts work. Without that, a failing or
  // stuck subscription is still the best that the group has.
  [[nodiscard]] Allowance AllowanceAt(TimePoint now, bool relieved) const;

 private:
  void Become(State state, TimePoint now);

  const int failures_in_a_row_;
  State state_ = State::kReady;
  TimePoint since_;
  TimePoint unreachable_since_ = kNever;
  TimePoint probe_at_;
  Millis probe_interval_{0};
  int failures_ = 0;
};

}  // namespace redisstream
