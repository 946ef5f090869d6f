#pragma once

#include <functional>
#include <map>

#include "redisstream/runtime/membership.h"
#include "redisstream/runtime/reader.h"
#include "redisstream/runtime/settler.h"
#include "redisstream/subscription/subscriber.h"

namespace redisstream {

// A member's one reader and one ledger for a topic and group, shared by its subscriptions to them.
class Feed {
 public:
  struct Handlers {
    std::function<void()> opened;
    std::function<void(bool active)> role;  // Under `failover`: at joining, and at each change.
    std::function<void(const std::string& stream)> buried;
    std::function<void()> closed;  // It may destroy the feed with DestroyLater.
  };

  Feed(Backend& backend, const std::string& topic, Settings settings, const std::string& member,
       Handlers handlers);

  // `terms.floor` is where the stream ended at `opened`. The first subscriber makes the feed join.
  void Add(SubscriberId id, Subscriber& subscriber, Window::Terms terms, TimePoint opened);
  void Remove(SubscriberId id);
  void OnAnswer(SubscriberId from, DeliveryId delivery, const Answer& answer);

  // A paused feed sends nothing more, and gives back what it has not sent.
  void SetPaused(bool paused);

  // Stops reading, flushes acks, gives back the rest and leaves the group, in bounded time.
  void Close();

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Reporter& report() const { return store_.report(); }
  [[nodiscard]] const std::string& member() const { return store_.member(); }
  [[nodiscard]] Ledger::Load load() const { return ledger_.load(); }
  [[nodiscard]] std::optional<bool> active() const { return active_; }
  [[nodiscard]] std::string fault() const;

 private:
  enum class Phase { kOpen, kDraining, kLeaving, kClosed };

  void OnJoined(const Joined& joined);
  GroupStore::SyncTerms TermsForSync();
  void OnSynced(const Standing& standing);
  void OnEntries(std::vector<Entry> entries, bool are_new);
  [[nodiscard]] std::vector<EntryId> Held() const;
  void SetRole(bool active);
  void GiveBackUnsent();

  // Everything that happens ends in Pump, which works out what follows from it.
  void Pump();
  void Perform(Action& action);
  [[nodiscard]] Reader::Demand DemandFor(const Ledger::Load& load) const;

  // In feed_closing.cc.
  void StartLeaving();
  void Leave();
  void OnCloseDeadline();
  void FinishClosing();

  Backend& backend_;
  const Settings settings_;
  Handlers handlers_;
  GroupStore store_;
  Ledger ledger_;
  Membership membership_;
  Reader reader_;
  Acker acker_;
  Settler settler_;
  std::map<SubscriberId, Subscriber*> subscribers_;
  Phase phase_ = Phase::kOpen;
  bool paused_ = false;
  bool opened_ = false;
  bool fit_ = true;
  bool yielding_ = false;
  bool gave_back_ = false;
  std::optional<bool> active_;
  EntryId position_;
  bool read_since_sync_ = false;
  std::size_t may_be_pending_ = 0;  // The most that the sync in flight can rightly find ours.
  Timer timer_;
  Timer close_deadline_;
  Lifetime lifetime_;
};

}  // namespace redisstream
