// A feed closes in two bounded steps: it drains its requests, and then it leaves the group.
#include "redisstream/runtime/feed.h"

namespace redisstream {
namespace {

constexpr Millis kStepLimit = 1500ms;

}  // namespace

void Feed::Close() {
  if (phase_ != Phase::kOpen) return;
  phase_ = Phase::kDraining;
  membership_.Stop();
  close_deadline_.After(kStepLimit);
  Pump();
}

void Feed::StartLeaving() {
  phase_ = Phase::kLeaving;
  close_deadline_.After(membership_.started() ? kStepLimit : 0ms);
  if (membership_.started()) Leave();
}

void Feed::Leave() {
  store_.Leave(lifetime_.Bind([this](const Result<bool>& finished) {
    if (finished.ok() && !*finished) return Leave();
    if (!finished.ok()) report().Warn("the lease is left to lapse: " + finished.error().message);
    FinishClosing();
  }));
}

void Feed::OnCloseDeadline() {
  if (phase_ == Phase::kDraining) return StartLeaving();
  if (membership_.started())
    report().Warn("the lease is left to lapse: Redis did not answer in time");
  FinishClosing();
}

void Feed::FinishClosing() {
  phase_ = Phase::kClosed;
  close_deadline_.At(kNever);
  lifetime_.Renew();
  if (active_ == true) SetRole(false);
  report()({EventKind::kClosed});
  handlers_.closed();
}

}  // namespace redisstream
