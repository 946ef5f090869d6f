#include "redisstream/store/retention.h"

#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {
namespace {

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

}  // namespace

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
    Announced announced{{}, Fields(reply).Flag("empty")};
    for (const Reply& limit : Fields(reply).List("differing"))
      announced.differing.push_back(limit.text);
    return announced;
  };
  ScriptCall call("announce", TopicKeys(topic).ForTopic());
  for (const std::string& limit : limits) call.Item(limit);
  for (const std::string& group : only_reads_in) call.Item(group);
  call.With("limits", limits.size())
      .With("valid_for", valid_for)
      .Run(backend.router.control(), parse, std::move(done));
}

void RunJanitor(Backend& backend, const std::string& topic, const std::string& token, Millis lease,
                const TrimTerms& terms, Callback<JanitorStep> done) {
  const auto parse = [report = backend.report.About(topic)](Reply& reply) {
    const auto step = Fields(reply).RecordIfAny("trim");
    if (!step) return JanitorStep{.held = false, .more = false, .blocker = {}};
    ReportTrim(report, *step);
    return JanitorStep{.held = true, .more = step->Flag("more"), .blocker = step->Text("blocker")};
  };
  ScriptCall("janitor", TopicKeys(topic).ForTopic())
      .With("token", token)
      .With("lease", lease)
      .With("grace", terms.grace)
      .With("continued", terms.continued)
      .Run(backend.router.control(), parse, std::move(done));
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
  const auto parse = [report = backend.report.About(topic)](Reply& reply) {
    const Fields survey(reply);
    if (const auto step = survey.RecordIfAny("trim")) ReportTrim(report, *step);
    return ToTopicFigures(survey);
  };
  ScriptCall call("survey", TopicKeys(topic).ForSchedule());
  if (trim) call.With("trim", true).With("grace", trim->grace).With("continued", trim->continued);
  call.Run(backend.router.control(), parse, std::move(done));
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
