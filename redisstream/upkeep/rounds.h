#pragma once

#include <map>

#include "redisstream/store/registry.h"
#include "redisstream/store/retention.h"
#include "redisstream/upkeep/alerts.h"

namespace redisstream {

// The system manager's visit to each registered topic, once per upkeepInterval: figures, alerts,
// trimming where there is no janitor, and the removal of what is no longer used.
class Rounds {
 public:
  struct Seen {
    TopicFigures figures;
    std::vector<Alert> alerts;
    std::uint64_t round;
    std::map<std::string, TimePoint> unused_since;  // For each group that is due to be removed.
  };

  Rounds(Backend& backend, Registry& registry, const Settings& settings);

  [[nodiscard]] const std::map<std::string, Seen>& seen() const { return seen_; }

 private:
  // The next page is fetched when the last copy of this is gone.
  using Page = std::shared_ptr<void>;

  void Fetch();
  void Visit(const Registration& topic, bool continued, const Page& page);
  void RemoveUnused(const Registration& topic, const TopicFigures& figures, const Page& page);
  void Expire(const std::string& topic, std::vector<std::string> groups, const Page& page);
  void Record(const std::string& topic, TopicFigures figures);
  void EndRound();
  void ReportAlerts(const std::string& topic, const std::vector<Alert>& from,
                    const std::vector<Alert>& to) const;
  void Fail(const std::string& topic, const Error& error);

  Backend& backend_;
  Registry& registry_;
  const Settings& settings_;
  std::string cursor_ = "0";
  std::uint64_t round_ = 0;
  TimePoint started_at_;
  bool failed_ = false;
  std::map<std::string, Seen> seen_;
  FaultState fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
