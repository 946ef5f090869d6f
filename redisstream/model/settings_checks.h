// Rules that span more than one setting.
#pragma once

#include "redisstream/model/settings.h"

namespace redisstream {

// Every key of ours in Redis, and every consumer name, starts with this.
inline constexpr std::string_view kOwnPrefix = "dapr-rs:";

// Whether a consumerID seems to be made of {podName} or {uuid}.
bool LooksPerPod(std::string_view group);

Status CheckTopicName(std::string_view topic);

// Whether the policy is unset for a group that replicas seem to share, as a work queue's would.
bool MayBeLiveByAccident(const DeliverySettings& settings);

// `given` is the metadata that was just applied to `settings`.
Status CheckDelivery(const Metadata& given, const Settings& settings, Warnings& warnings);

// Folds redisPort and the parts of any URL into the other fields, and checks the whole.
Status ResolveConnection(ConnectionSettings& settings, Warnings& warnings);

Status CheckInstance(const Settings& settings, Warnings& warnings);

}  // namespace redisstream
