#include "component/cli/context.h"

#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/store/admin_streams.h"
#include "redisstream/store/probe.h"
#include "redisstream/store/retention.h"

namespace redisstream::cli {
namespace {

Manifest ReadAndWarn(const Arguments& arguments, Output& output) {
  Warnings warnings;
  Manifest manifest = ReadManifest(arguments, warnings);
  for (const std::string& warning : warnings) output.Warn(warning);
  return manifest;
}

}  // namespace

Context::Context(const Arguments& given, Output& said)
    : Context(given, ReadAndWarn(given, said), said) {}

Context::Context(const Arguments& given, Manifest manifest, Output& said)
    : arguments(given),
      output(said),
      manifest_(std::move(manifest)),
      resolved_(Resolve(manifest_, arguments, output)) {
  auto settings = ParseSettings(resolved_.metadata, setting_warnings_);
  if (!settings.ok()) {
    for (const std::string& warning : setting_warnings_) output.Warn(warning);
  }
  settings_ = Must(std::move(settings));
  if (!resolved_.open_group.empty()) settings_.group = resolved_.open_group;
  if (Trim(Lookup(resolved_.metadata, "redisHost")).empty() &&
      !resolved_.secret_keys.contains("redishost")) {
    output.Warn("redisHost is not set, so it is " + settings_.hosts.front().address.ToString());
  }
}

Settings Context::GroupSettings() const {
  Must(CheckTopicName(arguments.topic));
  std::optional<Settings> chosen;
  for (const Manifest::Subscription& subscription : manifest_.subscriptions) {
    if (subscription.topic != arguments.topic) continue;
    Warnings shown_by_check;
    Settings own = Must(OverrideSettings(settings_, subscription.metadata, shown_by_check));
    if (!arguments.group.empty() && own.group != arguments.group) continue;
    if (chosen && chosen->group != own.group) {
      throw Failure("the Subscriptions to this topic use several groups; pass --group");
    }
    chosen = std::move(own);
  }
  Settings settings = chosen.value_or(settings_);
  if (settings.group == resolved_.open_group) {
    throw Failure("the group is " + Quoted(settings.group) +
                  "; name it with --group, or fill it in with --app-id or --pod-name");
  }
  return settings;
}

std::int64_t Context::Limit(std::int64_t unless_given) const {
  if (arguments.limit.empty()) return unless_given;
  const std::int64_t limit = ParseInteger(arguments.limit).value_or(0);
  if (limit < 1) throw Failure("--limit takes a number from 1");
  return limit;
}

Backend& Context::backend() {
  if (!backend_) {
    const Reporter report(*this, {manifest_.name});
    router_ = Must(Router::Create(loop_, settings_, report, std::make_shared<Networks>()));
    backend_.emplace(Backend{loop_, *router_, report});
  }
  return *backend_;
}

void Context::Probe() {
  Await<Ok>([&](auto done) {
    redisstream::Probe(backend(), Clock::now() + settings_.dial_timeout, done);
  });
}

Result<TopicFigures> Context::Survey(const std::string& topic) {
  return Try<TopicFigures>([&](auto done) { redisstream::Survey(backend(), topic, {}, done); });
}

TopicFigures Context::RequireTopic() {
  const std::string& topic = arguments.topic;
  Must(CheckTopicName(topic));
  TopicFigures figures = Must(Survey(topic), Quoted(topic) + ": ");
  if (!figures.length && figures.scheduled == 0)
    throw Failure("there is no stream " + Quoted(topic));
  return figures;
}

void Context::RequireGroup(const std::string& group) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> others;
  for (const GroupFigures& found : RequireTopic().groups) {
    if (!found.exists) continue;
    if (found.name == group) return;
    others.push_back(Quoted(found.name));
  }
  if (others.size() > kMostNamed) {
    others.resize(kMostNamed);
    others.emplace_back("and more");
  }
  throw Failure("there is no group " + Quoted(group) + " on " + Quoted(arguments.topic) +
                (others.empty() ? "" : "; --group can name " + Join(others, ", ")));
}

std::set<std::string> Context::Streams() {
  std::vector<std::string> shards{""};
  if (settings_.cluster) {
    shards = Await<std::vector<std::string>>([&](auto done) { KeysOfShards(backend(), done); });
  }
  std::set<std::string> streams;
  for (const std::string& shard : shards) {
    StreamsPage page{{}, "0"};
    do {
      page =
          Await<StreamsPage>([&](auto done) { ScanStreams(backend(), shard, page.cursor, done); });
      streams.insert(page.names.begin(), page.names.end());
    } while (page.cursor != "0");
  }
  return streams;
}

void Context::PassOver(const std::string& stream, const Error& error) {
  if (IsOutage(error)) throw Failure(error.message);
  output.Warn(Quoted(stream) + " is left out: " + error.message);
}

void Context::On(const Scope& /*scope*/, const Event& event) {
  if (event.kind == EventKind::kWarning) output.Warn(std::string(event.detail));
}

}  // namespace redisstream::cli
