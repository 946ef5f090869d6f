// Under `key_shared`, a group's messages of one key run one at a time, in the stream's order.
#include <algorithm>
#include <map>
#include <tuple>

#include "tests/sim/checks/facts.h"

namespace redisstream::sim {
namespace {

// Whether, by then, the delivery had outlived processingTimeout, or had been sent to a subscription
// with one that had. daprd may have queued it behind that one, so it is taken back too.
bool TimedOut(const History& history, const Delivery& delivery, TimePoint when) {
  const std::vector<std::size_t>& all = history.subscriptions[delivery.subscription].deliveries;
  return std::ranges::any_of(all, [&](std::size_t index) {
    const Delivery& other = history.deliveries[index];
    const TimePoint due = other.sent + kProcessingTimeout;
    return other.sent <= delivery.sent && due <= when &&
           other.ended >= std::max(due, delivery.sent);
  });
}

// Follows the deliveries of one key to one group.
class Line {
 public:
  Line(const History& history, Violations& found) : history_(history), found_(found) {}

  void OnSent(const Delivery& delivery) {
    std::erase_if(running_, [&](const Delivery* other) { return other->ended <= delivery.sent; });
    for (const Delivery* other : running_) {
      if (!MayOverlap(*other, delivery))
        Fail("key overlap", delivery, "while daprd had", other->message);
    }
    running_.push_back(&delivery);

    const Publication& message = history_.messages[delivery.message];
    if (newest_ == nullptr || message.position >= history_.messages[newest_->message].position) {
      newest_ = &delivery;
    } else if (message.wiped > delivery.sent &&
               !AnyOverlaps(UnnoticedSteps(history_), {newest_->sent, delivery.sent})) {
      Fail("key order", delivery, "after", newest_->message);
    }
  }

 private:
  [[nodiscard]] bool MayOverlap(const Delivery& running, const Delivery& next) const {
    const std::size_t pod = history_.subscriptions[running.subscription].pod;
    const bool of_lost_stream = std::min(history_.messages[running.message].wiped,
                                         history_.messages[next.message].wiped) <= next.sent;
    return of_lost_stream || TimedOut(history_, running, next.sent) ||
           AnyOverlaps(LeaseThreats(history_, pod), {running.sent, next.sent});
  }

  void Fail(std::string_view check, const Delivery& delivery, std::string_view when,
            std::size_t other) {
    found_.push_back({check,
                      Cat(History::Payload(delivery.message), " was sent at ", delivery.sent, ", ",
                          when, ' ', History::Payload(other), " of the same key"),
                      history_.messages[other].topic,
                      {other, delivery.message},
                      {delivery.sent, delivery.sent}});
  }

  const History& history_;
  Violations& found_;
  std::vector<const Delivery*> running_;
  const Delivery* newest_ = nullptr;
};

}  // namespace

// A message that is passed over, and never sent afterwards, is for the checks of losses and gaps.
void CheckKeys(const History& history, Violations& found) {
  std::map<std::tuple<std::size_t, std::string_view, int>, Line> lines;
  for (const Delivery& delivery : history.deliveries) {
    const Publication& message = history.messages[delivery.message];
    if (message.key == 0) continue;
    const std::string& group = history.subscriptions[delivery.subscription].group;
    lines.try_emplace({message.topic, group, message.key}, history, found)
        .first->second.OnSent(delivery);
  }
}

}  // namespace redisstream::sim
