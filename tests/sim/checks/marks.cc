// Under `annotate`, every gap is marked with `missed`, and nothing else is.
#include <algorithm>

#include "tests/sim/checks/facts.h"

namespace redisstream::sim {
namespace {

// A subscription's start is known to within this time.
constexpr Millis kStartError = 10ms;

// With no fault in the way, a message that a subscription has passed is dropped within this time of
// its last handout or delivery, and every member has heard of it.
constexpr Millis kSettling = 3 * kLease;

// An unanswered delivery counts, since its handler may be hanging on it.
bool TellsTheApplication(const Delivery& delivery) {
  return delivery.end != Delivery::End::kUnseen && delivery.end != Delivery::End::kCrashed;
}

// Compares one subscription's marks with what its group did not handle.
class MarkChecker {
 public:
  MarkChecker(const History& history, std::size_t index, Violations& found)
      : history_(history),
        index_(index),
        subscription_(history.subscriptions[index]),
        topic_(history.topics[subscription_.topic]),
        found_(found) {}

  // Alone in its group and with `concurrency: 1`, a subscription is sent a message only when all
  // before it are finished. So each delivery's mark is known.
  void CheckEachDelivery() {
    std::size_t passed = 0;  // The position of the newest message sent so far.
    std::vector<const Delivery*> unseen;
    for (const std::size_t number : subscription_.deliveries) {
      const Delivery& delivery = history_.deliveries[number];
      const Publication& message = history_.messages[delivery.message];
      const TimePoint since = passed == 0 ? kStart : MessageAt(passed).stored;
      std::int64_t most = WipesIn(history_, {since, message.stored});
      std::erase_if(unseen, [&](const Delivery* earlier) {
        if (earlier->ended > delivery.sent) return false;
        most += earlier->missed;
        if (delivery.missed == 0) Unmarked(delivery, earlier->message);
        return true;
      });
      for (; passed < message.position; ++passed) {
        most += MayBeMissed(MessageAt(passed)) ? 1 : 0;
        if (delivery.missed == 0 && IsMissed(MessageAt(passed)))
          Unmarked(delivery, topic_.stored[passed]);
      }
      if (delivery.missed > most) Overstated(delivery, delivery.missed, most);
      if (delivery.missed > 0 && !TellsTheApplication(delivery)) unseen.push_back(&delivery);
    }
  }

  // Where deliveries overtake each other, the marks must still add up to no more than was dropped.
  void CheckTotal() {
    const std::int64_t most = WipesIn(history_, {kStart, subscription_.closed}) +
                              std::ranges::count_if(topic_.stored, [&](std::size_t number) {
                                return MayBeMissed(history_.messages[number]);
                              });
    std::int64_t told = 0;
    for (const std::size_t number : subscription_.deliveries) {
      const Delivery& delivery = history_.deliveries[number];
      if (TellsTheApplication(delivery)) told += delivery.missed;
      if (told > most) return Overstated(delivery, told, most);
    }
  }

  // And each gap must be marked by the time that things have settled.
  void CheckEachGapIsMarkedInTime() {
    for (const std::size_t number : topic_.stored) {
      const Publication& message = history_.messages[number];
      if (!IsMissed(message) || !IsTheSubscriptionsToHearOf(message)) continue;
      TimePoint settled = kNever;
      for (const std::size_t index : subscription_.deliveries) {
        const Delivery& delivery = history_.deliveries[index];
        const bool later = history_.messages[delivery.message].position > message.position;
        if (!later || !TellsTheApplication(delivery)) continue;
        if (delivery.missed > 0) break;
        if (settled == kNever) settled = SettledAt(message, delivery.sent);
        if (delivery.sent <= settled) continue;
        Unmarked(delivery, number);
        break;
      }
    }
  }

 private:
  [[nodiscard]] const Publication& MessageAt(std::size_t position) const {
    return history_.messages[topic_.stored[position]];
  }

  // A subscription that opens out of Redis's reach may start only when it gets through.
  [[nodiscard]] bool IsMissed(const Publication& message) const {
    Span opening{subscription_.opened, subscription_.opened + kStartError};
    for (const Trouble& trouble : history_.troubles) {
      if (trouble.Hits(subscription_.pod) && Silence(trouble).Overlaps(opening))
        opening.until = std::max(opening.until, Silence(trouble).until + kStartError);
    }
    return message.stored > opening.until &&
           HandledAt(history_, message, subscription_.group) == kNever;
  }

