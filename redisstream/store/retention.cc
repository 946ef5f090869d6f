#include "redisstream/store/retention.h"

#include "redisstream/store/crowd.h"
#include "redisstream/store/keys.h"
#include "redisstream/store/lags.h"
#include "redisstream/store/script_call.h"

namespace redisstream {

void ReportTrim(const Reporter& report, const Fields& step) {
  report({.kind = EventKind::kExpired,
          .detail = "removed by retention",
          .count = step.Number("expired")});
  for (Reply& item : step.List("losses")) {
    const Fields loss(item);
    report.About(report.scope().topic, loss.Text("group"))(
        {EventKind::kTrimmed, "trimmed from the stream before this group read them, after this ID",
         loss.Id("cursor"), loss.Number("count")});
  }
}

std::vector<std::string> LimitsToAnnounce(const UpkeepSettings& settings) {
  std::vector<std::string> limits;
  const auto add = [&](const char* name, std::int64_t value) {
    limits.push_back(name + (':' + std::to_string(value)));
  };
  if (settings.dead_letter_ttl) add("deadLetterTTL", settings.dead_letter_ttl->count());
  if (settings.stream_ttl) add("streamTTL", settings.stream_ttl->count());
  if (settings.max_len) add("maxLenApprox", *settings.max_len);
  if (settings.trim_acked) add("trimAcked", *settings.trim_acked ? 1 : 0);
  return limits;
}

void Announce(Backend& backend, const std::string& topic, const std::vector<std::string>& limits,
              const std::set<std::string>& only_reads_in, Millis valid_for,
              Callback<Announced> done) {
  const auto parse = [](Reply& reply) {
    Announced announced{{}, Fields(reply).Flag("empty"), Fields(reply).NumberIfAny("trim_due")};
    for (const Reply& limit : Fields(reply).List("differing"))
      announced.differing.push_back(limit.text);
    return announced;
  };
  ScriptCall call("announce", TopicKeys(topic).ForTopic());
  for (const std::string& limit : limits) call.Item(limit);
  for (const std::string& group : only_reads_in) call.Item(group);
  call.With("limits", limits.size())
      .With("valid_for", valid_for)
      .InAnyOrder()
      .Run(backend.router.control(), parse, std::move(done));
}

void RunJanitor(Backend& backend, const std::string& topic, const std::string& token, Millis lease,
                const TrimTerms& terms, const std::string& audited, Callback<JanitorStep> done) {
  struct First {
    JanitorStep step;
    std::int64_t now = 0;
    std::string needs{};  // Empty unless the topic is crowded.
  };
  const auto parse = [report = backend.report.About(topic)](Reply& reply) {
    const Fields turn(reply);
    if (!turn.Flag("held")) return First{};
    JanitorStep step{
        .held = true, .trim_due = turn.NumberIfAny("trim_due"), .audited = turn.Text("contents")};
    if (const auto trim = turn.RecordIfAny("trim")) {
      ReportTrim(report, *trim);
      step.more = trim->Flag("more");
      step.blocker = trim->Text("blocker");
    }
    return First{step, turn.Number("now"), turn.Text("needs")};
  };
  auto go_on = [&backend, topic, terms, audited, done = std::move(done)](Result<First> first) {
    if (!first.ok()) return done(first.error());
    JanitorStep& step = first->step;
    const bool due = step.trim_due && *step.trim_due <= first->now;
    if (first->needs.empty() || (!due && step.audited == audited)) return done(step);
    VisitCrowd(backend, topic, first->now, CrowdTrim{terms, first->needs},
               [step, done](const Result<CrowdFindings>& found) mutable {
                 if (!found.ok()) return done(found.error());
                 step.more = found->more_to_trim;
                 step.blocker = found->blocker;
                 if (found->more_to_trim || found->more_to_audit) step.audited.clear();
                 done(step);
               });
  };
  ScriptCall("janitor", TopicKeys(topic).ForTopic())
      .With("token", token)
      .With("lease", lease)
      .With("grace", terms.grace)
      .With("continued", terms.continued)
      .Run<First>(backend.router.control(), parse, std::move(go_on));
}

void ResignAsJanitor(Backend& backend, const std::string& topic, const std::string& token,
                     Callback<Ok> done) {
  ScriptCall("resign", {TopicKeys(topic).State()})
      .With("role", "janitor")
      .With("token", token)
      .Run(backend.router.control(), std::move(done));
}

void Survey(Backend& backend, const std::string& topic, std::optional<TrimTerms> trim,
            Callback<TopicFigures> done) {
  struct First {
    TopicFigures figures;
    bool crowded;
    std::string needs;  // Empty unless the topic is crowded, and ours to trim.
  };
  const auto parse = [report = backend.report.About(topic)](Reply& reply) {
    const Fields survey(reply);
    if (const auto step = survey.RecordIfAny("trim")) ReportTrim(report, *step);
    return First{ToTopicFigures(survey), survey.Flag("crowded"), survey.Text("needs")};
  };
  auto go_on = [&backend, topic, trim, done = std::move(done)](Result<First> first) {
    if (!first.ok()) return done(first.error());
    if (!first->crowded) return CountLags(backend, topic, std::move(first->figures), done);
    std::optional<CrowdTrim> crowd_trim;
    if (trim && !first->needs.empty()) crowd_trim = CrowdTrim{*trim, first->needs};
    VisitCrowd(
        backend, topic, first->figures.now, std::move(crowd_trim),
        [&backend, topic, figures = first->figures, done](Result<CrowdFindings> found) mutable {
          if (!found.ok()) return done(found.error());
          figures.groups = std::move(found->groups);
          figures.more_to_trim = found->more_to_trim;
          CountLags(backend, topic, std::move(figures), done);
        });
  };
  ScriptCall call("survey", TopicKeys(topic).ForSchedule());
  if (trim) call.With("trim", true).With("grace", trim->grace).With("continued", trim->continued);
  call.Run<First>(backend.router.control(), parse, std::move(go_on));
}

void ExpireGroup(Backend& backend, const std::string& topic, const std::string& group, Millis grace,
                 Callback<Ok> done) {
  const auto parse = [report = backend.report.About(topic, group)](Reply& reply) {
    const auto destroyed = Fields(reply).RecordIfAny("destroyed");
    if (!destroyed) return Ok{};
    report({EventKind::kStale, "pending in a live group that is being destroyed",
            destroyed->IdIfAny("oldest_pending").value_or(EntryId{}),
            destroyed->Number("pending")});
    report.Note("destroyed this live group, which has had no member for its inactiveThreshold");
    return Ok{};
  };
  ScriptCall("expire", TopicKeys(topic).ForGroup(group))
      .With("group", group)
      .With("grace", grace)
      .Run(backend.router.control(), parse, std::move(done));
}

void ForgetTopic(Backend& backend, const std::string& topic, Callback<bool> done) {
  const auto parse = [](Reply& reply) { return Fields(reply).Flag("forgotten"); };
  ScriptCall("forget", TopicKeys(topic).ForSchedule())
      .Run(backend.router.control(), parse, std::move(done));
}

}  // namespace redisstream
