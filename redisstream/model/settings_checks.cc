#include "redisstream/model/settings_checks.h"

#include <algorithm>

#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream {

// Deployments end pod names with 5 random characters, StatefulSets with a number, and a UUID ends
// with 12 hex digits.
bool LooksPerPod(std::string_view group) {
  const std::size_t dash = group.rfind('-');
  if (dash == std::string_view::npos || dash + 1 == group.size()) return false;
  const std::string_view last = group.substr(dash + 1);
  const auto only = [&](std::string_view alphabet) {
    return last.find_first_not_of(alphabet) == std::string_view::npos;
  };
  return only("0123456789") || (last.size() == 5 && only("bcdfghjklmnpqrstvwxz2456789")) ||
         (last.size() == 12 && only("0123456789abcdef"));
}

namespace {

Status ResolveHosts(ConnectionSettings& settings) {
  const std::string port = std::to_string(settings.port == 0 ? 6379 : settings.port);
  for (RedisUrl& url : settings.hosts) {
    if (url.address.port.empty()) url.address.port = port;
    if (settings.port != 0 && url.address.port != port) {
      return Invalid("redisPort: " + port + " differs from the port in redisHost, " +
                     url.address.ToString() + "; keep one of them");
    }
    settings.tls = settings.tls || url.tls;
    if (settings.username.empty()) settings.username = url.username;
    if (settings.password.empty()) settings.password = url.password;
    if (settings.database == 0) settings.database = url.database;
  }
  return Ok{};
}

Status CheckLogin(const ConnectionSettings& settings, Warnings& warnings) {
  const bool has_password = !settings.password.empty() || !settings.password_file.empty();
  if (!settings.password.empty() && !settings.password_file.empty()) {
    return Invalid("redisPassword and redisPasswordFile are both set; keep one of them");
  }
  if (settings.use_entra && (has_password || !settings.username.empty())) {
    return Invalid("useEntraID: leave out redisUsername, redisPassword and redisPasswordFile");
  }
  if (settings.use_oidc && (settings.use_entra || has_password)) {
    return Invalid("useOIDC: leave out useEntraID, redisPassword and redisPasswordFile");
  }
  if (!settings.use_oidc && !settings.oidc_token_endpoint.empty()) {
    warnings.emplace_back("oidcTokenEndpoint is ignored without useOIDC: true");
  }
  if (!settings.username.empty() && !has_password && !settings.use_oidc) {
    warnings.emplace_back("redisUsername is ignored, as there is no password");
  }
  return Ok{};
}

void CheckTls(const TlsSettings& settings, Warnings& warnings) {
  if (!settings.tls &&
      !(settings.ca_cert + settings.client_cert + settings.tls_server_name).empty()) {
    warnings.emplace_back("caCert, clientCert and tlsServerName are ignored without enableTLS");
  }
  if (settings.client_cert.empty() != settings.client_key.empty()) {
    warnings.emplace_back("clientCert and clientKey are ignored unless both are set");
  }
  if (settings.tls && settings.skip_tls_verify) {
    warnings.emplace_back("insecureSkipTLSVerify: Redis's certificate is not checked");
  }
}

}  // namespace

bool MayBeLiveByAccident(const DeliverySettings& settings) {
  return !settings.policy && !LooksPerPod(settings.group);
}

Status CheckTopicName(std::string_view topic) {
  if (topic.empty()) return Invalid("the topic name is empty");
  if (topic.starts_with(kOwnPrefix)) {
    return Invalid("topic names that start with " + std::string(kOwnPrefix) + " are reserved");
  }
  return Ok{};
}

Status CheckDelivery(const Metadata& given, const Settings& settings, Warnings& warnings) {
  const auto has = [&](std::string_view key) { return !Trim(Lookup(given, key)).empty(); };
  if (has("maxDeliver") && has("maxReconsumeTimes")) {
    return Invalid("maxDeliver and maxReconsumeTimes are both set; keep one of them");
  }
  if (has("backOff") && has("delayLevel")) {
    return Invalid("backOff and delayLevel are both set; keep one of them");
  }
  for (const char* key : {"deadLetterStream", "activeChangeTopic"}) {
    if (!has(key)) continue;
    const Status name = CheckTopicName(Trim(Lookup(given, key)));
    if (!name.ok()) return Invalid(key + (": " + name.error().message));
  }
  if (has("processingTimeout") && settings.processing_timeout != kOff &&
      settings.processing_timeout < 1s) {
    warnings.push_back("processingTimeout is only " + FormatDuration(settings.processing_timeout) +
                       ": a bare number is milliseconds, and 60s is a minute");
  }
  const bool live = settings.policy.value_or(DeliverPolicy::kLive) == DeliverPolicy::kLive;
  // A subscription that asks for a durable policy is not held to its Component's jump.
  if (settings.max_lag_action == MaxLagAction::kJump && (live || has("maxLagAction"))) {
    if (!live) return Invalid("maxLagAction: jump applies to deliverPolicy live alone");
    if (settings.max_lag == kOff && has("maxLagAction"))
      return Invalid("maxLagAction: jump needs maxLag, which says when to jump");
  }
  if (has("maxLag") && !live) {
    warnings.emplace_back("maxLag is ignored: it applies to deliverPolicy live alone");
  }
  return Ok{};
}

Status ResolveConnection(ConnectionSettings& settings, Warnings& warnings) {
  if (Status hosts = ResolveHosts(settings); !hosts.ok()) return hosts;
  if (settings.sentinel) settings.cluster = false;
  if (settings.sentinel && settings.sentinel_master.empty()) {
    return Invalid("failover: true needs sentinelMasterName");
  }
  if (!settings.sentinel && !settings.sentinel_master.empty()) {
    warnings.emplace_back("sentinelMasterName is ignored without failover: true");
  }
  if (settings.hosts.size() > 1 && !settings.sentinel && !settings.cluster) {
    return Invalid(
        "redisHost lists several hosts; set failover: true for Sentinel, or redisType: cluster");
  }
  if (settings.cluster && settings.database != 0) {
    warnings.emplace_back("redisDB is ignored: a cluster has only database 0");
    settings.database = 0;
  }
  settings.max_retry_interval = std::max(settings.max_retry_interval, settings.min_retry_interval);
  CheckTls(settings, warnings);
  return CheckLogin(settings, warnings);
}

Status CheckInstance(const Settings& settings, Warnings& warnings) {
  if (settings.lease < 100ms) {
    return Invalid("leaseDuration: " + FormatDuration(settings.lease) +
                   " is too short; expected at least 100ms (a bare number is milliseconds)");
  }
  if (settings.stream_ttl.value_or(kOff) != kOff && *settings.stream_ttl < 1s) {
    warnings.push_back("streamTTL is only " + FormatDuration(*settings.stream_ttl) +
                       ": a bare number is milliseconds");
  }
  if (settings.max_message_bytes > DeliverySettings().max_message_bytes) {
    warnings.emplace_back(
        "maxMessageBytes is above 4 MiB: a larger message ends a subscription for good unless "
        "daprd is 1.19 or later and its --max-body-size allows it");
  }
  if (MayBeLiveByAccident(settings)) {
    warnings.push_back("deliverPolicy is unset, so it is live, and consumerID " +
                       Quoted(settings.group) +
                       " does not look per-pod. live skips what is published while nobody is "
                       "subscribed: for a work queue set deliverPolicy to all or new");
  }
  return Ok{};
}

}  // namespace redisstream
