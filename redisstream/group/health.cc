#include "redisstream/group/health.h"

#include <algorithm>

namespace redisstream {
namespace {

constexpr Millis kShortestProbeInterval = 20ms;
constexpr Millis kLongestProbeInterval = 2s;

// daprd takes 0.4 s to close a busy subscription, and that should alarm nobody.
constexpr Millis kLongestOrdinaryPause = 1s;

}  // namespace

void Health::OnAnswer(Answer::Kind kind, bool same_fault, TimePoint now) {
  using enum Answer::Kind;
  if (kind == kSuccess) {
    failures_ = 0;
    return Become(State::kReady, now);
  }
  if (kind == kFailure || kind == kExhausted) {
    failures_ = std::min(failures_ + (same_fault ? 0 : 1), failures_in_a_row_);
    return Become(failures_ == failures_in_a_row_ ? State::kFailing : State::kReady, now);
  }
  // The application was there to take this one, so waiting for it starts afresh.
  if (kind == kCrashed) Become(State::kReady, now);
  const bool lasting = state_ == State::kUnreachable ||
                       (state_ == State::kPaused && now - since_ >= kLongestOrdinaryPause);
  Become(kind == kUnreachable || lasting ? State::kUnreachable : State::kPaused, now);
}

void Health::OnStuck(bool worth_probing, TimePoint now) {
  Become(State::kStuck, now);
  probe_at_ = worth_probing ? now : kNever;
}

void Health::OnSent(TimePoint now) {
  if (state_ == State::kReady) return;
  probe_interval_ = std::min(2 * probe_interval_, kLongestProbeInterval);
  probe_at_ = state_ == State::kStuck ? kNever : now + probe_interval_;
}

void Health::GiveAnotherChance(TimePoint now) { Become(State::kPaused, now); }

void Health::Become(State state, TimePoint now) {
  if (state == state_) return;
  if (state_ == State::kReady || state_ == State::kStuck) {
    probe_interval_ = kShortestProbeInterval;
    probe_at_ = now + probe_interval_;
  }
  if (state == State::kUnreachable) unreachable_since_ = std::min(unreachable_since_, now);
  if (state != State::kUnreachable && state != State::kPaused) unreachable_since_ = kNever;
  state_ = state;
  since_ = now;
}

Health::Allowance Health::AllowanceAt(TimePoint now, bool relieved) const {
  const bool gets_through = state_ == State::kFailing || state_ == State::kStuck;
  if (state_ == State::kReady || (gets_through && !relieved)) return Allowance::kAll;
  return now >= probe_at_ ? Allowance::kProbe : Allowance::kNone;
}

}  // namespace redisstream
