#pragma once

#include <map>
#include <memory>
#include <set>

#include "redisstream/upkeep/rounds.h"

namespace redisstream {

// Stands for system manager unless that is disabled. While elected, it produces due messages and
// makes the rounds.
class Manager {
 public:
  // `settings` and `token` must outlive it. `registry_lost` is called when Redis has lost the
  // registry.
  Manager(Backend& backend, Registry& registry, const Settings& settings, const std::string& token,
          std::function<void()> registry_lost);

  // Null unless we are the manager.
  [[nodiscard]] const Rounds* rounds() const { return rounds_.get(); }

  // For when a topic turns out to have no manager.
  void OnUnmanaged();

 private:
  void Tick();
  void OnElection(const Election& election);
  [[nodiscard]] Millis NextTick() const;
  void SetRole(bool held);
  void ProduceDue(const Registration& topic);

  Backend& backend_;
  Registry& registry_;
  const Settings& settings_;
  const std::string& token_;
  std::function<void()> registry_lost_;
  std::string epoch_;
  TimePoint elected_at_;
  TimePoint attentive_until_;
  bool busy_ = false;
  bool warned_ = false;
  std::set<std::string> producing_;
  std::unique_ptr<Rounds> rounds_;
  FaultState election_fault_;
  std::map<std::string, FaultState> produce_faults_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
