// How things stand once the faults are over.
#include <algorithm>
#include <set>

#include "tests/sim/checks/facts.h"

namespace redisstream::sim {
namespace {

// By this long after a success, its ack has reached Redis or the entry has been sent again.
constexpr Millis kLongestAck = 2min;

using GroupName = std::pair<std::size_t, std::string>;

// Nobody is left to count for a group that has been abandoned.
std::set<GroupName> OpenGroups(const History& history) {
  std::set<GroupName> groups;
  for (const Subscription& subscription : history.subscriptions) {
    if (subscription.closed == kNever) groups.emplace(subscription.topic, subscription.group);
  }
  return groups;
}

// A long step forward takes an abandoned live group past its inactiveThreshold, and it is
// destroyed. This is the last opening that may have created it anew.
TimePoint RecreatedAt(const History& history, const GroupName& group) {
  const auto in_group = [&](const Subscription& one) {
    return one.topic == group.first && one.group == group.second;
  };
  const auto long_step = std::ranges::find_if(
      history.clock, [](const ClockSetting& setting) { return setting.step >= 30min; });
  TimePoint recreated = kStart;
  if (long_step == history.clock.end() || history.topics[group.first].durable()) return recreated;
  for (const Subscription& one : history.subscriptions) {
    if (!in_group(one) || one.opened < long_step->since) continue;
    const bool attended =
        std::ranges::any_of(history.subscriptions, [&](const Subscription& other) {
          return in_group(other) && other.opened < one.opened && other.closed > one.opened - kLease;
        });
    if (!attended) recreated = one.opened;
  }
  return recreated;
}

// From when a group surely existed: its first delivery of an entry that Redis has not lost.
TimePoint ExistsSince(const History& history, const GroupName& group) {
  const TimePoint wipe = std::max(LastWipe(history), RecreatedAt(history, group));
  for (const Delivery& delivery : history.deliveries) {
    const Subscription& subscription = history.subscriptions[delivery.subscription];
    if (subscription.topic == group.first && subscription.group == group.second &&
        history.messages[delivery.message].stored >= wipe) {
      return delivery.sent;
    }
  }
  return kNever;
}

// The count of entries that were trimmed unread is exact only for a durable group, and only if no
// publisher trims.
bool MayGoUncounted(const History& history, const Publication& message) {
  const bool exact = history.topics[message.topic].durable() && !history.publishers_trim;
  return message.trimmed != kNever && !exact;
}

// Whether a step back of Redis's clock has put a delayed message off beyond the end of the run.
bool PutOff(const History& history, const Publication& message) {
  const std::int64_t due =
      RedisClockIn(history, {message.published, message.answered}).most + message.delay.count();
  return RedisClockIn(history, {history.end, history.end}).least < due &&
         history.end > message.answered + message.delay + 1s;
}

}  // namespace

// An event gives a count and only one of the IDs, so it is the totals that are compared.
void CheckDropsCounted(const History& history, Violations& found) {
  for (const GroupName& group : OpenGroups(history)) {
    const auto& [topic, name] = group;
    const TimePoint since = ExistsSince(history, group);
    std::vector<std::size_t> dropped;
    for (const std::size_t number : history.topics[topic].stored) {
      const Publication& message = history.messages[number];
      if (message.stored >= since && HandledAt(history, message, name) == kNever &&
          !MayGoUncounted(history, message)) {
        dropped.push_back(number);
      }
    }
    std::int64_t counted = 0;
    for (const Drop& drop : history.drops) {
      if (drop.topic == topic && drop.group == name && drop.time >= since) counted += drop.count;
    }
    if (counted >= std::ssize(dropped)) continue;
    found.push_back({"counted",
                     Cat("group ", name, " did not handle ", dropped.size(),
                         " messages, and counted ", counted, " as dropped"),
                     topic,
                     {dropped.front(), dropped.back()},
                     {since, history.end}});
  }
}

// A durable group must not report the loss of entries that it had long finished, or still has.
void CheckNoFalseLoss(const History& history, Violations& found) {
  for (std::size_t topic = 0; topic < history.topics.size(); ++topic) {
    if (!history.topics[topic].durable()) continue;
    const auto possible =
        std::ranges::count_if(history.topics[topic].stored, [&](std::size_t number) {
          const Publication& message = history.messages[number];
          const TimePoint removed = RemovedAt(history, message);
          return removed != kNever && FinishedAt(history, message) > removed - kLongestAck;
        });
    std::int64_t reported = 0;
    for (const Drop& drop : history.drops) {
      if (drop.topic != topic || drop.kind != Drop::Kind::kTrimmed) continue;
      reported += drop.count;
      if (reported <= possible) continue;
      found.push_back(
          {"false loss",
           Cat(reported, " entries were reported as trimmed, and at most ", possible, " were"),
           topic,
           {},
           {drop.time, drop.time}});
      break;
    }
  }
}

void CheckProgress(const History& history, Violations& found) {
  const Span ending{history.end - kLease, history.end};
  for (const Leftover& leftover : history.leftovers) {
    if (leftover.count == 0) {
      const std::vector<std::size_t>& stored = history.topics[leftover.topic].stored;
      found.push_back(
          {"litter",
           Cat("group ", leftover.group, " has drained, and ", leftover.index, " is left"),
           leftover.topic,
           {stored.end() - (stored.empty() ? 0 : 1), stored.end()},
           ending});
      continue;
    }
    std::vector<std::size_t> oldest = history.topics[leftover.topic].stored;
    std::erase_if(
        oldest, [&](std::size_t number) { return history.messages[number].id != leftover.oldest; });
    const TimePoint since = oldest.empty() ? ending.from : history.messages[oldest.back()].stored;
    found.push_back({"progress",
                     Cat(leftover.count, " entries stay pending in group ", leftover.group),
                     leftover.topic,
                     oldest,
                     {since, history.end}});
  }
  const TimePoint wipe = LastWipe(history);
  const std::set<GroupName> groups = OpenGroups(history);
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    const auto fail = [&](const std::string& what) {
      found.push_back({"progress",
                       History::Payload(number) + ' ' + what,
                       message.topic,
                       {number},
                       {message.published, history.end}});
    };
    if (message.delay != kOff && message.stored == kNever && message.published > wipe &&
        message.outcome == Publication::Outcome::kConfirmed && !PutOff(history, message)) {
      fail("was delayed and never arrived");
    }
    if (message.published < history.calm) continue;
    for (const auto& [topic, group] : groups) {
      if (topic == message.topic && HandledAt(history, message, group) == kNever) {
        fail("was published after the faults, and group " + group + " did not handle it");
      }
    }
  }
}

// A parked member that missed its wake-up would still find the entry when it renews its lease,
// which is soon enough for CheckProgress.
void CheckAwake(const History& history, Violations& found) {
  constexpr Millis kLongestWaking = 1s;
  for (std::size_t number = 0; number < history.messages.size(); ++number) {
    const Publication& message = history.messages[number];
    if (message.published < history.calm || message.stored == kNever) continue;
    const Span due{message.stored, message.stored + kLongestWaking};
    for (const auto& [topic, group] : OpenGroups(history)) {
      const auto is_taker = [&, &group = group](const Subscription& one) {
        return one.topic == message.topic && one.group == group &&
               std::ranges::any_of(message.handouts, [&](const Publication::Handout& handout) {
                 return handout.pod == one.pod && due.Contains(handout.time);
               });
      };
      if (topic != message.topic || std::ranges::any_of(history.subscriptions, is_taker)) continue;
      found.push_back({"asleep",
                       Cat("group ", group, " took more than a second to read ",
                           History::Payload(number), ", after the faults"),
                       topic,
                       {number},
                       due});
    }
  }
}

}  // namespace redisstream::sim
