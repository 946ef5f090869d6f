#pragma once

#include <deque>
#include <optional>

#include "redisstream/group/actions.h"

namespace redisstream {

// One subscription's unanswered deliveries, and the clock on them.
//
// Only the oldest is on the clock, since the rest may be queued behind it in daprd. Once daprd has
// answered out of order it is known not to queue, and the clock moves past a hung delivery.
class Window {
 public:
  struct Terms {
    std::size_t concurrency;
    Millis timeout;
    EntryId floor;  // Under `live`, entries up to here are older than the subscription.
    TimePoint first_send;
  };
  struct Slot {
    DeliveryId delivery;
    EntryId entry;
    bool counts = true;     // False once the entry has moved on. The slot is still taken.
    bool finished = false;  // Another delivery of the entry has succeeded.
    bool timed_out = false;
  };

  Window(SubscriberId id, const Terms& terms)
      : id_(id), terms_(terms), resume_at_(terms.first_send) {}

  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] bool ordered() const { return terms_.concurrency == 1; }
  [[nodiscard]] bool full() const { return slots_.size() >= terms_.concurrency; }
  [[nodiscard]] TimePoint resume_at() const { return resume_at_; }
  std::deque<Slot>& slots() { return slots_; }
  [[nodiscard]] std::size_t size() const { return slots_.size(); }

  // A delivery has timed out, and daprd has answered nothing from when its clock started.
  [[nodiscard]] bool stuck() const { return stuck_; }

  DeliveryId Add(EntryId entry, TimePoint now);

  // Frees the slot. An unseen delivery pauses the subscription, for longer each time in a row.
  std::optional<Slot> Remove(DeliveryId delivery, bool unseen, TimePoint now);

  // When the delivery on the clock times out.
  [[nodiscard]] TimePoint Deadline() const;

  // Times out the delivery on the clock, and returns it as it was.
  Slot TimeOut(TimePoint now);

 private:
  [[nodiscard]] std::size_t OnTheClock() const;  // size() if none is.

  SubscriberId id_;
  Terms terms_;
  std::deque<Slot> slots_;
  std::uint32_t sent_ = 0;
  TimePoint clock_start_;
  TimePoint answered_at_;
  TimePoint resume_at_;
  Millis pause_{0};
  bool concurrent_ = false;
  bool stuck_ = false;
};

}  // namespace redisstream
