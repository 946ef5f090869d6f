#pragma once

#include <list>
#include <memory>

#include "tests/sim/daprd.h"
#include "tests/sim/network.h"

namespace redisstream::sim {

// A place for one replica: the real library, a daprd and an application. They start, freeze and
// die together. A pod that has ended always starts again.
class Pod : Observer {
 public:
  // One that only publishes has no subscriptions and no retention.
  enum class Role { kReplica, kPublisher };

  Pod(Record& record, const Scenario& scenario, Network& network, std::size_t index, Role role);

  // Half of the restarts are under a new name, as when Kubernetes replaces a pod.
  void StartAfter(Clock::duration wait);

  // Whether it has started, and is neither frozen nor shutting down. The rest needs this.
  [[nodiscard]] bool serving() const;

  void Kill(Clock::duration away);
  void Terminate(Clock::duration away);
  void Freeze(TimePoint until) { process().frozen_until = until; }

  // Runs a task later, unless this life of the pod is ending by then.
  void Later(Clock::duration wait, Task task);

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  Client& client() { return *lives_.back().client; }
  Daprd& daprd() { return *lives_.back().daprd; }

 private:
  enum class Phase { kAway, kStarting, kServing, kStopping };
  struct Life {
    Loop loop;
    std::optional<MemoryBudget> budget;
    std::unique_ptr<Client> client;
    std::unique_ptr<Daprd> daprd;
  };

  void Start();
  void OnConnected(const Status& status);
  void End(Clock::duration away);
  [[nodiscard]] Settings ComponentSettings() const;
  void On(const Scope& scope, const Event& event) override;
  Process& process() { return *process_; }

  Record& record_;
  const Scenario& scenario_;
  Network& network_;
  const std::size_t index_;
  const Role role_;
  Phase phase_ = Phase::kAway;
  std::string name_;
  int names_ = 0;
  std::list<Life> lives_;  // A killed process runs no destructors, so earlier lives stay.
  Process* process_ = nullptr;
};

}  // namespace redisstream::sim
