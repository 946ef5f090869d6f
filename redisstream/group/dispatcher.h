#pragma once

#include <map>

#include "redisstream/group/answer.h"
#include "redisstream/group/health.h"
#include "redisstream/group/ledger.h"
#include "redisstream/group/window.h"

namespace redisstream {

// Decides which of a member's subscriptions gets which of the ledger's entries, and when, and
// tells the ledger how each delivery ended.
class Dispatcher {
 public:
  struct Moment {
    TimePoint now;
    std::int64_t redis_millis = 0;
    bool may_send = true;
    bool ready_peers = false;  // Another member accepts work.
  };
  struct Load {
    std::size_t subscribers = 0;
    std::size_t stuck = 0;
    std::size_t unreachable = 0;
    std::size_t in_flight = 0;
    std::size_t free = 0;  // How many more deliveries there is room for.
    bool accepts_work = true;
    bool wants_probe = false;  // One that accepts no work is due to be tried with an entry.
  };

  // All four must outlive the dispatcher.
  Dispatcher(const Policy& policy, Ledger& ledger, DaprdTraits& daprd, Commands& commands)
      : policy_(policy), ledger_(ledger), daprd_(daprd), commands_(commands) {}

  // Under `live`, the subscription's start holds only if no other member has the group open. So it
  // gets nothing until ConfirmStarts has been told how the group stood after `now`.
  void Open(SubscriberId id, const Window::Terms& terms, TimePoint now);
  void ConfirmStarts(TimePoint as_of, bool alone);

  // Under `live`, entries up to here are skipped whoever is subscribed.
  void SetGroupStart(EntryId start);

  // The stream may be a new one, whose IDs follow the clock again. So a start that is ahead of the
  // clock now applies only to the entries that we hold.
  void OnGroupRestored(std::int64_t redis_millis);

  // Its unanswered entries are offered again. Unless the close was `expected`, one of them may
  // have caused it.
  void Close(SubscriberId id, bool expected, TimePoint now);

  void OnAnswer(SubscriberId from, DeliveryId delivery, Answer answer, TimePoint now);

  // Applies timeouts and hands entries out. Returns when it must be called again, at the latest.
  TimePoint Advance(const Moment& moment);

  // For a standby, which gets no entries to probe with: what has been unreachable or failing for
  // `wait` accepts work again. Returns when it must be called again.
  TimePoint GiveAnotherChance(Millis wait, TimePoint now);

  [[nodiscard]] Load load(TimePoint now) const;
  [[nodiscard]] Policy::Pace pace(TimePoint now) const;

  // Entries that have just timed out here, and that another member should try first.
  [[nodiscard]] std::vector<EntryId> JustTimedOut() const;

 private:
  struct Subscription {
    Window window;
    Health health;
    TimePoint unconfirmed_since;  // kNever once `start` is confirmed.
    TimePoint newcomer_until;     // Until then, its older siblings may be about to close.
    EntryId start{};
    EntryId old_stream_start{};  // Its start among entries that have outlived their group.
    EntryId last_failed{};
    EntryId last_crashed{};  // Set while the latest answer is of that kind.
    bool pause_reported = false;
  };
  using Slot = Window::Slot;

  void UpdateHealth(Subscription& subscription, const Slot& slot, const Answer& answer,
                    TimePoint now);
  void Succeed(const Slot& slot);
  void TimeOut(Subscription& subscription, const Moment& moment);
  TimePoint RecallQueued(Subscription& subscription, TimePoint now);
  void AwaitCopiesAgain(Subscription& subscription, const Moment& moment);
  void SkipWhatNobodyMayHave();
  void SendCharged(const Moment& moment);
  bool SendOne(SubscriberId id, Subscription& to, const Moment& moment, TimePoint& wake);
  void Send(SubscriberId id, Subscription& to, const Ledger::Held& held, const Moment& moment);
  void UpdateOrdered();

  const Ledger::Held* NextFor(SubscriberId id, const Subscription& to, bool probe,
                              const Moment& moment, TimePoint& wake) const;
  bool LeavesToNewer(SubscriberId id, const Subscription& older, const Ledger::Held& held,
                     const Moment& moment, TimePoint& wake) const;
  [[nodiscard]] const Ledger::Held* OldestFor(const Subscription& to) const;
  [[nodiscard]] Health::Allowance AllowanceOf(const Subscription& to, const Moment& moment) const;
  [[nodiscard]] bool IsTooOldFor(const Subscription& to, const Ledger::Held& held) const;
  [[nodiscard]] bool MayHave(const Subscription& to, const Ledger::Held& held) const;
  [[nodiscard]] bool HasSiblingFor(const Subscription& subscription,
                                   const Ledger::Held* held = nullptr) const;
  [[nodiscard]] bool IsRelieved(const Subscription& subscription, const Moment& moment) const;
  [[nodiscard]] bool IsAnyHandlerBusy() const;

  const Policy& policy_;
  Ledger& ledger_;
  DaprdTraits& daprd_;
  Commands& commands_;
  std::map<SubscriberId, Subscription> subscriptions_;
  EntryId group_start_;
  SubscriberId served_last_{};
  std::optional<Clock::duration> latency_;  // A moving average.
  TimePoint heard_at_;                      // When daprd last answered, or began to owe an answer.
};

}  // namespace redisstream
