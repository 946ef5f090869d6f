#include "tests/sim/scenario.h"

#include <algorithm>
#include <array>

#include "tests/sim/dice.h"
#include "tests/sim/text.h"

namespace redisstream::sim {
namespace {

struct FaultRow {
  Fault fault;
  std::string_view name;
  int odds;    // One seed in so many has this fault.
  int weight;  // How often it strikes there, against the others.
};

constexpr auto kFaultTable = std::to_array<FaultRow>({
    {Fault::kKill, "kill", 2, 4},
    {Fault::kTerminate, "terminate", 2, 4},
    {Fault::kFreeze, "freeze", 2, 4},
    {Fault::kPartition, "partition", 2, 4},
    {Fault::kStall, "stall", 2, 4},
    {Fault::kReset, "reset", 2, 6},
    {Fault::kLoseReplies, "lose-replies", 3, 3},
    {Fault::kReopen, "reopen", 2, 6},
    {Fault::kSibling, "sibling", 2, 4},
    {Fault::kAppDown, "app-down", 2, 4},
    {Fault::kAppCrash, "app-crash", 3, 2},
    {Fault::kAppFailing, "app-failing", 3, 2},
    {Fault::kRedisRestart, "redis-restart", 3, 1},
    {Fault::kRedisWipe, "redis-wipe", 6, 1},
    {Fault::kClockForward, "clock-forward", 5, 1},
    {Fault::kClockBack, "clock-back", 5, 1},
});

void DrawLiveSettings(Topic& topic) {
  topic.annotated = OneIn(2);
  if (!topic.annotated) return;
  if (topic.kind == Topic::Kind::kBroadcast && OneIn(2)) topic.concurrency = 1;
  if (OneIn(2)) return;
  topic.max_lag = OneIn(2) ? 500ms : 5s;
  topic.jumps = !OneIn(3);
}

std::string DescribeTopic(const Topic& topic) {
  return Cat(topic.name, " (",
             topic.kind == Topic::Kind::kBroadcast ? "a group for each pod, " : "", "concurrency ",
             topic.concurrency, topic.keys > 0 ? Cat(", ", topic.keys, " keys") : "",
             topic.annotated ? ", annotate" : "",
             topic.max_lag == kOff ? "" : Cat(", maxLag ", topic.max_lag.count(), "ms"),
             topic.jumps ? ", jump)" : ")");
}

std::vector<Topic> DrawTopics() {
  constexpr std::array kKeys{2, 5, 30};
  const Topic::Kind live = OneIn(4) ? Topic::Kind::kBroadcast : Topic::Kind::kSharedLive;
  std::vector<Topic> all{{"queue", Topic::Kind::kQueue},
                         {"ordered", Topic::Kind::kOrdered, 1},
                         {"broadcast", Topic::Kind::kBroadcast},
                         {"shared-live", Topic::Kind::kSharedLive},
                         {"keyed", Topic::Kind::kQueue, OneIn(4) ? 1U : 10U, AnyOf(kKeys)},
                         {"keyed-live", live, 10, AnyOf(kKeys)}};
  const int wanted = Pick(1, 2);
  while (std::ssize(all) > wanted)
    all.erase(all.begin() + Pick(1, static_cast<int>(all.size())) - 1);
  for (Topic& topic : all) {
    if (!topic.durable()) DrawLiveSettings(topic);
  }
  return all;
}

}  // namespace

std::string_view Name(Fault fault) {
  return std::ranges::find(kFaultTable, fault, &FaultRow::fault)->name;
}

Scenario Scenario::Draw() {
  Scenario scenario;
  History& start = scenario.start;
  start.topics = DrawTopics();
  start.retention = OneIn(3) ? static_cast<Retention>(Pick(1, 3)) : Retention::kNone;
  start.publishers_trim = start.retention != Retention::kNone && OneIn(3);
  start.max_deliver = Pick(1, 4);

  scenario.replicas = static_cast<std::size_t>(Pick(1, 4));
  scenario.parallel = OneIn(2);
  scenario.longest_handling = OneIn(4) ? 80ms : 10ms;
  scenario.delays = OneIn(3);
  if (!OneIn(4)) scenario.troublemakers = {Nature::kFlaky, Nature::kBad};
  for (const Nature rare :
       {Nature::kHangsOnce, Nature::kHangs, Nature::kCrashesApp, Nature::kCrashesPod}) {
    if (OneIn(6)) scenario.troublemakers.push_back(rare);
  }
  while (scenario.faults.empty()) {
    for (const FaultRow& row : kFaultTable) {
      if (!OneIn(row.odds)) continue;
      scenario.faults.insert(scenario.faults.end(), static_cast<std::size_t>(row.weight),
                             row.fault);
    }
  }
  scenario.longest_lull = OneIn(4) ? 12s : 2s;
  scenario.silences = OneIn(3);
  if (scenario.silences) scenario.longest_lull = 12s;  // Or the faults keep every member awake.
  scenario.max_readers = OneIn(2) ? 16 : Pick(0, 1);
  if (start.retention == Retention::kNone && OneIn(6)) scenario.leftover_groups = 100;
  if (OneIn(3)) scenario.duplicate_window = OneIn(4) ? 1s : kLongWindow;
  scenario.little_memory = start.topics.size() > 1 && OneIn(3);
  return scenario;
}

bool Scenario::Has(Fault fault) const { return std::ranges::count(faults, fault) > 0; }

std::string Scenario::Describe() const {
  constexpr std::array kRetentions{"no retention", "maxLenApprox", "streamTTL", "trimAcked"};
  std::string text =
      Cat(replicas, " replicas, ", parallel ? "parallel" : "serial", " daprd, maxDeliver ",
          start.max_deliver, ", ", kRetentions.at(static_cast<std::size_t>(start.retention)),
          start.publishers_trim ? " on publishers too" : "", delays ? ", delayed messages" : "",
          silences ? ", silences" : "", ", maxReaders ", max_readers,
          leftover_groups > 0 ? ", leftover groups" : "",
          duplicate_window == kOff ? "" : Cat(", duplicateWindow ", duplicate_window / 1s, 's'),
          little_memory ? ", little memory" : "", "; topics:");
  for (const Topic& topic : start.topics) text += ' ' + DescribeTopic(topic);
  text += "; faults:";
  for (const FaultRow& row : kFaultTable) {
    if (Has(row.fault)) text += Cat(' ', row.name);
  }
  return text;
}

}  // namespace redisstream::sim
