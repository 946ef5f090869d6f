#pragma once

#include <array>
#include <map>

#include "component/instances.h"
#include "component/ops/event_names.h"

namespace redisstream {

class Exposition;

// Counts events. Gauges are read from the instances at each scrape, so they cannot go stale.
class Metrics : public Observer {
 public:
  // Beyond this many topics and groups, the rest are counted together under kOverflowTopic.
  static constexpr std::size_t kMostScopes = 2000;
  static constexpr std::string_view kOverflowTopic = "dapr-rs:other";
  static constexpr auto kAgeBounds =
      std::to_array<double>({0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600, 3600});

  void On(const Scope& scope, const Event& event) override;

  // Prometheus text. The series of a closed feed or a removed instance are in one more scrape, and
  // then gone.
  std::string Scrape(const Instances& instances, bool ready, std::int64_t dropped_log_lines);

 private:
  struct Series {
    std::array<std::int64_t, kEventNames.size()> counts{};
    std::array<std::uint64_t, kAgeBounds.size() + 1> ages{};
    double age_sum = 0;
    bool open = false;
    bool closed = false;
    bool touched = true;  // Since the last sweep.
  };

  Series& SeriesFor(const Scope& scope);
  void Sweep();
  static void Expose(const Scope& scope, const Series& series, Exposition& out);

  std::map<Scope, Series> series_;
  std::map<std::string, std::int64_t> reconnects_;  // By Component.
  std::size_t closed_ = 0;
  TimePoint swept_at_ = Clock::now();
};

}  // namespace redisstream
