#include "component/cli/actions.h"
#include "component/cli/position.h"
#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/store/admin_group.h"
#include "redisstream/store/registry.h"

namespace redisstream::cli {
namespace {

using enum GroupChange::Outcome;

// Runs one change to the group that the arguments name, and turns a refusal into a Failure.
template <typename Start>
GroupChange Change(Context& context, const Settings& settings, Start start) {
  context.Probe();
  const GroupAdmin admin(context.backend(), context.arguments.topic, settings.group);
  auto change = context.Await<GroupChange>([&](auto done) { start(admin, done); });
  const std::string name = Quoted(settings.group) + " on " + Quoted(context.arguments.topic);
  if (change.outcome == kNoGroup) throw Failure("there is no group " + name);
  if (change.outcome == kInUse) {
    throw Failure("the group " + name + " is in use by " + Quoted(change.user) +
                  "; stop its subscribers first. One that was killed counts for its leaseDuration");
  }
  return change;
}

void Register(Context& context) {
  Registry registry(context.backend(), context.settings());
  context.Await<bool>([&](auto done) { registry.Register(context.arguments.topic, {}, done); });
}

Cell Counted(GroupChange::Count count) {
  return count.exact ? Cell(count.value) : Cell(std::to_string(count.value) + '+');
}

void ShowGroup(Context& context, const Settings& settings, const GroupChange& change) {
  context.output.AddTable("groups", {"topic", "group", "cursor", "lag", "pending"})
      .rows.push_back({context.arguments.topic, settings.group, change.cursor.ToString(),
                       Counted(change.lag), change.pending});
}

void Conclude(Context& context, const std::string& done, const std::string& planned) {
  context.output.Note(context.arguments.yes ? done : planned);
  if (!context.arguments.yes) context.output.AskForYes();
}

std::string PruneResult(const GroupChange& change, bool applied) {
  if (change.outcome == kDone) return applied ? "deleted" : "would be deleted";
  if (change.outcome == kNoConsumer) return "kept: has no consumer; name the topic to prune it";
  return change.outcome == kInUse ? "kept: not idle for long enough"
                                  : "kept: has nothing to read, so its reader may be waiting";
}

// The groups that the file names, which may only be waiting for the swap.
std::set<std::string> OwnGroups(const Context& context) {
  const std::string_view group = Lookup(context.resolved().metadata, "consumerID");
  if (Contains(group, "{appID}") || Contains(group, "{namespace}")) {
    throw Failure("the manifest's own group is " + Quoted(context.settings().group) +
                  ", and must be kept; fill it in with --app-id");
  }
  const Manifest& manifest = context.manifest();
  std::set<std::string> groups(manifest.scopes.begin(), manifest.scopes.end());
  groups.insert(context.settings().group);
  for (const Manifest::Subscription& subscription : manifest.subscriptions) {
    Warnings shown_by_check;
    groups.insert(
        Must(OverrideSettings(context.settings(), subscription.metadata, shown_by_check)).group);
  }
  return groups;
}

}  // namespace

void CreateGroup(Context& context) {
  const Settings settings = context.GroupSettings();
  const DeliverPolicy policy = settings.policy.value_or(DeliverPolicy::kNew);
  if (policy == DeliverPolicy::kLive) {
    throw Failure("deliverPolicy live skips whatever a group has collected; use new or all");
  }
  EntryId cursor = policy == DeliverPolicy::kAll ? EntryId{} : GroupAdmin::kTail;
  if (!context.arguments.position.empty()) cursor = CursorAt(context, context.arguments.position);
  const GroupChange change = Change(
      context, settings, [&](auto& admin, auto done) { admin.Create(cursor, policy, done); });
  Register(context);
  ShowGroup(context, settings, change);
  if (change.outcome == kDone) return context.output.Note("Created the durable group.");
  context.output.Note(std::string("The group exists already, and keeps its cursor.") +
                      (change.outcome == kAdopted ? " It is now durable." : ""));
}

void ResetGroup(Context& context) {
  const Settings settings = context.GroupSettings();
  const DeliverPolicy policy = settings.policy.value_or(DeliverPolicy::kLive);
  const EntryId cursor = CursorAt(context, context.arguments.position);
  const GroupChange change = Change(context, settings, [&](auto& admin, auto done) {
    admin.Reset(cursor, policy, {settings.lease, context.arguments.yes}, done);
  });
  context.output
      .AddTable("groups",
                {"topic", "group", "cursor", "new_cursor", "lag", "new_lag", "pending_dropped"})
      .rows.push_back({context.arguments.topic, settings.group, change.cursor.ToString(),
                       change.new_cursor.ToString(), Counted(change.lag), Counted(change.new_lag),
                       Counted(change.dropped)});
  if (policy != DeliverPolicy::kLive) {
    if (context.arguments.yes) Register(context);
    if (!change.durable) {
      context.output.Note(
          "Under this manifest's deliverPolicy the group becomes durable: a subscriber that sets "
          "no policy gets its backlog, and it never expires.");
    }
  } else if (change.new_lag.value > 0 && (settings.policy || !change.durable)) {
    context.output.Warn(
        "under deliverPolicy live the next subscription skips these entries again; set "
        "deliverPolicy to all or new before it opens");
  }
  Conclude(context, "Reset the group.",
           "The group would get all that follows the new cursor, and nothing else.");
}

void DeleteGroup(Context& context) {
  const Settings settings = context.GroupSettings();
  ShowGroup(context, settings, Change(context, settings, [&](auto& admin, auto done) {
              admin.Delete({settings.lease, context.arguments.yes}, done);
            }));
  Conclude(context, "Deleted the group.",
           "The group would be deleted, with its place in the stream and its pending list.");
}

void PruneGroups(Context& context) {
  const Arguments& arguments = context.arguments;
  const Millis idle = ParseDuration(arguments.idle).value_or(kOff);
  if (idle <= kOff || ParseInteger(arguments.idle)) {
    throw Failure("--idle takes a duration with its unit, such as 24h");
  }
  if (!arguments.topic.empty()) Must(CheckTopicName(arguments.topic));
  const std::set<std::string> own = OwnGroups(context);
  context.Probe();
  Table& table =
      context.output.AddTable("groups", {"topic", "group", "idle_ms", "lag", "pending", "result"});
  int pruned = 0;
  for (const std::string& topic :
       arguments.topic.empty() ? context.Streams() : std::set{arguments.topic}) {
    const auto figures = context.Survey(topic);
    if (!figures.ok()) {
      if (!arguments.topic.empty()) throw Failure(figures.error().message);
      context.PassOver(topic, figures.error());
      continue;
    }
    for (const GroupFigures& group : figures->groups) {
      if (!group.policy.empty() || own.contains(group.name)) continue;
      const GroupAdmin admin(context.backend(), topic, group.name);
      const auto change = context.Await<GroupChange>([&](auto done) {
        admin.Prune({idle, arguments.yes}, !arguments.topic.empty(), group, figures->now, done);
      });
      if (change.outcome == kNoGroup || change.outcome == kNotBuiltIn) continue;
      pruned += change.outcome == kDone ? 1 : 0;
      table.rows.push_back({topic, group.name, CellOf(change.idle), Counted(change.lag),
                            change.pending, PruneResult(change, arguments.yes)});
    }
  }
  if (pruned == 0) return context.output.Note("There is no group to prune.");
  const std::string count = std::to_string(pruned) + ".";
  Conclude(context, "Groups deleted: " + count, "Groups to delete: " + count);
}

}  // namespace redisstream::cli
