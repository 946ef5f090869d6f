#pragma once

#include <map>
#include <memory>

#include "redisstream/runtime/feed.h"
#include "redisstream/subscription/opening.h"

namespace redisstream {

// One instance's subscriptions, grouped into a feed for each topic and group.
class Feeds {
 public:
  struct Handlers {
    std::function<void(const Scope&)> opened;
    std::function<void(const std::string& topic)> closed;    // Only after `opened`.
    std::function<void(const std::string& topic)> answered;  // daprd has answered a delivery.
    std::function<void(const std::string& stream)> buried;
    std::function<void(const Feed&, bool active)> role;
    std::function<void()> emptied;
  };

  // The references must outlive this.
  Feeds(Backend& backend, const Settings& settings, MemoryBudget& budget, std::string member,
        Handlers handlers);

  // A subscription with a bad value delivers nothing, and says so in the log and in Problem(). So
  // does one whose settings clash with an open sibling's, until that sibling closes.
  void Subscribe(SubscriberId id, Subscriber& subscriber, const std::string& topic,
                 const Metadata& metadata, std::unique_ptr<PublishGate::Hold> hold, bool outbox);
  void Unsubscribe(SubscriberId id);
  void UnsubscribeAll();
  void OnAnswer(SubscriberId from, DeliveryId delivery, const Answer& answer);
  void SetPaused(bool paused);

  [[nodiscard]] bool empty() const { return lines_.empty(); }

  // Why some subscription is not delivering. Empty if all are.
  [[nodiscard]] std::string Problem() const;
  void ForEach(const std::function<void(const Feed&)>& visit) const;

 private:
  // A new feed joins only when the one before it, which had the same name, has left.
  struct Line {
    std::unique_ptr<Feed> feed;
    std::unique_ptr<Feed> closing;
    std::set<SubscriberId> subscriptions;
    std::map<SubscriberId, Settings> clashing;  // They wait for a feed with their settings.
  };
  struct Subscription {
    Scope scope;
    Subscriber* subscriber;
    Window::Terms terms{};
    FaultState refusal{};
    std::unique_ptr<Opening> opening{};  // Null if it has a bad value.
    bool positioned = false;
    bool added = false;
  };

  Result<Settings> SettingsFor(const std::string& topic, const Metadata& metadata);
  void FindStart(Subscription& subscription, std::unique_ptr<PublishGate::Hold> hold);
  void Seat(SubscriberId id, Settings settings);
  std::unique_ptr<Feed> MakeFeed(const std::string& topic, Settings settings);
  void AddPositioned(Line& line);
  void OnClosed(const Scope& scope);

  Backend& backend_;
  const Settings settings_;
  std::shared_ptr<const Settings> latest_;  // The newest feed's. The next one usually has the same.
  const std::string member_;
  Handlers handlers_;
  bool paused_ = false;
  bool announces_roles_ = false;  // Some feed has had an activeChangeTopic.
  Feed::Shared shared_;
  std::map<Scope, Line> lines_;
  std::map<SubscriberId, Subscription> subscriptions_;
};

}  // namespace redisstream
