#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "redisstream/io/loop.h"

namespace redisstream {

// daprd tells the application that it has subscribed before we know the topic. So a publish waits
// for the subscriptions that were opening when it came, until each has found its start.
class PublishGate {
 public:
  // Holds later publishes to every topic, for a bounded time. It must not outlive the gate.
  class Hold {
   public:
    explicit Hold(PublishGate& gate);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

    // From now on it holds only this topic's, until it is destroyed.
    void Narrow(const std::string& topic);

   private:
    PublishGate& gate_;
    const std::uint64_t ticket_;
    std::optional<std::string> topic_;
    Timer limit_;
  };

  explicit PublishGate(Loop& loop) : loop_(loop), expiry_(loop, [this] { Expire(); }) {}

  // Runs `publish` now or later. Those for one topic run in the order of the calls. If it is
  // still held at `deadline`, it is called then with false. Deadlines must not go backwards.
  using Publish = std::function<void(bool in_time)>;
  void Pass(const std::string& topic, TimePoint deadline, Publish publish);

 private:
  struct Waiter {
    std::uint64_t ticket;
    std::string topic;
    TimePoint deadline;
    Publish publish;
  };

  [[nodiscard]] bool Holds(const Waiter& waiter) const;
  void Release();
  void Expire();

  Loop& loop_;
  std::uint64_t next_ticket_ = 0;
  std::set<std::uint64_t> wide_;
  std::set<std::pair<std::string, std::uint64_t>> narrow_;
  std::list<Waiter> waiting_;
  Timer expiry_;
};

}  // namespace redisstream
