#include "redisstream/store/upkeep_replies.h"

namespace redisstream {

GroupFigures ToGroupFigures(const Fields& row) {
  GroupFigures group{.name = row.Text("name"),
                     .exists = row.Flag("exists"),
                     .policy = row.Text("policy"),
                     .attended_until = row.Number("ends"),
                     .inactive_threshold = Millis(row.Number("threshold")),
                     .members = row.Number("members"),
                     .has_foreign_consumer = row.Flag("foreign"),
                     .cursor = row.Id("cursor"),
                     .lag = row.NumberIfAny("lag").value_or(GroupFigures::kUncounted),
                     .pending = row.Number("pending"),
                     .oldest_age = Millis(row.Number("oldest_age")),
                     .lost = row.Number("lost"),
                     .lost_at = row.Number("lost_at"),
                     .last_skip = {}};
  if (const auto skip = row.RecordIfAny("last_skip")) {
    group.last_skip = {skip->Number("count"), skip->Id("undo_id"), skip->Number("at")};
  }
  return group;
}

TopicFigures ToTopicFigures(const Fields& survey) {
  const auto trim = survey.RecordIfAny("trim");
  TopicFigures figures{.now = survey.Number("now"),
                       .length = survey.NumberIfAny("length"),
                       .scheduled = survey.Number("scheduled"),
                       .next_due = survey.NumberIfAny("next_due"),
                       .dead_letter_at = survey.Number("dead_at"),
                       .janitor = survey.Text("janitor"),
                       .blocker = survey.Text("blocker"),
                       .more_to_trim = trim && trim->Flag("more"),
                       .trim_due = survey.NumberIfAny("trim_due"),
                       .contents = survey.Text("contents"),
                       .groups = {}};
  for (Reply& row : survey.List("groups")) figures.groups.push_back(ToGroupFigures(Fields(row)));
  return figures;
}

}  // namespace redisstream
