#pragma once

#include <list>
#include <map>

#include "component/directory.h"

namespace redisstream {

// Starts, replaces and stops the instances' clients, as daprds come, reload and go.
class Instances {
 public:
  struct Terms {
    std::string member_prefix;      // A member's name is this and then its instance's label.
    Millis idle_timeout;            // daprd drops a connection that has been unused for this long.
    std::function<void()> changed;  // An instance was removed, or has come back.
  };

  // `budget` must outlive what the loop still holds when this is destroyed.
  Instances(Loop& loop, MemoryBudget& budget, Observer& observer, Terms terms);

  // If it fails, an instance that it would have reloaded goes on as it was.
  void Init(const Caller& caller, const Metadata& metadata, Callback<Ok> done);

  // The instance that a call is for, with its client running. Null if the caller has made no Init.
  Result<Instance*> Find(const Caller& caller);

  void OnDisconnected(ConnectionId connection);
  void OnStreamEnded(Instance& instance);
  SubscriberId NewSubscriberId() { return SubscriberId{++subscriptions_}; }

  [[nodiscard]] const MemoryBudget& budget() const { return budget_; }
  [[nodiscard]] std::vector<Client*> Clients() const;
  [[nodiscard]] std::set<std::string> ComponentNames() const;

  // Whether any client with this label is starting, running or closing.
  [[nodiscard]] bool HasLabel(const std::string& label) const;

  void SetPaused(Client& client, bool paused) const {
    client.feeds().SetPaused(paused || draining_);
  }

  // Pauses every instance for good. Answers and publishes still work.
  void Drain();
  void Close(std::function<void()> closed);

 private:
  // An Init in progress. It connects, installs its client, and then waits for the hand-over.
  struct Starting {
    Instance* instance;
    ConnectionId connection;
    Callback<Ok> done;
    std::optional<Settings> settings{};
    std::unique_ptr<Client> client{};  // Null once installed.
    std::unique_ptr<Timer> limit{};
  };

  Result<std::unique_ptr<Client>> MakeClient(const Instance& instance, const Settings& settings);
  void Install(std::uint64_t attempt);
  void EndInit(std::uint64_t attempt, const Status& status);
  Status Revive(Instance& instance);
  void Remove(Instance& instance);
  void RemoveExited();
  void Retire(Instance& instance);
  void OnRetired(const std::string& label);
  [[nodiscard]] bool IsRetiring(const std::string& label) const;

  Loop& loop_;
  MemoryBudget& budget_;
  const std::shared_ptr<Networks> networks_ = std::make_shared<Networks>();
  Observer& observer_;
  const Terms terms_;
  std::uint32_t subscriptions_ = 0;
  bool draining_ = false;
  Directory directory_;
  std::uint64_t attempts_ = 0;
  std::map<std::uint64_t, Starting> starting_;
  std::list<std::unique_ptr<Client>> retiring_;
  Timer exit_poll_;
  std::function<void()> closed_;
};

}  // namespace redisstream
