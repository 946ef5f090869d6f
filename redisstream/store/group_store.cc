#include "redisstream/store/group_store.h"

#include "redisstream/group/lines.h"
#include "redisstream/group/member.h"
#include "redisstream/model/backoff.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/store/entries.h"
#include "redisstream/store/streams.h"

namespace redisstream {
namespace {

std::string ProfileOf(const Settings& settings) {
  return "subscribeType " + std::string(Name(settings.subscribe_type)) + ", tags " +
         settings.tags.ToString() + (settings.no_local ? ", noLocal" : "");
}

std::optional<Millis> SpanIn(const Fields& fields, std::string_view name) {
  const auto millis = fields.NumberIfAny(name);
  return millis ? std::optional(Millis(*millis)) : std::nullopt;
}

Waiting WaitingIn(const Fields& fields) { return {SpanIn(fields, "due"), fields.Flag("released")}; }

void ReportTally(const Reporter& report, const Fields& fields, const std::string& name,
                 EventKind kind, std::string_view detail) {
  report({kind, detail, fields.IdIfAny(name + "_id"), fields.Number(name)});
}

void ReportTallies(const Reporter& report, const Fields& fields) {
  ReportTally(report, fields, "trimmed", EventKind::kTrimmed,
              "trimmed from the stream before this group handled them");
  ReportTally(report, fields, "stale", EventKind::kStale, "pending, and held by no living member");
  ReportTally(report, fields, "claimed", EventKind::kClaimed,
              "taken over from a dead member or a foreign consumer");
}

// lua/group/gaps.lua lists four words for each.
std::vector<Gap> GapsIn(const Fields& fields) {
  const std::vector<Reply>& words = fields.List("gaps");
  std::vector<Gap> gaps;
  for (std::size_t at = 0; at + 3 < words.size(); at += 4) {
    const auto serial = ParseInteger(words[at].text);
    const auto count = ParseInteger(words[at + 3].text);
    if (!serial || !count) throw MalformedReply("its field gaps lacks a number");
    gaps.push_back({*serial, words[at + 1].Id(), words[at + 2].Id(), *count});
  }
  return gaps;
}

// It also warns if renewing the lease has just changed the policy.
DeliverPolicy PolicyIn(const Reporter& report, const Fields& fields) {
  if (fields.Flag("converted")) report.Warn("deliverPolicy live has converted this durable group");
  for (const auto policy : {DeliverPolicy::kLive, DeliverPolicy::kNew, DeliverPolicy::kAll}) {
    if (fields.Text("policy") == Name(policy)) return policy;
  }
  throw MalformedReply("its field policy is not a deliverPolicy");
}

std::vector<Entry> EntriesIn(std::vector<Reply>& items) {
  std::vector<Entry> entries;
  entries.reserve(items.size());
  for (Reply& item : items) entries.push_back(ToEntry(item));
  return entries;
}

// The reply is XREADGROUP's, or a list with the tail before that or the check after it.
Batch ToBatch(const command::Read& read, Reply& reply, const std::string& wake_key) {
  const bool checked = read.check != command::Read::Check::kNobody;
  Batch batch;
  if (read.find_tail) batch.tail = reply.At(0).At(0).At(0).Id();
  if (checked) batch.first_pending = EntryId::Parse(reply.items.back().At(0).At(0).text);
  Reply& streams = read.find_tail || checked ? reply.items.at(read.find_tail ? 1 : 0) : reply;
  for (Reply& stream : streams.items) {
    if (stream.At(1).items.empty()) continue;
    if (stream.At(0).text == wake_key) {
      batch.woken = true;
    } else {
      batch.entries = EntriesIn(stream.items[1].items);
    }
  }
  return batch;
}

Taken ToKeyedTaken(const Fields& fields) {
  using enum Taken::Stop;
  static const std::map<std::string, Taken::Stop> stops{
      {"limit", kLimit}, {"room", kRoom}, {"full", kFull}, {"end", kEnd}};
  const auto stop = stops.find(fields.Text("stopped_by"));
  if (stop == stops.end()) throw MalformedReply("its field stopped_by is unknown");
  Taken taken{EntriesIn(fields.List("entries")), WaitingIn(fields), stop->second,
              fields.IdIfAny("cursor")};
  for (const Reply& id : fields.List("followed")) taken.followed.push_back(id.Id());
  return taken;
}

}  // namespace

GroupStore::GroupStore(Backend& backend, const std::string& topic, const Settings& settings,
                       std::string member, Millis longest_wait)
    : backend_(backend),
      settings_(settings),
      longest_wait_(longest_wait),
      keys_(topic),
      wake_key_(keys_.Wake(settings.group)),
      report_(backend.report.About(topic, settings.group)),
      token_(RandomToken()),
      profile_(ProfileOf(settings)),
      identity_(std::make_shared<Identity>(Identity{member, std::move(member)})) {}

ScriptCall GroupStore::Call(std::string_view script) const {
  ScriptCall call(script, keys_.ForGroup(settings_.group));
  call.With("group", settings_.group)
      .With("member", member())
      .With("token", token_)
      .With("sync", syncs_)
      .With("tenure", identity_->tenure)
      .With("restoration", identity_->restoration);
  if (keyed()) call.With("keyed", true);
  if (Annotates(settings_)) call.With("annotate", true);
  return call;
}

ScriptCall GroupStore::LeaseCall(std::string_view script,
                                 std::optional<DeliverPolicy> policy) const {
  ScriptCall call = Call(script);
  call.With("policy", std::string(policy ? Name(*policy) : ""))
      .With("lease", settings_.lease)
      .With("threshold", settings_.inactive_threshold)
      .With("profile", profile_);
  return call;
}

template <typename T, typename Decode>
void GroupStore::Run(ScriptCall& call, Decode decode, Callback<T> done) {
  const auto parse = [decode, report = report_, identity = identity_](Reply& reply) -> Result<T> {
    const Fields fields(reply);
    if (fields.Flag("outdated")) return Error{ErrorKind::kOutdated, "the group has changed"};
    ReportTallies(report, fields);
    if (const std::vector<Gap> gaps = GapsIn(fields); !gaps.empty()) identity->gaps_listed(gaps);
    return decode(fields, report);
  };
  call.Run(backend_.router.control(), parse, std::move(done));
}

void GroupStore::Run(const command::Join& join, Callback<Joined> done) {
  const auto decode = [identity = identity_](const Fields& fields, const Reporter& report) {
    if (fields.Flag("wait"))
      return Joined{
          .wait = true, .now = fields.Number("now"), .again = fields.Flag("wants_listing")};
    const Joined joined{false, fields.Number("now"), PolicyIn(report, fields), fields.Flag("alone"),
                        fields.Id("cursor")};
    identity->restoration = fields.Text("restoration");
    identity->tenure = fields.Text("tenure");
    ReportTally(report, fields, "skipped", EventKind::kSkipped,
                std::string(fields.Flag("at_least") ? "at least this many were " : "") +
                    "published before this live subscription opened; to undo, reset the group to " +
                    fields.Text("undo"));
    return joined;
  };
  // If the listing fails, the script makes its own: a long one may never get through a slow
  // network.
  auto list_if_wanted = [&backend = backend_, stream = keys_.stream(), group = settings_.group,
                         identity = identity_, done = std::move(done)](Result<Joined> joined) {
    if (!joined.ok() || !joined->again) return done(std::move(joined));
    ListGroups(backend, stream, [=](const Result<std::vector<ListedGroup>>& groups) {
      identity->listed_after = joined->now;
      identity->listed.emplace();
      if (!groups.ok()) return done(joined);
      const auto ours =
          std::ranges::find(*groups, group, [](const auto& row) { return row.front(); });
      if (ours != groups->end()) identity->listed = *ours;
      done(joined);
    });
  };
  ScriptCall call = LeaseCall("join", settings_.policy);
  if (const auto listed = std::exchange(identity_->listed, std::nullopt)) {
    call.With("listed_after", identity_->listed_after);
    for (const std::string& word : *listed) call.Item(word);
  }
  call.With("ready", true)
      .With("start", join.start)
      .With("outbox", settings_.outbox)
      .With("dead_before", join.dead_before)
      .With("after_outage", join.after_outage);
  Run<Joined>(call, decode, std::move(list_if_wanted));
}

void GroupStore::Run(const command::Sync& sync, Callback<Standing> done) {
  const auto decode = [identity = identity_, profile = profile_, &clock = backend_.clock,
                       asked = Clock::now()](const Fields& fields, const Reporter& report) {
    clock.Sample(fields.Number("now"), asked);
    if (fields.Flag("usurped")) {
      identity->name = identity->first_name + '~' + RandomToken().substr(0, 6);
      report.Warn("another process has taken the name " + Quoted(identity->first_name) +
                  "; going on as " + Quoted(identity->name));
      return Standing{.usurped = true};
    }
    const std::string& restoration = fields.Text("restoration");
    const Standing standing{
        .now = fields.Number("now"),
        .lapsed = fields.Flag("lapsed"),
        .restored = !restoration.empty() && restoration != identity->restoration,
        .stream_lost = fields.Flag("stream_lost"),
        .policy = PolicyIn(report, fields),
        .standby = fields.Flag("standby"),
        .more = fields.Flag("more"),
        .alone = fields.Flag("alone"),
        .peers = fields.Number("peers"),
        .ready_peers = fields.Number("ready_peers"),
        .pending = fields.Number("pending"),
        .cursor = fields.IdIfAny("cursor"),
        .waiting = WaitingIn(fields),
        .again = SpanIn(fields, "again"),
        .last_wake = fields.Id("last_wake"),
        .parked = fields.Flag("parked"),
        .quick_syncs = fields.Number("quick_syncs")};
    const std::string& other = fields.Text("other_profile");
    identity->tenure = fields.Text("tenure");
    if (standing.restored) {
      identity->restoration = restoration;
      report.Warn("the group had vanished, and was recreated at " + fields.Text("cursor"));
    } else if (standing.lapsed) {
      report.Warn(
          "the lease had lapsed, and was taken again; other members may have taken entries over");
    }
    if (std::exchange(identity->other_profile, other) != other && !other.empty())
      report.Warn("members of this group disagree: we have " + profile + "; another has " + other);
    return standing;
  };
  ++syncs_;
  Run(LeaseCall("sync", sync.policy)
          .With("ready", sync.accepts_work)
          .With("position", sync.position)
          .With("dead_before", sync.dead_before)
          .With("stale_after", settings_.stale_after)
          .With("claim_after", sync.claim_after)
          .With("longest_wait", longest_wait_)
          .With("failover", settings_.subscribe_type == SubscribeType::kFailover)
          .With("yield", sync.yield)
          .With("thorough", sync.thorough)
          .With("in_doubt", sync.in_doubt)
          .With("heard_wake", sync.heard_wake)
          .With("quiet_after", sync.quiet_after.value_or(EntryId{}))
          .With("park_for", sync.park_for),
      decode, std::move(done));
}

void GroupStore::Run(const command::Leave& leave, Callback<Left> done) {
  const auto decode = [](const Fields& fields, const Reporter& report) {
    ReportTally(report, fields, "skipped", EventKind::kSkipped,
                "unanswered when the subscription closed");
    return fields.Flag("more") ? Left::kMoreToGiveBack : Left::kDone;
  };
  Run(Call("leave").With("needs_group", leave.needs_group), decode, std::move(done));
}

// The read travels with its audit, its tail and its check, so that they cost one round trip.
void GroupStore::Run(const command::Read& read, Lane& lane, Cancellation cancellation,
                     Callback<Batch> done) {
  if (Annotates(settings_)) return ReadInScript(read, std::move(cancellation), std::move(done));
  std::optional<Request> request;
  int answers = 0;
  const auto add = [&](const std::vector<std::string_view>& words) {
    request ? request->Add(words) : void(request.emplace(keys_.stream(), words));
    request->answers = ++answers;
  };
  if (read.audit) {
    request = ScriptCall("audit", keys_.ForTopic())
                  .With("group", settings_.group)
                  .With("after", read.after)
                  .ToRequest();
  }
  if (read.find_tail) add({"XREVRANGE", keys_.stream(), "+", "-", "COUNT", "1"});

  const std::string count = std::to_string(read.count);
  const std::string block = std::to_string(read.block.count());
  std::vector<std::string_view> words{"XREADGROUP", "GROUP", settings_.group,
                                      member(),     "COUNT", count};
  if (read.block != kOff) words.insert(words.end(), {"BLOCK", block});
  words.emplace_back("STREAMS");
  if (read.wakeable) words.emplace_back(wake_key_);
  words.emplace_back(keys_.stream());
  words.insert(words.end(), read.wakeable ? 2 : 1, ">");
  add(words);

  if (read.check != command::Read::Check::kNobody) {
    const std::string from = '(' + read.after.ToString();
    words = {"XPENDING", keys_.stream(), settings_.group, from, "+", "1"};
    if (read.check == command::Read::Check::kOurs) words.emplace_back(member());
    add(words);
  }
  request->blocks = read.block;
  request->cancellation = std::move(cancellation);
  const auto decode = [read, wake_key = wake_key_, done = std::move(done)](Result<Reply> reply) {
    reply.ok() ? done(ToBatch(read, *reply, wake_key)) : done(reply.error());
  };
  // A read that waits for a connection must still be sent within the lease.
  const TimePoint deadline = read.block == kOff ? Clock::now() + BlockTime(settings_) : TimePoint();
  lane.Send(std::move(*request), decode, deadline);
}

// Like any script it is fenced by the syncs, so it travels on their connection.
void GroupStore::ReadInScript(const command::Read& read, Cancellation cancellation,
                              Callback<Batch> done) {
  const auto decode = [](const Fields& fields, const Reporter&) {
    return Batch{EntriesIn(fields.List("entries")), fields.Flag("woken"),
                 fields.IdIfAny("first_pending"), fields.IdIfAny("tail")};
  };
  Run(Call("read")
          .With("count", read.count)
          .With("wakeable", read.wakeable)
          .With("check", read.check != command::Read::Check::kNobody)
          .With("check_everyone", read.check == command::Read::Check::kEveryone)
          .With("after", read.after)
          .Unless(std::move(cancellation)),
      decode, std::move(done));
}

void GroupStore::Run(const command::Jump& /*jump*/, Callback<EntryId> done) {
  const auto decode = [](const Fields& fields, const Reporter& report) {
    ReportTally(report, fields, "lagged", EventKind::kLagged, "passed by a jump to the tail");
    return fields.Id("tail");
  };
  ScriptCall call = Call("jump");
  Run(call, decode, std::move(done));
}

void GroupStore::Run(const command::Take& take, Callback<Taken> done) {
  const auto decode = [keyed = keyed()](const Fields& fields, const Reporter&) {
    return keyed ? ToKeyedTaken(fields)
                 : Taken{EntriesIn(fields.List("entries")), WaitingIn(fields)};
  };
  ScriptCall call = Call(keyed() ? "keyed_take" : "take");
  if (take.read_after) {
    call.With("read_after", *take.read_after)
        .With("new_first", take.new_first)
        .With("most_behind", kMostBehindKeys);
  }
  for (const EntryId id : take.except) call.Item(id.ToString());
  Run(call.With("count", take.count)
          .With("bytes", take.bytes)
          .With("ordered", take.ordered)
          .With("probe", take.probe)
          .With("wake", take.wake),
      decode, std::move(done));
}

void GroupStore::Run(const command::Release& release, Callback<Released> done) {
  const auto decode = [](const Fields& fields, const Reporter&) {
    return Released{fields.IdIfAny("after"), fields.Id("cursor"), WaitingIn(fields)};
  };
  ScriptCall call = Call("release");
  for (const EntryId id : release.keep) call.Item(id.ToString());
  Run(call.With("after", release.after)
          .With("wake", release.wake)
          .With("failover", settings_.subscribe_type == SubscribeType::kFailover)
          .With("profile", profile_),
      decode, std::move(done));
}

void GroupStore::Run(const command::Restore& restore, Callback<Ok> done) {
  ScriptCall call = Call("restore");
  for (const auto& [id, failures] : restore.entries)
    call.Item(id.ToString()).Item(std::to_string(failures));
  const auto decode = [](const Fields&, const Reporter&) { return Ok{}; };
  Run(call, decode, std::move(done));
}

void GroupStore::Run(const command::Record& record, Callback<Recorded> done) {
  const auto decode = [](const Fields& fields, const Reporter&) {
    if (!fields.Flag("ours")) return Recorded::kNotOurs;
    return fields.Flag("has_body") ? Recorded::kDone : Recorded::kTrimmed;
  };
  Run(Call("record")
          .With("id", record.id)
          .With("failures", record.failures)
          .With("idle", record.idle)
          .With("wait", record.wait)
          .With("keep", record.keep)
          .With("wake", record.wake)
          .With("surely_ours", record.surely_ours),
      decode, std::move(done));
}

// If this fails, the entry is only allowed one more interruption.
void GroupStore::Run(const command::NoteInterruptions& note) {
  Send({keys_.stream(),
        {"HSET", keys_.Notes(settings_.group), "interrupted:" + note.id.ToString(),
         std::to_string(note.count)}},
       [](const Status&) {});
}

void GroupStore::Run(const command::Bury& bury, Callback<Ok> done) {
  AppendDeadLetter(backend_, bury.stream,
                   ToDeadLetter(*bury.entry, keys_.stream(), settings_.group, bury.cause),
                   std::move(done));
}

void GroupStore::Run(const command::Ack& ack, Callback<Acked> done) {
  if (keyed()) {
    ScriptCall call = Call("keyed_ack");
    for (const EntryId id : ack.ids) call.Item(id.ToString());
    const auto decode = [](const Fields& fields, const Reporter&) {
      return Acked{WaitingIn(fields)};
    };
    return Run(call, decode, std::move(done));
  }
  std::vector<std::string> texts;
  texts.reserve(ack.ids.size());
  for (const EntryId id : ack.ids) texts.push_back(id.ToString());
  std::vector<std::string_view> words{"XACK", keys_.stream(), settings_.group};
  words.insert(words.end(), texts.begin(), texts.end());
  Send({keys_.stream(), words}, [done = std::move(done)](const Status& status) {
    status.ok() ? done(Acked{}) : done(status.error());
  });
}

void GroupStore::Send(Request request, Callback<Ok> done) {
  request.repeatable = true;
  backend_.router.control().Send(
      std::move(request),
      [done = std::move(done)](const Result<Reply>& reply) { done(StatusOf(reply)); });
}

}  // namespace redisstream
