#include "component/cli/actions.h"
#include "component/cli/advice.h"
#include "redisstream/group/policy.h"
#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream::cli {
namespace {

void DescribeSwap(const Settings& settings, const Metadata& metadata, Output& output) {
  Table& table = output.AddTable("swap", {"subject", "change"});
  const auto add = [&](std::string subject, std::string change) {
    table.rows.push_back({std::move(subject), std::move(change)});
  };
  const DeliverPolicy policy = settings.policy.value_or(DeliverPolicy::kLive);
  const bool durable = policy != DeliverPolicy::kLive;
  add("type", "write pubsub.redisstream; the streams and what applications see stay the same");
  if (!durable) {
    add("backlog",
        "a subscription skips what came before it opened, pending entries too; set "
        "deliverPolicy: all to resume as the built-in does");
  } else if (policy == DeliverPolicy::kNew) {
    add("backlog", "existing groups resume, but a new one starts at the tail, not at the start");
  }

  std::string limit = "until it succeeds";
  if (settings.max_deliver > 0)
    limit = "up to " + std::to_string(settings.max_deliver) + " attempts";
  if (!durable) limit += ", within " + FormatDuration(settings.stale_after);
  const std::string letters = DeadLetterStream(settings, "TOPIC", durable);
  add("failures", "a failed message is retried after backOff, " + limit +
                      "; one that is given up " +
                      (letters.empty() ? "is counted and dropped" : "moves to " + letters));
  add("concurrency", std::to_string(settings.concurrency) +
                         " applies to each subscription, not to the whole Component");

  const bool has_ttl = settings.stream_ttl.value_or(kOff) != kOff;
  const bool has_max_len = settings.max_len.value_or(0) > 0;
  if (has_ttl && has_max_len) {
    add("streamTTL", "takes effect; the built-in ignores it beside maxLenApprox");
  }
  if (has_ttl || has_max_len) add("trimming", "also happens while nobody publishes");
  if (!durable && settings.inactive_threshold != kOff) {
    add("idle groups",
        "are destroyed after " + FormatDuration(settings.inactive_threshold) + " without a member");
  }
  const std::string_view interval = Trim(Lookup(metadata, "redeliverInterval"));
  if (!interval.empty() && !ParseInteger(interval)) {
    add("redeliverInterval", "takes effect; the built-in ignores all but bare milliseconds");
  }
  if (settings.processing_timeout == kOff || settings.redeliver_interval == kOff) {
    add("redelivery", "0 no longer turns retries off; maxDeliver: 1 does");
  }
  if (settings.tls && !settings.skip_tls_verify) {
    add("enableTLS", "the certificate is verified, as it is from Dapr 1.18 on; caCert adds a CA");
  }
}

void CheckTypeAndVersion(Context& context) {
  const Manifest& manifest = context.manifest();
  if (const std::string version = Lower(manifest.version);
      !version.empty() && version != "v0" && version != "v1") {
    context.output.Fail("daprd finds no component of version " + Quoted(manifest.version) +
                        "; write v1");
  }
  const std::string served = ServedType(context.arguments);
  if (manifest.type != kBuiltInType && manifest.type != Lower(served)) {
    context.output.Warn("the type is " + Quoted(manifest.type) + ", but the sidecar serves " +
                        Quoted(served) + " unless it has another --name");
  }
}

// Whether Redis lets the user at the topic, and at the stream for its dead letters.
Status CheckStreams(Context& context, const std::string& topic, const Settings& settings) {
  const auto figures = context.Survey(topic);
  if (!figures.ok()) return figures.error();
  bool durable = settings.policy.value_or(DeliverPolicy::kLive) != DeliverPolicy::kLive;
  for (const GroupFigures& group : figures->groups) {
    if (!settings.policy && group.name == settings.group) durable = group.durable();
  }
  const std::string letters = DeadLetterStream(settings, topic, durable);
  if (letters.empty()) return Ok{};
  const std::string stream = "the dead-letter stream " + Quoted(letters);
  if (settings.dead_letter_stream.empty() && settings.group == context.resolved().open_group) {
    context.output.Warn("not checked: " + stream + "; pass --app-id or --pod-name");
    return Ok{};
  }
  const auto surveyed = context.Survey(letters);
  if (!surveyed.ok()) return Invalid(stream + ": " + surveyed.error().message);
  return Ok{};
}

void CheckSubscription(Context& context, const Manifest::Subscription& subscription) {
  const std::string where = "the Subscription to " + Quoted(subscription.topic) + ": ";
  Warnings warnings;
  const auto settings = OverrideSettings(context.settings(), subscription.metadata, warnings);
  Status status = StatusOf(settings);
  if (status.ok()) AdviseOnSubscription(subscription, *settings, warnings);
  if (status.ok()) status = CheckTopicName(subscription.topic);
  if (status.ok() && !context.arguments.offline) {
    status = CheckStreams(context, subscription.topic, *settings);
  }
  for (const std::string& warning : warnings) context.output.Warn(where + warning);
  if (!status.ok()) context.output.Fail(where + status.error().message);
}

void CheckComponent(Context& context) {
  Output& output = context.output;
  Table& table = output.AddTable("settings", {"setting", "value"});
  for (const auto& [key, value] : DescribeSettings(context.settings())) {
    const bool secret = context.resolved().secret_keys.contains(Lower(key));
    table.rows.push_back({key, secret ? "(secret)" : value});
  }
  for (const std::string& warning : context.setting_warnings()) output.Warn(warning);
  CheckTypeAndVersion(context);
  if (context.manifest().type == kBuiltInType) {
    DescribeSwap(context.settings(), context.resolved().metadata, output);
  }
  AdviseOnTimeout(context);

  context.backend();
  if (!context.arguments.offline) {
    context.Probe();
    AdviseOnMemory(context);
  }
  for (const auto& subscription : context.manifest().subscriptions) {
    CheckSubscription(context, subscription);
  }
  if (output.ExitStatus() != 0) return;
  output.Note("Component " + Quoted(context.manifest().name) + " is valid" +
              (context.arguments.offline ? ". Redis was not asked."
                                         : ", and Redis allows every command that it needs."));
}

// A fault ends the check of this Component alone.
void CheckManifest(const Arguments& arguments, const Manifest& manifest, Output& output) {
  try {
    Context context(arguments, manifest, output);
    CheckComponent(context);
  } catch (const Failure& failure) {
    output.Fail(failure.what());
  }
}

}  // namespace

void Check(const Arguments& arguments, Output& output) {
  Warnings warnings;
  const std::vector<Manifest> manifests = ReadManifests(arguments, warnings);
  for (const std::string& warning : warnings) output.Warn(warning);
  if (manifests.size() == 1) return CheckManifest(arguments, manifests.front(), output);
  for (const Manifest& manifest : manifests) {
    Output found;
    CheckManifest(arguments, manifest, found);
    output.AddComponent(manifest.name, found);
  }
}

}  // namespace redisstream::cli
