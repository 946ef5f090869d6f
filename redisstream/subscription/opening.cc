#include "redisstream/subscription/opening.h"

namespace redisstream {
namespace {

constexpr Millis kPrompt = 50ms;
constexpr int kMostAnswers = 3;

}  // namespace

Opening::Opening(Backend& backend, Reporter report, std::unique_ptr<PublishGate::Hold> hold,
                 std::function<void(EntryId)> found)
    : backend_(backend),
      report_(std::move(report)),
      hold_(std::move(hold)),
      found_(std::move(found)),
      timer_(backend.loop, [this] { Ask(); }) {
  Ask();
}

void Opening::Ask() {
  ReadTail(backend_, report_.scope().topic,
           lifetime_.Bind([this, asked = Clock::now()](const Result<Tail>& tail) {
             hold_.reset();
             if (tail.ok()) return OnTail(*tail, asked);
             unheld_at_ = std::min(unheld_at_, Clock::now());
             fault_.Fail(report_, "cannot find the stream's end, so nothing is delivered: " +
                                      tail.error().message);
             timer_.After(backoff_.Next());
           }));
}

// A late answer's tail may lie past entries that we owe. Then the moment of opening is worked back
// from Redis's clock, which errs late by at most the round trip, so a quick one is sought.
void Opening::OnTail(const Tail& tail, TimePoint asked) {
  const TimePoint now = Clock::now();
  fault_.Clear(report_);
  start_ = std::min(start_, tail.id);
  if (unheld_at_ != kNever) {
    start_ =
        std::min(start_, EntryId::JustBefore(tail.now - ToMillis(now - unheld_at_).count() - 1));
  }
  if (now - opened_ > kPrompt) {
    start_ =
        std::min(start_, EntryId::JustBefore(tail.now - ToMillis(asked - opened_).count() + 1));
    if (now - asked > kPrompt / 2 && ++answers_ < kMostAnswers) return Ask();
  }
  found_(start_);
}

}  // namespace redisstream
