#include "redisstream/upkeep/visit_plan.h"

#include <algorithm>
#include <utility>

namespace redisstream {
namespace {

// Of quiet topics, or of the groups of one quiet topic, on average.
constexpr std::size_t kQuietVisitsInARound = 200;

// Where that would take longer than this to reach every topic, a round visits more.
constexpr std::size_t kMostIntervalsBetweenTurns = 100;

// A topic that is new to us is visited at once while we know no more than this many, and so are
// the first few of each round. Any other waits for its turn, or for news.
constexpr std::size_t kTopicsVisitedAtOnce = 2'000;
constexpr std::size_t kNewTopicsInARound = 20;

}  // namespace

bool VisitPlan::ShouldVisit(const Registration& topic, TimePoint now) {
  const std::size_t news = std::hash<std::string>()(topic.stamp.substr(0, topic.stamp.find('.')));
  const auto [found, added] = topics_.try_emplace(topic.topic, Topic{news, places_, round_});
  Topic& known = found->second;
  if (added) {
    ++places_;
    return ++added_in_round_ <= kNewTopicsInARound || topics_.size() <= kTopicsVisitedAtOnce;
  }
  known.round = round_;
  return std::exchange(known.news, news) != news || known.again_at <= now ||
         (known.place + round_) % RoundsBetweenTurns(known) == 0;
}

std::uint64_t VisitPlan::RoundsBetweenTurns(const Topic& topic) const {
  constexpr std::size_t kListedInAnInterval = kTopicsInAPage * kPagesInAnInterval;
  const std::size_t count = topics_.size();
  const std::size_t most =
      kMostIntervalsBetweenTurns * kListedInAnInterval / std::max(count, kListedInAnInterval);
  const std::size_t wanted =
      (std::max(count, topic.groups) + kQuietVisitsInARound - 1) / kQuietVisitsInARound;
  return std::max<std::size_t>(std::min(wanted, most), 1);
}

void VisitPlan::VisitAgainAt(const std::string& topic, TimePoint when) {
  if (const auto found = topics_.find(topic); found != topics_.end()) found->second.again_at = when;
}

void VisitPlan::SetGroupCount(const std::string& topic, std::size_t groups) {
  if (const auto found = topics_.find(topic); found != topics_.end()) found->second.groups = groups;
}

void VisitPlan::EndRound() {
  std::erase_if(topics_, [this](const auto& pair) { return pair.second.round != round_; });
  ++round_;
  added_in_round_ = 0;
}

}  // namespace redisstream
