#include "component/ops/exposition.h"
#include "redisstream/client.h"
#include "redisstream/model/settings_checks.h"

namespace redisstream {
namespace {

using Metric = Exposition::Metric;
constexpr auto kGauge = prometheus::MetricType::Gauge;

constexpr Metric kSubscriptions{"subscriptions", kGauge, "Open subscriptions."};
constexpr Metric kInFlight{"in_flight", kGauge, "Deliveries that daprd has not answered."};
constexpr Metric kStuckSubscriptions{"stuck_subscriptions", kGauge,
                                     "Subscriptions with no answer within processingTimeout."};
constexpr Metric kPausedSubscriptions{"paused_subscriptions", kGauge,
                                      "Subscriptions whose application daprd cannot reach."};
constexpr Metric kPolicyUnset{"policy_unset", kGauge,
                              "1 while a group that may be a work queue is live only by default."};
constexpr Metric kRoles{"role", kGauge,
                        "1 while this instance is the active member, the janitor or the manager."};
constexpr Metric kLength{"stream_length", kGauge, "Entries in the stream."};
constexpr Metric kScheduledMessages{"scheduled_messages", kGauge,
                                    "Delayed messages that wait for their time."};
constexpr Metric kLag{"group_lag", kGauge, "Entries that the group has not read."};
constexpr Metric kPending{"group_pending", kGauge,
                          "Entries that the group has read and not acked."};
constexpr Metric kMembers{"group_members", kGauge, "Members that have the group open."};
constexpr Metric kOldest{"group_oldest_age_seconds", kGauge,
                         "Age of the oldest pending or unread entry."};
constexpr Metric kAlert{"alert", kGauge, "1 while the manager has this alert raised."};

void ExposeFeed(const Feed& feed, Exposition& out) {
  const Scope& scope = feed.report().scope();
  const Dispatcher::Load load = feed.load();
  out.Set(kSubscriptions, scope, static_cast<double>(load.subscribers));
  out.Set(kInFlight, scope, static_cast<double>(load.in_flight));
  out.Set(kStuckSubscriptions, scope, static_cast<double>(load.stuck));
  out.Set(kPausedSubscriptions, scope, static_cast<double>(load.unreachable));
  out.Set(kPolicyUnset, scope, !feed.durable() && MayBeLiveByAccident(feed.settings()) ? 1 : 0);
  if (feed.active()) out.Set(kRoles, scope, *feed.active() ? 1 : 0, "role", "active");
}

void ExposeTopic(const Scope& scope, const Rounds::Seen& seen, std::size_t& room, Exposition& out) {
  out.Set(kLength, scope, static_cast<double>(seen.figures.length.value_or(0)));
  out.Set(kScheduledMessages, scope, static_cast<double>(seen.figures.scheduled));
  for (const Alert& alert : seen.alerts)
    out.Set(kAlert, {scope.component, scope.topic, alert.group}, 1, "alert", alert.name);
  for (const GroupFigures& group : seen.figures.groups) {
    if (!group.exists || room == 0) continue;
    --room;
    const Scope of_group{scope.component, scope.topic, group.name};
    out.Set(kLag, of_group, static_cast<double>(group.lag));
    out.Set(kPending, of_group, static_cast<double>(group.pending));
    out.Set(kMembers, of_group, static_cast<double>(group.members));
    out.Set(kOldest, of_group, std::chrono::duration<double>(group.oldest_age).count());
  }
}

}  // namespace

void ExposeGauges(Client& client, std::size_t room, Exposition& out) {
  const std::string& component = client.report().scope().component;
  std::size_t feeds = 0;
  client.feeds().ForEach([&](const Feed& feed) {
    if (++feeds <= room) ExposeFeed(feed, out);
  });
  std::vector<std::string> tended = client.upkeep().TendedTopics();
  tended.resize(std::min(tended.size(), room));
  for (const std::string& topic : tended) out.Set(kRoles, {component, topic}, 1, "role", "janitor");

  const Rounds* rounds = client.upkeep().rounds();
  out.Set(kRoles, {component}, rounds != nullptr ? 1 : 0, "role", "manager");
  if (rounds == nullptr) return;
  std::size_t topics = 0;
  std::size_t room_for_groups = room;
  for (const auto& [topic, seen] : rounds->seen()) {
    if (++topics <= room) ExposeTopic({component, topic}, seen, room_for_groups, out);
  }
}

}  // namespace redisstream
