#pragma once

#include <map>

#include "redisstream/store/registry.h"
#include "redisstream/store/retention.h"
#include "redisstream/upkeep/alerts.h"
#include "redisstream/upkeep/visit_plan.h"

namespace redisstream {

// The system manager's visits to registered topics: figures, alerts, trimming where there is no
// janitor, and the removal of what is no longer used. A round starts once per upkeepInterval,
// unless the last is still going on.
class Rounds {
 public:
  struct Seen {
    TopicFigures figures;
    std::vector<Alert> alerts;
    std::map<std::string, TimePoint> unused_since;  // For each group that is due to be removed.
  };

  Rounds(Backend& backend, Registry& registry, const Settings& settings);

  [[nodiscard]] const std::map<std::string, Seen>& seen() const { return seen_; }

 private:
  // The round goes on when the last copy of this is gone.
  using Batch = std::shared_ptr<void>;

  void GoOn();
  void Fetch();
  void Visit(const Registration& topic, bool continued, const Batch& batch);
  void RemoveUnused(const Registration& topic, const TopicFigures& figures, const Batch& batch);
  void Expire(const std::string& topic, std::vector<std::string> groups, const Batch& batch);
  void Record(const std::string& topic, TopicFigures figures);
  void EndRound();
  void ReportAlerts(const std::string& topic, const std::vector<Alert>& from,
                    const std::vector<Alert>& to) const;
  void Fail(const std::string& topic, const Error& error);

  Backend& backend_;
  Registry& registry_;
  const Settings& settings_;
  std::string cursor_ = "0";
  bool in_round_ = false;
  TimePoint started_at_;
  TimePoint next_fetch_at_;
  VisitPlan plan_;
  std::vector<Registration> to_visit_;
  bool failed_ = false;
  std::map<std::string, Seen> seen_;
  FaultState fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
