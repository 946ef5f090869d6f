#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_set>

#include "redisstream/store/registry.h"
#include "redisstream/store/retention.h"

namespace redisstream {

// Keeps the topics that an instance uses in the registry, with its retention limits, and tells the
// manager which of them are in use.
class Announcer {
 public:
  using LimitsOn = std::function<const UpkeepSettings&(const std::string& topic)>;

  struct Handlers {
    std::function<void()> unmanaged;  // A topic that we subscribe to turns out to have no manager.
    std::function<void(const std::string& topic, std::int64_t due)> trim_due;
  };

  Announcer(Backend& backend, Registry& registry, const UpkeepSettings& settings,
            LimitsOn limits_on, Handlers handlers);

  void Subscribed(const std::string& topic, const std::string& group);
  void Unsubscribed(const std::string& topic);  // In every group.
  void PublishedTo(const std::string& topic);
  void BuriedIn(const std::string& stream);

  // Tells the manager within an interval, in one request for many topics, to visit this one soon.
  void NoteUse(const std::string& topic);

  // For when Redis has lost what we told it.
  void AnnounceAllAgain();

 private:
  struct Topic {
    bool subscribed = false;
    bool published = false;
    bool dead_letters = false;
    std::set<std::string> groups{};  // Those that we have read it in, if we have limits.
    TimePoint due{};                 // kNever while it is being announced.
    TimePoint announced_at{};
    bool written = false;  // Since it was last announced.
    std::vector<std::string> differing{};
  };

  // Whether an announcement is the answer to something that happened, or only renews the last.
  enum class Occasion { kNews, kRenewal };

  void WroteTo(const std::string& name, bool dead_letters);
  void AnnounceBy(Topic& topic, TimePoint when);
  void AnnounceDue();
  void AnnounceNow(const std::string& name, Topic& topic, Occasion occasion = Occasion::kNews);
  void List(const std::string& name, const Announced& announced, Occasion occasion);
  void SendRenewals();
  void SendUses();
  void OnAnnounced(const std::string& name, const Announced& announced, bool managed,
                   Occasion occasion);
  void Fail(const std::string& name, const Error& error);

  Backend& backend_;
  Registry& registry_;
  const UpkeepSettings& settings_;
  LimitsOn limits_on_;
  Handlers handlers_;
  const bool has_limits_;
  const Millis period_;
  std::map<std::string, Topic> topics_;
  std::map<std::string, Announced> to_renew_;  // Announced, and yet to be listed again.
  std::unordered_set<std::string> used_;
  FaultState fault_;
  Timer timer_;
  Timer renewals_timer_;
  Timer uses_timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
