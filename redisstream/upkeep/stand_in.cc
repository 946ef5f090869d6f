#include "redisstream/upkeep/stand_in.h"

#include <algorithm>

namespace redisstream {
namespace {

constexpr Millis kCoveredFor = kIdleManagerTick + 1s;

// Between two steps on one topic, so that a stream of delayed publishes costs few requests.
constexpr Millis kStandInPause = 100ms;

// Our estimate of Redis's clock may be a little ahead.
constexpr Millis kStandInMargin = 2ms;

}  // namespace

StandIn::StandIn(Backend& backend)
    : backend_(backend), timer_(backend.loop, [this] { ProduceDue(); }) {}

void StandIn::Cover(const std::string& topic, std::int64_t due) {
  if (Millis(due - backend_.clock.Now()) > kCoveredFor) return;
  Covered& covered = topics_[topic];
  covered.until = Clock::now() + kCoveredFor;
  Expect(covered, due);
}

void StandIn::Expect(Covered& covered, std::int64_t due) {
  const Millis wait = std::clamp(Millis(due - backend_.clock.Now()), 0ms, 2 * kCoveredFor);
  const TimePoint at = std::max(Clock::now() + wait + kStandInMargin, covered.not_before);
  covered.next = std::min(covered.next, at);
  timer_.NoLaterThan(covered.next);
}

// Topics that are due close together share a turn, so that the list is not walked once for each.
void StandIn::ProduceDue() {
  const TimePoint now = Clock::now();
  for (auto& [topic, covered] : topics_) {
    if (covered.producing) continue;
    if (covered.next > now) {
      timer_.NoLaterThan(std::max(covered.next, now + 10 * kStandInMargin));
      continue;
    }
    covered = {.until = covered.until, .not_before = now + kStandInPause, .producing = true};
    Produce(backend_, topic, lifetime_.Bind([this, name = topic](const Result<NextDue>& next) {
      OnProduced(name, next);
    }));
  }
}

void StandIn::OnProduced(const std::string& topic, const Result<NextDue>& next) {
  Covered& covered = topics_.at(topic);
  covered.producing = false;
  if (const NextDue due = next.ok() ? *next : std::nullopt) {
    if (*due < backend_.clock.Now()) covered.not_before = {};  // One step did not take them all.
    Expect(covered, *due);
  }
  if (covered.next > covered.until + kStandInPause) return void(topics_.erase(topic));
  timer_.NoLaterThan(covered.next);
}

}  // namespace redisstream
