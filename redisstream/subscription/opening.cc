#include "redisstream/subscription/opening.h"

namespace redisstream {
namespace {

// A tail that we learn within this time of opening is taken as the start.
constexpr Millis kTimelyAnswer = 50ms;

// A start that is worked out from Redis's clock is late by up to one round trip. So after an answer
// that took longer than this we ask again, a few times.
constexpr Millis kSlowAnswer = 25ms;
constexpr int kMostSlowAnswers = 3;

// Our reading of Redis's clock can be out by this much with no step.
constexpr Millis kSmallestStep = 250ms;

// The lane has already waited for Redis, with a back-off of its own.
constexpr Millis kPauseInOutage = 50ms;

}  // namespace

Opening::Opening(Backend& backend, Reporter report, std::unique_ptr<PublishGate::Hold> hold,
                 EntryId known, std::function<void(EntryId)> found)
    : backend_(backend),
      report_(std::move(report)),
      hold_(std::move(hold)),
      known_(known),
      found_(std::move(found)),
      timer_(backend.loop, [this] { AskForTail(); }) {
  AskForTail();
}

void Opening::AskForTail() {
  ReadTail(backend_, report_.scope().topic,
           lifetime_.Bind([this, asked = Clock::now()](const Result<Tail>& tail) {
             tail.ok() ? OnTail(*tail, asked) : OnError(tail.error());
           }));
}

// In an outage the publishes stay held, and fail at their own deadlines as they would anyway. A
// refusal may last for good and may not apply to them, so then they get their own answers.
void Opening::OnError(const Error& error) {
  fault_.Fail(report_, "cannot find the stream's end, so nothing is delivered: " + error.message);
  if (error.kind != ErrorKind::kDenied && error.kind != ErrorKind::kRejected)
    return timer_.After(kPauseInOutage);
  if (hold_) released_at_ = Clock::now();
  hold_.reset();
  timer_.After(backoff_.Next());
}

void Opening::OnTail(const Tail& tail, TimePoint asked) {
  const TimePoint now = Clock::now();
  hold_.reset();
  fault_.Clear(report_);
  start_ = std::min(start_, tail.id);

  // Once an ID is ahead of the clock, because a writer chose it or the clock stepped back, IDs say
  // nothing of when entries were written. Nor does the clock, if it has stepped back since opening.
  const std::int64_t clock_at_opening = tail.now - ToMillis(asked - opened_).count();
  const bool ids_ahead = std::cmp_greater(tail.id.millis, tail.now) ||
                         std::cmp_greater(known_.millis, clock_at_opening + 1);
  if (ids_ahead || Millis(opened_millis_ - clock_at_opening) > kSmallestStep) return found_(start_);

  // Redis read its clock at some time between `asked` and `now`. Our own publishes must not be
  // missed, so that bound errs early. Nothing old may be replayed, so the other errs late.
  const auto start_before = [&](std::int64_t millis) {
    start_ = std::min(start_, EntryId::JustBefore(millis));
  };
  if (released_at_ != kNever) start_before(tail.now - ToMillis(now - released_at_).count() - 1);
  if (now - opened_ > kTimelyAnswer) {
    start_before(clock_at_opening + 1);
    if (now - asked > kSlowAnswer && ++slow_answers_ < kMostSlowAnswers) return AskForTail();
  }
  found_(start_);
}

}  // namespace redisstream
