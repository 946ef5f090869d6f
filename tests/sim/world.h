#pragma once

#include "tests/sim/faults.h"

namespace redisstream::sim {

// Everything in one run. A process can have only one, and must end without destroying it.
class World {
 public:
  // The dice must have been seeded. `folder` is an empty one for Redis's files.
  World(const Options& options, const std::filesystem::path& folder);

  // Plays the scenario, lets things settle once the faults are over, and stops Redis.
  void Run();

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const Record& record() const { return record_; }
  [[nodiscard]] std::uint64_t faults() const { return faults_.count(); }

 private:
  bool Settle();
  bool Settled();
  void ListLeftovers();

  const Scenario scenario_ = Scenario::Draw();
  const Millis length_;  // Of the part with faults.
  Record record_;
  RedisProcess redis_;
  Server server_{record_, redis_};
  Network network_{server_};
  std::deque<Pod> pods_;
  Traffic traffic_{record_, scenario_, pods_};
  Faults faults_{record_, scenario_, {pods_, network_, server_, redis_, traffic_}};
};

}  // namespace redisstream::sim
