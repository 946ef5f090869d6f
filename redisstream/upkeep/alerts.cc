#include "redisstream/upkeep/alerts.h"

namespace redisstream {

std::vector<Alert> AlertsFor(const TopicFigures& topic, Millis memory) {
  const auto recent = [&](std::int64_t at) { return at > 0 && topic.now - at < memory.count(); };
  std::vector<Alert> alerts;
  if (recent(topic.dead_letter_at))
    alerts.push_back({"dead_letters", "", "new dead letters have arrived"});
  if (!topic.blocker.empty())
    alerts.push_back({"trim_blocked", topic.blocker, "this group holds trimming back"});
  for (const GroupFigures& group : topic.groups) {
    const std::int64_t backlog = group.lag + group.pending;
    if (group.durable() && group.attended_until <= topic.now && backlog > 0) {
      alerts.push_back(
          {"unattended_backlog", group.name,
           std::to_string(backlog) + " entries wait for a durable group with no member"});
    }
    if (recent(group.lost_at)) {
      alerts.push_back(
          {"unread_trimmed", group.name,
           std::to_string(group.lost) + " entries in all were trimmed before it read them"});
    }
  }
  return alerts;
}

}  // namespace redisstream
