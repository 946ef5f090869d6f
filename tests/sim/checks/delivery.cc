// How entries are sent to daprd, and what is charged for them.
#include <algorithm>
#include <map>

#include "tests/sim/checks/facts.h"

namespace redisstream::sim {
namespace {

constexpr int kFreeInterruptions = 3;

// Up to a moment, the most times that a delivery of the message can have ended with no verdict.
int Interruptions(const History& history, const Publication& message, TimePoint until) {
  int count = 0;
  for (const std::size_t index : message.deliveries) {
    const Delivery& delivery = history.deliveries[index];
    // daprd says "stream closed" whether or not the application had got the message.
    const bool refused_at_close =
        delivery.end == Delivery::End::kUnseen &&
        delivery.ended >= history.subscriptions[delivery.subscription].closing;
    const bool cut = refused_at_close || delivery.end == Delivery::End::kCrashed ||
                     delivery.end == Delivery::End::kClosed;
    if (cut && delivery.ended <= until) ++count;
  }
  // A member is taken to hold an entry until Redis hands it out again.
  for (std::size_t i = 0; i < message.handouts.size() && message.handouts[i].time <= until; ++i) {
    const TimePoint next = i + 1 < message.handouts.size() ? message.handouts[i + 1].time : kNever;
    const Span held{message.handouts[i].time, std::min(next, until)};
    if (AnyOverlaps(LeaseThreats(history, message.handouts[i].pod), held)) ++count;
  }
  return count;
}

// Up to a moment, the failures and timeouts that the application itself caused.
int OwnFailures(const History& history, const Publication& message, TimePoint until) {
  int count = 0;
  for (const std::size_t index : message.deliveries) {
    const Delivery& delivery = history.deliveries[index];
    if (!delivery.seen || delivery.turn > until) continue;
    const auto timeouts = (std::min(delivery.ended, until) - delivery.turn) / kProcessingTimeout;
    count += static_cast<int>(timeouts);
    if (delivery.end == Delivery::End::kFailure && delivery.ended <= until) ++count;
  }
  return count;
}

// The times at which two members may both be active.
std::vector<Span> SplitRoles(const History& history) {
  std::vector<Span> spans = UnnoticedSteps(history);
  for (const Trouble& trouble : history.troubles) {
    if (trouble.kind == Trouble::Kind::kRedisWiped) {
      spans.push_back({trouble.span.from, trouble.span.from + kLease});
    }
  }
  return spans;
}

}  // namespace

// When a message is sent, all before it in the stream are finished or gone. Repeats are allowed.
void CheckOrder(const History& history, Violations& found) {
  const std::vector<Span> split = SplitRoles(history);
  for (const Topic& topic : history.topics) {
    if (topic.kind != Topic::Kind::kOrdered) continue;
    TimePoint all_done = kStart;
    std::size_t slowest = 0;
    for (const std::size_t number : topic.stored) {
      const Publication& message = history.messages[number];
      for (const std::size_t index : message.deliveries) {
        const TimePoint sent = history.deliveries[index].sent;
        if (sent >= all_done || AnyOverlaps(split, {sent, sent})) continue;
        found.push_back({"order",
                         Cat(History::Payload(number), " was sent at ", sent, ", before ",
                             History::Payload(slowest), " was finished"),
                         message.topic,
                         {slowest, number},
                         {sent, sent}});
      }
      const TimePoint done = std::min(FinishedAt(history, message), RemovedAt(history, message));
      if (done <= all_done) continue;
      all_done = done;
      slowest = number;
    }
  }
}

// A subscription never has two copies of a message, nor more than `concurrency` deliveries that
// are within their timeout.
void CheckWindows(const History& history, Violations& found) {
  for (const Subscription& subscription : history.subscriptions) {
    std::vector<const Delivery*> unanswered;
    for (const std::size_t index : subscription.deliveries) {
      const Delivery& delivery = history.deliveries[index];
      const auto fail = [&](std::string_view check, std::string_view what) {
        found.push_back({check,
                         Cat(History::Payload(delivery.message), " was sent at ", delivery.sent,
                             " to s", delivery.subscription, ", which ", what),
                         subscription.topic,
                         {delivery.message},
                         {delivery.sent, delivery.sent}});
      };
      std::erase_if(unanswered,
                    [&](const Delivery* other) { return other->ended <= delivery.sent; });
      std::size_t timely = 0;
      for (const Delivery* other : unanswered) {
        if (other->message == delivery.message) fail("second copy", "still had it");
        if (delivery.sent - other->sent < kProcessingTimeout) ++timely;
      }
      if (timely >= history.topics[subscription.topic].concurrency) fail("concurrency", "was full");
      unanswered.push_back(&delivery);
    }
  }
}

// A dead letter has used up its attempts, and each of them was the message's own doing.
void CheckAttempts(const History& history, Violations& found) {
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    for (const Publication::Letter& letter : message.letters) {
      const int failures = OwnFailures(history, message, letter.time);
      if (letter.attempts >= history.max_deliver && letter.attempts <= failures) continue;
      const int interruptions = Interruptions(history, message, letter.time);
      const int most = failures + std::max(interruptions - kFreeInterruptions, 0);
      if (letter.attempts >= history.max_deliver && letter.attempts <= most) continue;
      found.push_back({"attempts",
                       Cat(History::Payload(number), " was given up after ", letter.attempts,
                           " of ", history.max_deliver, " attempts; it had ", failures,
                           " failures and at most ", interruptions, " interruptions"),
                       message.topic,
                       {number},
                       {message.stored, letter.time}});
    }
  }
}

}  // namespace redisstream::sim
