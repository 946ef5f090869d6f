// What gets into a stream, and what leaves it.
#include <algorithm>

#include "tests/sim/checks/facts.h"

namespace redisstream::sim {
namespace {

// A publisher trims by its estimate of Redis's clock.
constexpr Millis kClockEstimateError = 100ms;

Violation About(const History& history, std::size_t number, std::string_view check,
                const std::string& what) {
  const Publication& message = history.messages[number];
  TimePoint last = message.stored == kNever ? message.published : message.stored;
  if (!message.handouts.empty()) last = message.handouts.back().time;
  return {check,
          History::Payload(number) + ' ' + what,
          message.topic,
          {number},
          {message.published, last + 2 * kLease}};
}

// Until a publisher sees a step back, its streamTTL can remove an entry in the very command that
// adds it, which then never shows as stored.
bool MayHaveTrimmedItself(const History& history, const Publication& message) {
  const Span unseen{message.published - 3 * kLease, message.answered};
  return history.publishers_trim && history.retention != Retention::kMaxLength &&
         std::ranges::any_of(history.clock, [&](const ClockSetting& setting) {
           return setting.step < 0ms && unseen.Contains(setting.since);
         });
}

// Whether the stream's limit allowed the message to go when it did.
bool PastTheLimit(const History& history, const Publication& message) {
  if (history.retention == Retention::kMaxLength) {
    const std::vector<std::size_t>& stored = history.topics[message.topic].stored;
    const std::size_t displacer = message.position + kMaxLength;
    return displacer < stored.size() &&
           history.messages[stored[displacer]].stored <= message.trimmed;
  }
  std::int64_t latest = RedisClockIn(history, {kStart, message.trimmed}).most;
  // Until a publisher sees a step back, it goes by the clock that stamped the earlier entries.
  for (std::size_t i = 1; history.publishers_trim && i < history.clock.size(); ++i) {
    const ClockSetting& before = history.clock[i - 1];
    if (!Span{message.stored, message.trimmed}.Contains(history.clock[i].since)) continue;
    latest =
        std::max(latest, before.unix_millis + ToMillis(message.trimmed - before.since).count());
  }
  return Millis(latest - static_cast<std::int64_t>(message.id.millis)) >=
         kTimeToLive - kClockEstimateError;
}

}  // namespace

// The simulator never repeats a publish, so each message is stored once at most.
void CheckNothingInvented(const History& history, Violations& found) {
  for (const std::string& payload : history.inventions) {
    found.push_back({"invented", "'" + payload + "' was delivered and never published", 0, {}, {}});
  }
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    const auto fail = [&](const std::string& what) {
      found.push_back(About(history, number, "invented", what));
    };
    if (message.copies > 1) fail(Cat("was stored ", message.copies, " times"));
    if (message.copies > 0 && message.outcome == Publication::Outcome::kRefused) {
      fail("was stored, though its publisher was told that it was not");
    }
    for (const std::size_t index : message.deliveries) {
      const Delivery& delivery = history.deliveries[index];
      if (delivery.sent < message.stored || delivery.id != message.id ||
          history.subscriptions[delivery.subscription].topic != message.topic) {
        fail("was delivered as an entry that its topic did not have");
      }
    }
  }
}

void CheckNothingLost(const History& history, Violations& found) {
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    if (message.copies == 0) {
      if (message.outcome == Publication::Outcome::kConfirmed && message.delay == kOff &&
          !MayHaveTrimmedItself(history, message)) {
        found.push_back(About(history, number, "lost", "was confirmed and never stored"));
      }
    } else if (history.topics[message.topic].durable() && FinishedAt(history, message) == kNever &&
               RemovedAt(history, message) == kNever) {
      found.push_back(About(history, number, "lost", "was neither handled nor dead-lettered"));
    }
  }
}

// What trimAcked removes too soon shows as lost, or as a gap.
void CheckRetention(const History& history, Violations& found) {
  if (history.retention == Retention::kTrimAcked) return;
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    if (message.trimmed != kNever && !PastTheLimit(history, message)) {
      found.push_back(About(history, number, "retention", "was trimmed within the stream's limit"));
    }
  }
}

// A delay runs by Redis's clock, from some moment of the publish.
void CheckNotEarly(const History& history, Violations& found) {
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    if (message.delay == kOff || message.copies == 0) continue;
    const bool confirmed = message.outcome == Publication::Outcome::kConfirmed;
    const Span publish{message.published, confirmed ? message.answered : message.stored};
    const std::int64_t early =
        RedisClockIn(history, publish).least + message.delay.count() - message.stored_by_redis;
    if (early > 0)
      found.push_back(About(history, number, "early", Cat("came ", early, " ms early")));
  }
}

}  // namespace redisstream::sim
