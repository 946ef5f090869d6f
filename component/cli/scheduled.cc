#include "component/cli/actions.h"
#include "component/cli/event_id.h"
#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/store/admin_schedule.h"

namespace redisstream::cli {
namespace {

// A raw payload has no CloudEvent ID. Its number alone could later be another message's.
std::string ScheduledId(const ListedMessage& message) {
  if (std::string id = EventIdIn(message.data); !id.empty()) return id;
  return "raw-" + std::to_string(ParseInteger(message.place.number).value_or(0)) + '-' +
         message.place.digest.substr(0, 8);
}

// Visits the messages that --id selects, or all without it, soonest first.
void ForEachScheduled(
    Context& context, std::int64_t limit,
    const std::function<void(const std::string& id, const ListedMessage&)>& visit) {
  const std::string& topic = context.arguments.topic;
  Must(CheckTopicName(topic));
  const std::set<std::string> wanted(context.arguments.ids.begin(), context.arguments.ids.end());
  std::set<std::string> missing = wanted;
  std::int64_t visited = 0;
  for (SchedulePlace after;;) {
    const auto page = context.Await<std::vector<ListedMessage>>(
        [&](auto done) { ReadSchedule(context.backend(), topic, after, done); });
    if (page.empty()) break;
    after = page.back().place;
    for (const ListedMessage& message : page) {
      const std::string id = ScheduledId(message);
      if (!wanted.empty() && !wanted.contains(id)) continue;
      if (visited++ == limit) return context.output.Note("There are more; raise --limit.");
      missing.erase(id);
      visit(id, message);
    }
  }
  for (const std::string& id : missing) {
    context.output.Fail("there is no scheduled message " + Quoted(id) + " on " + Quoted(topic));
  }
  if (visited > 0) return;
  context.RequireTopic();
  if (wanted.empty())
    context.output.Note("There are no scheduled messages on " + Quoted(topic) + ".");
}

}  // namespace

void ListScheduled(Context& context) {
  Table& table = context.output.AddTable("scheduled", {"id", "due", "bytes"});
  if (context.arguments.data) table.columns.emplace_back("data");
  ForEachScheduled(
      context, context.Limit(100), [&](const std::string& id, const ListedMessage& message) {
        table.rows.push_back({id, FormatTime(message.place.due), std::ssize(message.data)});
        if (context.arguments.data) table.rows.back().emplace_back(message.data);
      });
}

void CancelScheduled(Context& context) {
  const Arguments& arguments = context.arguments;
  // With no ID, every message would be selected.
  if (arguments.ids.empty()) throw Failure("--id is required");
  Table& table = context.output.AddTable("scheduled", {"id", "due", "bytes", "result"});
  ForEachScheduled(context, INT64_MAX, [&](const std::string& id, const ListedMessage& message) {
    std::string result = "would be cancelled";
    if (arguments.yes) {
      const bool cancelled = context.Await<bool>(
          [&](auto done) { Unschedule(context.backend(), arguments.topic, message.place, done); });
      result = cancelled ? "cancelled" : "too late";
      if (!cancelled)
        context.output.Fail(Quoted(id) + " has just been published, or cancelled by someone else");
    }
    table.rows.push_back({id, FormatTime(message.place.due), std::ssize(message.data), result});
  });
  if (!arguments.yes && !table.rows.empty()) context.output.AskForYes();
}

}  // namespace redisstream::cli
