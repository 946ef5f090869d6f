#pragma once

#include <functional>
#include <map>

#include "redisstream/group/member.h"
#include "redisstream/runtime/budget_alarm.h"
#include "redisstream/runtime/readers.h"
#include "redisstream/runtime/subscriber.h"
#include "redisstream/runtime/watcher.h"
#include "redisstream/store/group_store.h"

namespace redisstream {

// The driver of one member: it performs the member's commands, and gives it the replies and the
// time. An instance's subscriptions to one topic and group share it. It decides nothing itself.
class Feed {
 public:
  struct Handlers {
    std::function<void()> opened;
    std::function<void(bool active)> role;  // Under `failover`: at joining, and at each change.
    std::function<void(const std::string& stream)> buried;
    std::function<void()> closed;  // It may destroy the feed with DestroyLater.
  };

  // What the feeds of one instance share.
  struct Shared {
    Shared(Backend& backend, const Settings& settings, MemoryBudget& budget);

    DaprdTraits daprd;
    MemoryBudget::Account memory;
    BudgetAlarm alarm;
    Readers readers;
    Watcher watcher;
    Lifetime lifetime;
  };

  // `shared` must outlive the feed, or its closing.
  Feed(Backend& backend, const std::string& topic, std::shared_ptr<const Settings> settings,
       const std::string& member, Shared& shared, Handlers handlers);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  // Member says what each of these means.
  void Add(SubscriberId id, Subscriber& subscriber, const Window::Terms& terms, TimePoint opened);
  void Remove(SubscriberId id);
  void OnAnswer(SubscriberId from, DeliveryId delivery, const Answer& answer);
  void SetPaused(bool paused);
  void Close(SubscriberId last);  // Removes that subscription, and leaves the group.

  [[nodiscard]] const Settings& settings() const { return *settings_; }
  [[nodiscard]] const Reporter& report() const { return store_.report(); }
  [[nodiscard]] const std::string& member() const { return store_.member(); }
  [[nodiscard]] EntryId position() const { return member_.position(); }
  [[nodiscard]] bool durable() const { return member_.policy().durable(); }
  [[nodiscard]] Dispatcher::Load load() const { return member_.load(Clock::now()); }

  // Unset unless the member has a role in a failover group.
  [[nodiscard]] std::optional<bool> active() const;

  // Why the feed is not working. Empty if it is.
  [[nodiscard]] std::string fault() const;

 private:
  // Everything that happens ends here.
  void Advance();

  void Perform(const command::Join& join);
  void Perform(const command::Sync& sync);
  void Perform(const command::Leave& leave);
  void Perform(const command::Read& read);
  void Perform(const command::CancelRead& cancel);
  void Perform(const command::Watch& watch);
  void Perform(const command::Unwatch& unwatch);
  void Perform(const command::Take& take);
  void Perform(const command::Jump& jump);
  void Perform(const command::Release& release);
  void Perform(const command::Restore& restore);
  void Perform(const command::Record& record);
  void Perform(const command::NoteInterruptions& note);
  void Perform(const command::Bury& bury);
  void Perform(const command::Ack& ack);
  void Perform(const command::Send& send);
  void Perform(const command::Report& event) const;
  void Perform(command::Announce announcement);

  // A callback that gives a reply to `handle`, with the time, and then advances.
  template <typename Handle>
  auto Then(Handle handle);

  // Reports a failure as "cannot <doing>", or the end of one.
  template <typename T>
  void Track(FaultState& fault, std::string_view doing, const Result<T>& result);

  Backend& backend_;
  Shared& shared_;
  const std::shared_ptr<const Settings> settings_;
  Handlers handlers_;
  Member member_;
  GroupStore store_;
  std::optional<MemoryBudget::Share> memory_;  // Until the feed has closed.
  std::map<SubscriberId, Subscriber*> subscribers_;
  FaultState lease_fault_;
  FaultState read_fault_;
  FaultState intake_fault_;
  FaultState ack_fault_;
  FaultState record_fault_;
  FaultState burial_fault_;
  TimePoint burial_failed_at_;
  Timer timer_;
  Watch watch_;
  std::shared_ptr<Lane> reader_;    // During a read that blocks.
  Cancellation read_cancellation_;  // During one that does not.
  Lifetime lifetime_;
};

}  // namespace redisstream
