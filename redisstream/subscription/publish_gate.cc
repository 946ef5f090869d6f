#include "redisstream/subscription/publish_gate.h"

namespace redisstream {
namespace {

// daprd names the topic within milliseconds. A stream that does not must not stop publishing.
constexpr Millis kLongestWideHold = 1s;

}  // namespace

PublishGate::Hold::Hold(PublishGate& gate)
    : gate_(gate), ticket_(gate.next_ticket_++), limit_(gate.loop_, [this] {
        gate_.wide_.erase(ticket_);
        gate_.Release();
      }) {
  gate_.wide_.insert(ticket_);
  limit_.After(kLongestWideHold);
}

PublishGate::Hold::~Hold() {
  gate_.wide_.erase(ticket_);
  if (topic_) gate_.narrow_.erase({*topic_, ticket_});
  gate_.Release();
}

void PublishGate::Hold::Narrow(const std::string& topic) {
  topic_ = topic;
  limit_.At(kNever);
  gate_.narrow_.emplace(topic, ticket_);
  gate_.wide_.erase(ticket_);
  gate_.Release();
}

void PublishGate::Pass(const std::string& topic, TimePoint deadline, Publish publish) {
  Waiter waiter{next_ticket_++, topic, deadline, std::move(publish)};
  if (!Holds(waiter)) return waiter.publish(true);
  expiry_.NoLaterThan(deadline);
  waiting_.push_back(std::move(waiter));
}

bool PublishGate::Holds(const Waiter& waiter) const {
  if (!wide_.empty() && *wide_.begin() < waiter.ticket) return true;
  const auto oldest = narrow_.lower_bound({waiter.topic, 0});
  return oldest != narrow_.end() && oldest->first == waiter.topic && oldest->second < waiter.ticket;
}

void PublishGate::Release() {
  for (auto waiter = waiting_.begin(); waiter != waiting_.end();) {
    if (Holds(*waiter)) {
      ++waiter;
    } else {
      waiter->publish(true);
      waiter = waiting_.erase(waiter);
    }
  }
}

void PublishGate::Expire() {
  while (!waiting_.empty() && waiting_.front().deadline <= Clock::now()) {
    const Publish publish = std::move(waiting_.front().publish);
    waiting_.pop_front();
    publish(false);
  }
  if (!waiting_.empty()) expiry_.At(waiting_.front().deadline);
}

}  // namespace redisstream
