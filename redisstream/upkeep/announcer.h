#pragma once

#include <map>
#include <set>
#include <string>

#include "redisstream/store/registry.h"
#include "redisstream/store/retention.h"

namespace redisstream {

// Keeps the topics that an instance uses in the registry, with its retention limits.
class Announcer {
 public:
  using LimitsOn = std::function<const UpkeepSettings&(const std::string& topic)>;

  // `unmanaged` is called when a topic that we subscribe to turns out to have no manager.
  Announcer(Backend& backend, Registry& registry, const UpkeepSettings& settings,
            LimitsOn limits_on, std::function<void()> unmanaged);

  void Subscribed(const std::string& topic, const std::string& group);
  void Unsubscribed(const std::string& topic);  // In every group.
  void PublishedTo(const std::string& topic);
  void BuriedIn(const std::string& stream);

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

  void WroteTo(const std::string& name, bool dead_letters);
  void AnnounceBy(Topic& topic, TimePoint when);
  void AnnounceDue();
  void AnnounceNow(const std::string& name, Topic& topic);
  void OnAnnounced(const std::string& name, const Announced& announced, bool managed);
  void Fail(const std::string& name, const Error& error);

  Backend& backend_;
  Registry& registry_;
  const UpkeepSettings& settings_;
  LimitsOn limits_on_;
  std::function<void()> unmanaged_;
  const bool has_limits_;
  const Millis period_;
  std::map<std::string, Topic> topics_;
  FaultState fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
