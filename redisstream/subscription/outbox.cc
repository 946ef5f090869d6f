#include "redisstream/subscription/outbox.h"

#include <cctype>

#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr std::string_view kOutboxSuffix = "outbox";

// The start of the CloudEvent ID that daprd gives each event of an outbox.
constexpr std::string_view kOutboxEventId = R"("id":"outbox-)";

// For an app whose pods each have a consumerID of their own.
constexpr std::string_view kSharedOutboxGroup = "outbox";

// A timeout is final here. daprd sleeps for a second before each event, and then allows ten for its
// transaction to be committed.
constexpr Millis kShortestOutboxTimeout = 15s;

}  // namespace

// A limit on age or length could trim events that are not forwarded yet. A user who set one wants
// the stream bounded, so what has been forwarded is trimmed instead. Stating "off", unlike leaving
// a limit unset, also overrules any other instance that still asks for it.
Outbox::Outbox(const Settings& settings, std::string app_id, Reporter report)
    : settings_(settings), app_id_(std::move(app_id)), report_(std::move(report)) {
  limits_ = static_cast<const UpkeepSettings&>(settings);
  if (limits_.stream_ttl.value_or(kOff) == kOff && limits_.max_len.value_or(0) == 0) return;
  limits_.stream_ttl = kOff;
  limits_.max_len = 0;
  limits_.trim_acked = true;
}

// daprd joins the parts with nothing between them, where people write "mail-outbox" or
// "mailOutbox".
bool Outbox::HasOutboxName(std::string_view topic) const {
  if (!topic.ends_with(kOutboxSuffix)) return false;
  topic.remove_suffix(kOutboxSuffix.size());
  if (topic.empty() || std::ispunct(static_cast<unsigned char>(topic.back())) != 0) return false;
  // The namespace comes before the app ID and the user's topic after it, and neither is empty.
  if (topic.size() < 3) return false;
  return Contains(topic.substr(1, topic.size() - 2), app_id_);
}

std::optional<Metadata> Outbox::OnSubscribe(const std::string& topic, const Metadata& given) {
  if (!given.empty() || !HasOutboxName(topic)) return std::nullopt;
  topics_.insert(topic);
  // `all` rather than `new`, since transactions can come before the first subscription.
  Metadata metadata{{"deliverPolicy", "all"}, {"tags", "*"}};

  // Each event must be forwarded by one pod, and by another if that one is gone. A consumerID that
  // is part of the topic's name is the app ID, however it looks.
  const bool per_pod = LooksPerPod(settings_.group) && !Contains(topic, settings_.group);
  const std::string group = per_pod ? std::string(kSharedOutboxGroup) : settings_.group;
  metadata["consumerID"] = group;

  if (settings_.processing_timeout != kOff && settings_.processing_timeout < kShortestOutboxTimeout)
    metadata["processingTimeout"] = std::to_string(kShortestOutboxTimeout.count());

  report_.About(topic, group)
      .Note(
          "this is taken for Dapr's outbox, so it is durable and unfiltered; if it is a topic of "
          "your own, give its subscription any metadata");
  return metadata;
}

void Outbox::OnPublish(const std::string& topic, const Message& message) {
  if (HasOutboxName(topic) && Contains(message.data, kOutboxEventId)) topics_.insert(topic);
}

std::string Outbox::OriginOn(const std::string& topic) const {
  return settings_.no_local && !topics_.contains(topic) ? settings_.group : "";
}

const UpkeepSettings& Outbox::LimitsOn(const std::string& topic) const {
  if (topics_.contains(topic)) return limits_;
  return settings_;
}

}  // namespace redisstream
