#pragma once

#include "tests/sim/traffic.h"

namespace redisstream::sim {

// Strikes with the scenario's faults at random moments. Each ends by itself.
class Faults {
 public:
  struct Targets {
    std::deque<Pod>& pods;
    Network& network;
    Server& server;
    RedisProcess& redis;
    Traffic& traffic;
  };

  Faults(Record& record, const Scenario& scenario, Targets targets)
      : record_(record), scenario_(scenario), targets_(targets) {}

  void RunUntil(TimePoint end);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] TimePoint all_over() const { return all_over_; }

 private:
  void Strike(Fault fault, Pod& pod);
  void StrikePod(Fault fault, Pod& pod, Clock::duration length);
  void Reopen(Pod& pod, Clock::duration length);
  void OpenSibling(Pod& pod, Clock::duration length) const;
  void RestartRedis(bool lose_data, Clock::duration length);
  void StepClock(Millis step);
  void Count(Fault fault, std::string_view victim, Clock::duration length);

  Record& record_;
  const Scenario& scenario_;
  const Targets targets_;
  std::uint64_t count_ = 0;
  TimePoint all_over_{};
};

}  // namespace redisstream::sim
