#include "tests/sim/world.h"

#include <set>

#include "redisstream/model/text.h"
#include "redisstream/store/keys.h"
#include "tests/sim/dice.h"

namespace redisstream::sim {
namespace {

// Enough for a few messages that hang at each of their attempts, one after another.
constexpr Millis kLongestSettling = 40min;

}  // namespace

World::World(const Options& options, const std::filesystem::path& folder)
    : length_(std::chrono::seconds(options.length)),
      record_(scenario_.start, options),
      redis_(folder, scenario_.Has(Fault::kRedisRestart)) {
  for (std::size_t i = 0; i < scenario_.replicas; ++i) {
    pods_.emplace_back(record_, scenario_, network_, i, Pod::Role::kReplica);
  }
  const History& history = record_.history;
  if (history.retention != Retention::kNone && !history.publishers_trim) {
    pods_.emplace_back(record_, scenario_, network_, pods_.size(), Pod::Role::kPublisher);
  }
}

void World::Run() {
  History& history = record_.history;
  redis_.Launch();
  history.clock.push_back({Now(), redis_.ClockMicros() / 1000, 0ms});
  for (const Topic& topic : history.topics) {
    for (int i = 0; i < scenario_.leftover_groups; ++i)
      redis_.Call({"XGROUP", "CREATE", topic.name, Cat("leftover", i), "$", "MKSTREAM"});
  }
  for (Pod& pod : pods_) {
    const bool joins_late = pod.index() > 0 && pod.role() == Pod::Role::kReplica && OneIn(3);
    pod.StartAfter(Between(0ms, joins_late ? length_ / 2 : 100ms));
  }
  traffic_.RunUntil(Now() + length_);
  faults_.RunUntil(Now() + length_);
  RunFor(length_ + 1s);

  // By then the last late packet has come, and each lease that will lapse has lapsed.
  RunFor(std::max(faults_.all_over(), Now()) - Now() + kLongestRetransmission + kLease);
  if (Settle()) {
    record_.trace.Note({}, {}, "", "all is calm");
    history.calm = Now();
    traffic_.Probe();
    Settle();
  }
  redis_.Kill();
}

bool World::Settle() {
  const TimePoint limit = Now() + kLongestSettling;
  for (Millis pause = 500ms; Now() < limit; pause = std::min<Millis>(pause * 2, 20s)) {
    RunFor(pause);
    if (Settled()) return true;
  }
  return false;
}

bool World::Settled() {
  History& history = record_.history;
  history.end = Now();
  ListLeftovers();
  return std::ranges::all_of(pods_, &Pod::serving) && Unsettled(history).empty();
}

void World::ListLeftovers() {
  History& history = record_.history;
  std::set<std::pair<std::size_t, std::string>> groups;
  for (const Subscription& subscription : history.subscriptions) {
    if (subscription.closed == kNever) groups.emplace(subscription.topic, subscription.group);
  }
  history.leftovers.clear();
  for (const auto& [topic, group] : groups) {
    const Reply pending = redis_.Call({"XPENDING", history.topics[topic].name, group});
    const std::int64_t count = pending.At(0).Number();
    if (count > 0) {
      history.leftovers.push_back({topic, group, count, pending.At(1).Id()});
      continue;
    }
    for (const std::string& key : TopicKeys(history.topics[topic].name).ForGroup(group)) {
      const bool index = Contains(key, ":lines:") || Contains(key, ":retries:");
      if (index && redis_.Call({"EXISTS", key}).Number() > 0)
        history.leftovers.push_back({topic, group, 0, {}, key});
    }
  }
}

}  // namespace redisstream::sim
