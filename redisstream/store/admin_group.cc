#include "redisstream/store/admin_group.h"

#include <map>

#include "redisstream/store/keys.h"

namespace redisstream {
namespace {

GroupChange::Count ToBoundedCount(const Fields& count) {
  return {count.Number("value"), count.Flag("exact")};
}

GroupChange ToGroupChange(Reply& reply) {
  using enum GroupChange::Outcome;
  static const std::map<std::string, GroupChange::Outcome> outcomes{
      {"done", kDone},
      {"unchanged", kUnchanged},
      {"adopted", kAdopted},
      {"no_group", kNoGroup},
      {"in_use", kInUse},
      {"not_built_in", kNotBuiltIn},
      {"caught_up", kCaughtUp},
      {"unattended", kUnattended},
      {"trimmed", kTrimmed},
      {"may_be_trimmed", kMayBeTrimmed},
      {"no_consumer", kNoConsumer}};
  const Fields fields(reply);
  const auto outcome = outcomes.find(fields.Text("outcome"));
  if (outcome == outcomes.end()) throw MalformedReply("its outcome is unknown");
  GroupChange change{};
  change.outcome = outcome->second;
  change.user = fields.Text("user");
  if (const auto idle = fields.NumberIfAny("idle")) change.idle = Millis(*idle);
  if (const auto backlog = fields.RecordIfAny("backlog")) {
    change.cursor = backlog->Id("cursor");
    change.lag = ToBoundedCount(backlog->Record("lag"));
    change.pending = backlog->Number("pending");
  }
  if (const auto reset = fields.RecordIfAny("reset")) {
    change.durable = reset->Flag("was_durable");
    change.new_cursor = reset->Id("cursor");
    change.new_lag = ToBoundedCount(reset->Record("lag"));
    change.dropped = ToBoundedCount(reset->Record("dropped"));
  }
  return change;
}

PendingPage ToPendingPage(Reply& reply) {
  const Fields fields(reply);
  PendingPage page{fields.Flag("exists"), {}, {}};
  for (Reply& item : fields.List("holders")) {
    const Fields row(item);
    page.holders.push_back({row.Text("name"), row.Text("kind"), row.Number("pending")});
  }
  for (Reply& item : fields.List("entries")) {
    const Fields row(item);
    const auto due_in = row.NumberIfAny("due_in");
    page.entries.push_back({row.Id("id"), row.Text("holder"), Millis(row.Number("idle")),
                            row.Number("attempts"),
                            due_in ? std::optional(Millis(*due_in)) : std::nullopt});
  }
  return page;
}

}  // namespace

GroupAdmin::GroupAdmin(Backend& backend, std::string topic, std::string group)
    : backend_(backend), topic_(std::move(topic)), group_(std::move(group)) {}

ScriptCall GroupAdmin::Call(std::string_view script, Terms terms) const {
  ScriptCall call(script, TopicKeys(topic_).ForGroup(group_));
  call.With("group", group_).With("quiet", terms.quiet).With("apply", terms.apply);
  return call;
}

void GroupAdmin::Change(ScriptCall& call, Callback<GroupChange> done) const {
  call.Run(backend_.router.control(), ToGroupChange, std::move(done));
}

void GroupAdmin::Roster(Callback<std::vector<GroupReader>> done) const {
  const auto parse = [](Reply& reply) {
    std::vector<GroupReader> readers;
    for (Reply& item : Fields(reply).List("readers")) {
      const Fields row(item);
      readers.push_back(
          {row.Text("name"), row.Text("role"), row.Number("pending"), row.Flag("ready")});
    }
    return readers;
  };
  Call("admin_roster").Run(backend_.router.control(), parse, std::move(done));
}

void GroupAdmin::Pending(EntryId after, std::int64_t count, Callback<PendingPage> done) const {
  Call("admin_pending")
      .With("after", after)
      .With("count", count)
      .Run(backend_.router.control(), ToPendingPage, std::move(done));
}

void GroupAdmin::Create(EntryId cursor, DeliverPolicy policy, Callback<GroupChange> done) const {
  Change(Call("admin_create").With("id", cursor).With("policy", std::string(Name(policy))),
         std::move(done));
}

void GroupAdmin::Reset(EntryId cursor, DeliverPolicy policy, Terms terms,
                       Callback<GroupChange> done) const {
  ScriptCall call = Call("admin_reset", terms);
  if (policy != DeliverPolicy::kLive) call.With("policy", std::string(Name(policy)));
  Change(call.With("id", cursor), std::move(done));
}

void GroupAdmin::Delete(Terms terms, Callback<GroupChange> done) const {
  ScriptCall call = Call("admin_delete", terms);
  Change(call, std::move(done));
}

void GroupAdmin::Prune(Terms terms, bool even_without_consumer, const GroupFigures& figures,
                       std::int64_t surveyed_at, Callback<GroupChange> done) const {
  ScriptCall call = Call("admin_prune", terms);
  call.With("cursor", figures.cursor).With("surveyed_at", surveyed_at);
  call.With("lag", figures.lag).With("lag_is_exact", figures.lag_is_exact);
  Change(call.With("even_without_consumer", even_without_consumer), std::move(done));
}

void GroupAdmin::Revive(EntryId id, bool stream_is_limited, Callback<GroupChange> done) const {
  Change(Call("admin_revive").With("id", id).With("stream_is_limited", stream_is_limited),
         std::move(done));
}

}  // namespace redisstream
