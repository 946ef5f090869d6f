#pragma once

#include <map>
#include <memory>

#include "redisstream/publish/publisher.h"
#include "redisstream/subscription/feeds.h"

namespace redisstream {

// One instance: a Component's publisher, subscriptions and upkeep.
class Client {
 public:
  // Whose instance it is. Either may be empty, for unknown.
  struct Owner {
    std::string component;  // daprd's name for it, which the reporter's may differ from.
    std::string app_id;
  };

  // `member` is its consumer name. Nothing is written to Redis yet. `budget` must outlive it.
  // The instances of one process share that, and `networks`.
  static Result<std::unique_ptr<Client>> Create(Loop& loop, MemoryBudget& budget,
                                                std::shared_ptr<Networks> networks,
                                                const Reporter& report, Settings settings,
                                                std::string member, Owner owner = {});

  // Checks the server. Everything below needs this to have succeeded, and then Start().
  void Connect(TimePoint deadline, Callback<Ok> done);
  void Start();

  // Holds later publishes back for a subscription that is opening. Give it to Subscribe().
  std::unique_ptr<PublishGate::Hold> HoldPublishes() {
    return std::make_unique<PublishGate::Hold>(gate_);
  }

  // Feeds::Subscribe, with the rules for Dapr's outbox applied.
  void Subscribe(SubscriberId id, Subscriber& subscriber, const std::string& topic,
                 const Metadata& metadata, std::unique_ptr<PublishGate::Hold> hold) {
    const std::optional<Metadata> for_outbox = outbox_.OnSubscribe(topic, metadata);
    feeds_.Subscribe(id, subscriber, topic, for_outbox.value_or(metadata), std::move(hold),
                     for_outbox.has_value());
  }

  Publisher& publisher() { return *publisher_; }
  Feeds& feeds() { return feeds_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Upkeep& upkeep() const { return *upkeep_; }
  [[nodiscard]] const Reporter& report() const { return backend_.report; }

  // `done` is called within `limit`.
  void Ping(Millis limit, Callback<Ok> done);

  // Closes the subscriptions, lets publishes end, and gives up the leases, in bounded time. No hold
  // may be left. `closed` may destroy the client.
  void Close(std::function<void()> closed);

 private:
  Client(Loop& loop, MemoryBudget& budget, const Reporter& report, Settings settings,
         std::string member, Owner owner, std::unique_ptr<Router> router);

  void AnnounceRole(const Feed& feed, bool active);
  void ContinueClosing();

  MemoryBudget& budget_;
  const Settings settings_;
  const std::string component_;
  Outbox outbox_;
  std::unique_ptr<Router> router_;
  Backend backend_;
  PublishGate gate_;
  std::unique_ptr<Upkeep> upkeep_;
  std::unique_ptr<Publisher> publisher_;
  Feeds feeds_;
  std::function<void()> closed_;
  bool resigning_ = false;
  std::uint64_t pings_sent_ = 0;
  std::map<std::uint64_t, Timer> pings_;
  Timer close_timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
