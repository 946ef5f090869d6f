#include "component/cli/advice.h"

#include <algorithm>

#include "component/cli/resources.h"
#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"
#include "redisstream/store/admin_streams.h"
#include "redisstream/store/server_memory.h"

namespace redisstream::cli {
namespace {

// The wildcards of Redis's channels, RabbitMQ, MQTT and NATS.
bool LooksLikePattern(std::string topic) {
  std::ranges::replace(topic, '/', '.');
  const auto wild = [](const std::string& part) {
    return part == "#" || part == "+" || part == ">";
  };
  return Contains(topic, "*") || std::ranges::any_of(Split(topic, "."), wild);
}

void AdviseOnNode(const ServerMemory& memory, Output& output) {
  constexpr std::int64_t kNearlyFullPercent = 90;
  const std::string cure =
      "; raise its maxmemory, or bound the streams with trimAcked, streamTTL or maxLenApprox";
  const std::int64_t percent = memory.limit > 0 ? memory.used * 100 / memory.limit : 0;
  if (memory.refuses_writes) {
    output.Warn("Redis is full, so every publish fails" + cure);
  } else if (percent >= kNearlyFullPercent) {
    output.Warn("Redis is nearly full, at " + std::to_string(percent) + "% of its memory" + cure);
  }
  if (memory.eviction_policy.starts_with("allkeys")) {
    output.Warn("Redis's maxmemory-policy is " + memory.eviction_policy +
                ", so when it is full it deletes whole topics, with their groups and unread "
                "messages; set it to noeviction");
  }
}

}  // namespace

void AdviseOnSubscription(const Manifest::Subscription& subscription, const Settings& settings,
                          Warnings& warnings) {
  if (LooksLikePattern(subscription.topic)) {
    warnings.emplace_back(
        "there are no wildcards, so it gets only what is published to exactly this name; "
        "subscribe to each topic, or use one topic with tags");
  }
  if (!subscription.dead_letter_topic.empty()) {
    warnings.emplace_back(
        "with a deadLetterTopic, daprd moves a message there at its first failure, so backOff and "
        "maxDeliver never apply; use deadLetterStream");
  }
  if (subscription.batch_size > settings.concurrency) {
    warnings.push_back("a batch of " + std::to_string(subscription.batch_size) +
                       " (bulkSubscribe.maxMessagesCount) never fills, as concurrency is " +
                       std::to_string(settings.concurrency) + "; raise concurrency to match");
  }
}

// One file with a Component alone says nothing about the application's other resources.
void AdviseOnTimeout(Context& context) {
  if (context.manifest().has_inbound_timeout) return;
  if (context.manifest().subscriptions.empty() && !NamesWholeSet(context.arguments)) {
    return context.output.Note(
        "Not checked: Subscriptions and the inbound timeout. Pass the folder that holds them.");
  }
  context.output.Warn(
      "no Resiliency here gives this Component an inbound timeout, so daprd waits for a hung "
      "handler for ever, which can stop its subscription");
}

void AdviseOnMemory(Context& context) {
  std::vector<std::string> keys{std::string(kOwnPrefix) + "{probe0}:stream"};
  if (context.settings().cluster) {
    const auto shards = context.Try<std::vector<std::string>>(
        [&](auto done) { KeysOfShards(context.backend(), done); });
    if (shards.ok() && !shards->empty()) keys = *shards;
  }
  std::string unknown;
  for (const std::string& key : keys) {
    const auto memory = context.Try<ServerMemory>(
        [&](auto done) { ReadServerMemory(context.backend(), key, done); });
    if (memory.ok()) AdviseOnNode(*memory, context.output);
    if (!memory.ok() || memory->eviction_policy.empty()) {
      unknown = memory.ok() ? "the server will not tell it" : memory.error().message;
    }
  }
  if (unknown.empty()) return;
  context.output.Note("Not checked: Redis's maxmemory-policy (" + unknown +
                      "). Make sure that it is noeviction: an allkeys policy deletes topics.");
}

}  // namespace redisstream::cli