  // A message can be dropped although it was handled: after its timeout, or if the member that had
  // it could not ack it in time. A subscription that joins a running group shares its backlog.
  [[nodiscard]] bool MayBeMissed(const Publication& message) const {
    const bool shared = topic_.kind == Topic::Kind::kSharedLive;
    if (!shared && message.stored < subscription_.opened - kStartError) return false;
    if (HandledAt(history_, message, subscription_.group) == kNever) return true;
    return std::ranges::any_of(message.deliveries, [&](std::size_t index) {
      const Delivery& delivery = history_.deliveries[index];
      const Subscription& to = history_.subscriptions[delivery.subscription];
      const Span unacked{delivery.sent, std::min(delivery.ended, history_.end) + kLease};
      return to.group == subscription_.group &&
             (delivery.ended - delivery.sent >= kProcessingTimeout ||
              (shared && AnyOverlaps(LeaseThreats(history_, to.pod), unacked)));
    });
  }

  // What a peer has got, it may drop without a word to the others.
  [[nodiscard]] bool IsTheSubscriptionsToHearOf(const Publication& message) const {
    return topic_.kind == Topic::Kind::kBroadcast ||
           std::ranges::all_of(message.handouts, [&](const Publication::Handout& handout) {
             return handout.pod == subscription_.pod;
           });
  }

  [[nodiscard]] TimePoint SettledAt(const Publication& message, TimePoint passed) const {
    TimePoint last = passed;
    for (const Publication::Handout& handout : message.handouts)
      last = std::max(last, handout.time);
    for (const std::size_t index : message.deliveries)
      last = std::max(last, std::min(history_.deliveries[index].ended, history_.end));
    for (const Trouble& trouble : history_.troubles) {
      if (trouble.Hits(subscription_.pod) && Silence(trouble).Overlaps({last, last + kSettling}))
        last = std::max(last, Silence(trouble).until);
    }
    // While the application is away, newer messages go first as probes.
    for (const std::size_t index : subscription_.deliveries) {
      const Delivery& delivery = history_.deliveries[index];
      if (!TellsTheApplication(delivery) && delivery.sent <= last + kSettling)
        last = std::max(last, delivery.ended);
    }
    return last + kSettling;
  }

  void Unmarked(const Delivery& delivery, std::size_t missed) {
    found_.push_back({"unmarked gap",
                      Cat("s", index_, " was sent ", History::Payload(delivery.message), " at ",
                          delivery.sent, " with no word of the gap at ", History::Payload(missed)),
                      subscription_.topic,
                      {missed, delivery.message},
                      {history_.messages[missed].stored, delivery.sent}});
  }

  void Overstated(const Delivery& delivery, std::int64_t told, std::int64_t most) {
    found_.push_back(
        {"false mark",
         Cat("with ", History::Payload(delivery.message), " at ", delivery.sent, ", s", index_,
             " was told of ", told, " missed messages, and at most ", most, " were"),
         subscription_.topic,
         {delivery.message},
         {delivery.sent - kLease, delivery.sent}});
  }

  const History& history_;
  const std::size_t index_;
  const Subscription& subscription_;
  const Topic& topic_;
  Violations& found_;
};

bool IsAlone(const History& history, std::size_t index) {
  const Subscription& one = history.subscriptions[index];
  return history.topics[one.topic].kind == Topic::Kind::kBroadcast &&
         std::ranges::none_of(history.subscriptions, [&](const Subscription& other) {
           return &other != &one && other.topic == one.topic && other.group == one.group &&
                  Span{other.opened, other.closed}.Overlaps({one.opened, one.closed});
         });
}

}  // namespace

void CheckMarks(const History& history, Violations& found) {
  for (std::size_t index = 0; index < history.subscriptions.size(); ++index) {
    const Topic& topic = history.topics[history.subscriptions[index].topic];
    if (!topic.annotated) continue;
    MarkChecker checker(history, index, found);
    if (topic.concurrency == 1 && topic.keys == 0 && IsAlone(history, index)) {
      checker.CheckEachDelivery();
    } else {
      checker.CheckTotal();
      checker.CheckEachGapIsMarkedInTime();
    }
  }
}

}  // namespace redisstream::sim
