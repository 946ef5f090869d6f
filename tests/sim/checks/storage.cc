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

// Whether Redis may have forgotten, by the end of a span, a write from within it.
bool MayHaveForgotten(const History& history, Span span) {
  const ClockRange clock = RedisClockIn(history, span);
  return WipesIn(history, span) > 0 || Millis(clock.most - clock.least) >= kLongWindow;
}

// Whether a member that had the message may have gone, or lost it, before it could ack.
bool MayBeUnacked(const History& history, const Publication& message, Span span) {
  return std::ranges::any_of(message.handouts, [&](const Publication::Handout& handout) {
    const Span held{handout.time, span.until};
    const auto closed = [&](const Subscription& one) {
      return one.pod == handout.pod && one.topic == message.topic && held.Contains(one.closed);
    };
    return handout.time <= span.from && (AnyOverlaps(LeaseThreats(history, handout.pod), held) ||
                                         std::ranges::any_of(history.subscriptions, closed));
  });
}

}  // namespace

// A publish is repeated only with an idempotencyKey, or by the library after a lost reply.
void CheckStoredOnce(const History& history, Violations& found) {
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    TimePoint written = message.delay == kOff ? message.stored : message.published;
    for (const std::size_t copy : message.copies) {
      const TimePoint again = history.messages[copy].stored;
      if (!MayHaveForgotten(history, {written, again}))
        found.push_back(About(history, number, "stored twice", Cat("was stored again at ", again)));
      if (message.delay == kOff) written = again;
    }
  }
}

// A letter whose reply was lost is not written again. One that was confirmed is, if its ack fails.
void CheckBuriedOnce(const History& history, Violations& found) {
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    for (std::size_t i = 1; i < message.letters.size(); ++i) {
      const Span between{message.letters[i - 1].time, message.letters[i].time};
      if (MayHaveForgotten(history, between)) continue;
      if (message.letters[i].after_reply && MayBeUnacked(history, message, between)) continue;
      found.push_back(About(history, number, "buried twice",
                            Cat("got another dead letter at ", between.until)));
    }
  }
}

void CheckNothingInvented(const History& history, Violations& found) {
  for (const std::string& payload : history.inventions) {
    found.push_back({"invented", "'" + payload + "' was delivered and never published", 0, {}, {}});
  }
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    const auto fail = [&](const std::string& what) {
      found.push_back(About(history, number, "invented", what));
    };
    if (message.stored != kNever && message.outcome == Publication::Outcome::kRefused) {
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
    if (message.stored == kNever) {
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
    if (message.delay == kOff || message.stored == kNever) continue;
    const bool confirmed = message.outcome == Publication::Outcome::kConfirmed;
    const Span publish{message.published, confirmed ? message.answered : message.stored};
    const std::int64_t early =
        RedisClockIn(history, publish).least + message.delay.count() - message.stored_by_redis;
    if (early > 0)
      found.push_back(About(history, number, "early", Cat("came ", early, " ms early")));
  }
}

}  // namespace redisstream::sim
