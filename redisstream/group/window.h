#pragma once

#include <optional>
#include <vector>

#include "redisstream/group/commands.h"

namespace redisstream {

// What one daprd's subscriptions have learnt about it.
struct DaprdTraits {
  // It has answered out of order, so it runs deliveries side by side. Until then we must assume a
  // serial daprd, in which all but the oldest delivery are only queued.
  bool parallel = false;
};

// One subscription's unanswered deliveries, oldest first, and the clocks on them. On a serial
// daprd only the oldest is on the clock.
class Window {
 public:
  struct Terms {
    std::size_t concurrency;
    Millis timeout;
    EntryId start;  // Where the stream ended when the subscription opened.
    TimePoint first_send;
    bool keyed = false;  // Redis keeps each key's order, so a concurrency of 1 implies none.
  };
  struct Slot {
    enum class State {
      kAwaited,    // The entry's fate hangs on this answer.
      kDetached,   // The entry has moved on. A success still counts, and a failure does not.
      kAbandoned,  // The same, and so long overdue that it no longer counts toward concurrency.
    };

    DeliveryId delivery;
    EntryId entry;
    TimePoint sent_at;
    TimePoint clock_start;
    bool probe;
    State state = State::kAwaited;
    int timeouts = 0;
    bool charged = false;   // It has timed out, and that was counted as the entry's attempt.
    bool finished = false;  // Another delivery of the entry has succeeded.
  };

  // `daprd` must outlive the window.
  Window(SubscriberId id, const Terms& terms, DaprdTraits& daprd)
      : id_(id), terms_(terms), daprd_(daprd) {}

  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] bool ordered() const { return terms_.concurrency == 1 && !terms_.keyed; }
  [[nodiscard]] std::size_t size() const { return slots_.size(); }
  [[nodiscard]] std::size_t free() const;
  [[nodiscard]] bool all_awaited() const { return not_awaited_ == 0; }
  std::vector<Slot>& slots() { return slots_; }
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }

  DeliveryId Add(EntryId entry, bool probe, TimePoint now);

  // Nothing if there is no such delivery. `from_app` says that the application itself answered.
  std::optional<Slot> Remove(DeliveryId delivery, bool from_app, TimePoint now);

  void SetState(Slot& slot, Slot::State state);

  // Whether daprd still has a copy of an entry that has moved on.
  [[nodiscard]] bool HasCopyOf(EntryId entry) const;

  // When the next delivery times out.
  [[nodiscard]] TimePoint Deadline() const;

  // Counts a timeout of one delivery that is overdue, and starts its clock again. Null if none is.
  Slot* TimeOut(TimePoint now);

  // Whether the delivery that has just timed out leaves no way for another to be handled.
  [[nodiscard]] bool blocked() const;

 private:
  [[nodiscard]] std::size_t NextToTimeOut() const;  // size() if none can.

  const SubscriberId id_;
  const Terms terms_;
  DaprdTraits& daprd_;
  std::vector<Slot> slots_;
  std::size_t not_awaited_ = 0;
  std::size_t abandoned_ = 0;
  std::uint32_t sent_ = 0;
};

}  // namespace redisstream
