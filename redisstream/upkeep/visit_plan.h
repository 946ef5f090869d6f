#pragma once

#include <string>
#include <unordered_map>

#include "redisstream/store/registry.h"

namespace redisstream {

// The manager reads at most this many pages of the registry in an upkeepInterval.
inline constexpr int kPagesInAnInterval = 20;

// Chooses the topics that the manager visits in a round. A topic is visited if it has news or if
// its last visit asked for that. The others are quiet, and take turns once they are many.
class VisitPlan {
 public:
  // Call for each topic that the round finds in the registry.
  bool ShouldVisit(const Registration& topic, TimePoint now);

  // Asks for a visit in the first round from then on. kNever leaves the topic to its turn.
  void VisitAgainAt(const std::string& topic, TimePoint when);

  // A visit costs Redis time for each group, so a topic with very many takes fewer turns.
  void SetGroupCount(const std::string& topic, std::size_t groups);

  // Forgets the topics that the round did not find.
  void EndRound();

  [[nodiscard]] bool Has(const std::string& topic) const { return topics_.contains(topic); }

 private:
  struct Topic {
    std::size_t news;     // A hash of the part of its stamp that changes when it is used.
    std::uint64_t place;  // Among the quiet topics, which go by turns.
    std::uint64_t round;  // The last that found it.
    TimePoint again_at = kNever;
    std::size_t groups = 0;
  };

  [[nodiscard]] std::uint64_t RoundsBetweenTurns(const Topic& topic) const;

  std::unordered_map<std::string, Topic> topics_;
  std::uint64_t round_ = 0;
  std::uint64_t places_ = 0;
  std::size_t added_in_round_ = 0;
};

}  // namespace redisstream
