#include "component/cli/actions.h"
#include "component/cli/undo_command.h"
#include "redisstream/group/policy.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/store/admin_group.h"
#include "redisstream/store/busy_keys.h"
#include "redisstream/store/registry.h"

namespace redisstream::cli {
namespace {

class Inspection {
 public:
  explicit Inspection(Context& context)
      : context_(context), registry_(context.backend(), context.settings()) {}

  // Topics that have no stream yet, but scheduled messages, are known only to the registry.
  std::set<std::string> RegisteredTopics() {
    std::set<std::string> topics;
    RegistryPage page{{}, "0"};
    do {
      page = context_.Await<RegistryPage>([&](auto done) { registry_.List(page.cursor, done); });
      for (const Registration& registration : page.topics) topics.insert(registration.topic);
    } while (page.cursor != "0");
    return topics;
  }

  void AddManager() {
    const auto election =
        context_.Await<Election>([&](auto done) { registry_.Elect("", false, kOff, done); });
    AddRole("manager", "", "", election.manager);
  }

  void AddTopic(const std::string& topic, const TopicFigures& figures) {
    if (!figures.length && figures.scheduled == 0) return;
    streams_.rows.push_back({topic, figures.dead_letter_at > 0 ? "dead letters" : "topic",
                             figures.length.value_or(0), figures.scheduled,
                             CellOf(figures.next_due ? FormatTime(*figures.next_due) : "")});
    AddRole("janitor", topic, "", figures.janitor);
    for (const GroupFigures& group : figures.groups) {
      if (group.exists) AddGroup(topic, group);
    }
  }

 private:
  void AddRole(const char* role, const std::string& topic, const std::string& group,
               const std::string& holder) {
    if (!holder.empty()) roles_.rows.push_back({role, CellOf(topic), CellOf(group), holder});
  }

  void AddGroup(const std::string& topic, const GroupFigures& group) {
    const GroupAdmin admin(context_.backend(), topic, group.name);
    std::int64_t members = 0;
    for (const GroupReader& reader :
         context_.Await<std::vector<GroupReader>>([&](auto done) { admin.Roster(done); })) {
      members_.rows.push_back(
          {topic, group.name, reader.name, reader.role, reader.pending, StateOf(reader)});
      if (reader.role != "foreign") ++members;
      if (reader.role == "active") AddRole("active", topic, group.name, reader.name);
    }
    const bool behind = group.lag + group.pending > 0;
    groups_.rows.push_back({topic, group.name, CellOf(group.policy), group.cursor.ToString(),
                            group.lag, group.pending, behind ? Cell(group.oldest_age) : Cell(),
                            members, group.lost, DeadLetters(topic, group)});
    if (group.last_skip) AddSkip(topic, group.name, *group.last_skip);
    if (group.pending > 1) AddBusyKeys(topic, group.name);
  }

  void AddBusyKeys(const std::string& topic, const std::string& group) {
    constexpr int kMostKeys = 10;
    for (const BusyKey& busy : context_.Await<std::vector<BusyKey>>(
             [&](auto done) { FindBusyKeys(context_.backend(), topic, group, kMostKeys, done); })) {
      keys_.rows.push_back({topic, group, CellOf(busy.key), busy.behind, busy.front.ToString(),
                            busy.holder, busy.failures});
    }
  }

  // A lease says only whether its member accepts work, and not why it does not.
  Cell StateOf(const GroupReader& reader) {
    if (reader.role == "foreign") return {};
    if (reader.ready) return "ready";
    context_.output.Warn(
        "a member that is stuck or failing accepts no work: its handler hangs, or its application "
        "is down or keeps failing. Its log says which, and `pending` shows what it holds");
    return "stuck or failing";
  }

  void AddSkip(const std::string& topic, const std::string& group, const GroupFigures::Skip& skip) {
    if (skips_.rows.empty()) {
      context_.output.Note(
          "To undo a skip, stop the group's subscribers, run its command, and start them again "
          "with deliverPolicy unset or all.");
    }
    skips_.rows.push_back({topic, group, FormatTime(skip.at), skip.count, skip.undo_id.ToString(),
                           UndoCommand(context_, topic, group, skip.undo_id)});
  }

  // Another group's deadLetterStream is in another manifest, so only the default can be found.
  Cell DeadLetters(const std::string& topic, const GroupFigures& group) {
    DeliverySettings settings = context_.settings();
    if (settings.group != group.name) settings.dead_letter_stream.clear();
    settings.group = group.name;
    const std::string stream = DeadLetterStream(settings, topic, group.durable());
    if (stream.empty()) return {};
    const auto figures = context_.Survey(stream);
    return figures.ok() ? Cell(figures->length.value_or(0)) : Cell();
  }

  Context& context_;
  Registry registry_;
  Table& streams_ =
      context_.output.AddTable("streams", {"stream", "kind", "length", "scheduled", "next_due"});
  Table& groups_ = context_.output.AddTable(
      "groups", {"topic", "group", "policy", "cursor", "lag", "pending", "oldest_age_ms", "members",
                 "trimmed_unread", "dead_letters"});
  Table& members_ =
      context_.output.AddTable("members", {"topic", "group", "member", "role", "pending", "state"});
  Table& roles_ = context_.output.AddTable("roles", {"role", "topic", "group", "holder"});
  Table& skips_ = context_.output.AddTable(
      "skips", {"topic", "group", "last_skip", "skipped", "undo_to", "undo_command"});
  Table& keys_ = context_.output.AddTable(
      "keys", {"topic", "group", "key", "behind", "front", "holder", "failures"});
};

}  // namespace

void Inspect(Context& context) {
  Inspection inspection(context);
  std::set<std::string> topics = inspection.RegisteredTopics();
  // Asking for the manager would create a registry where there is none.
  if (!topics.empty()) inspection.AddManager();

  if (const std::string& topic = context.arguments.topic; !topic.empty()) {
    return inspection.AddTopic(topic, context.RequireTopic());
  }
  topics.merge(context.Streams());
  for (const std::string& topic : topics) {
    if (const auto figures = context.Survey(topic); figures.ok()) {
      inspection.AddTopic(topic, *figures);
    } else {
      context.PassOver(topic, figures.error());
    }
  }
  if (topics.empty()) context.output.Note("There are no streams.");
}

}  // namespace redisstream::cli
