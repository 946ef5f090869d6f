// Every key that a manifest may hold, declared once.
#include <array>

#include "redisstream/model/setting.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

using S = Settings;

// RocketMQ's delay levels 1 to 18.
constexpr std::array<Millis, 18> kDelayLevels{1s,   5s,    10s,   30s,   1min, 2min,
                                              3min, 4min,  5min,  6min,  7min, 8min,
                                              9min, 10min, 20min, 30min, 1h,   2h};

Status ParseHosts(std::string_view text, Settings& settings, Warnings& warnings) {
  settings.hosts.clear();
  for (const std::string& piece : Split(text, ",")) {
    auto url = RedisUrl::Parse(piece);
    if (!url.ok()) return url.error();
    if (url->address.IsPlaceholder())
      warnings.emplace_back("holds a template that is not filled in");
    settings.hosts.push_back(std::move(*url));
  }
  if (settings.hosts.empty()) return Invalid("host or host:port");
  return Ok{};
}

std::string ShowHosts(const Settings& settings) {
  std::vector<std::string> hosts;
  for (const RedisUrl& url : settings.hosts) hosts.push_back(url.address.ToString());
  return Join(hosts, ",");
}

Status ParseDatabase(std::string_view text, Settings& settings, Warnings& /*warnings*/) {
  settings.database = ParseInteger(text).value_or(-1);
  if (settings.database < 0) return Invalid("a database number, from 0");
  return Ok{};
}

Status ParseRedisType(std::string_view text, Settings& settings, Warnings& warnings) {
  settings.cluster = EqualsIgnoringCase(text, "cluster");
  if (!settings.cluster && !EqualsIgnoringCase(text, "node")) {
    warnings.push_back(Quoted(text) +
                       " is neither node nor cluster; using node, as the built-in does");
  }
  return Ok{};
}

Status ParsePolicy(std::string_view text, Settings& settings, Warnings& /*warnings*/) {
  for (const auto policy : {DeliverPolicy::kLive, DeliverPolicy::kNew, DeliverPolicy::kAll}) {
    if (!EqualsIgnoringCase(text, Name(policy))) continue;
    settings.policy = policy;
    return Ok{};
  }
  return Invalid("live, new or all");
}

Status ParseSubscribeType(std::string_view text, Settings& settings, Warnings& /*warnings*/) {
  for (const auto type :
       {SubscribeType::kShared, SubscribeType::kFailover, SubscribeType::kKeyShared}) {
    if (!EqualsIgnoringCase(text, Name(type))) continue;
    settings.subscribe_type = type;
    return Ok{};
  }
  return Invalid("shared, failover or key_shared");
}

Status ParseMaxLagAction(std::string_view text, Settings& settings, Warnings& /*warnings*/) {
  for (const auto action : {MaxLagAction::kDrop, MaxLagAction::kJump}) {
    if (!EqualsIgnoringCase(text, Name(action))) continue;
    settings.max_lag_action = action;
    return Ok{};
  }
  return Invalid("drop or jump");
}

Status ParseBackOff(std::string_view text, Settings& settings, Warnings& /*warnings*/) {
  const Error bad = Invalid("durations separated by commas, such as 50ms,1s,30s");
  settings.back_off.clear();
  for (const std::string& piece : Split(text, ",")) {
    const auto wait = ParseDuration(piece);
    if (!wait) return bad;
    settings.back_off.push_back(std::max(*wait, 0ms));
  }
  if (settings.back_off.empty()) return bad;
  return Ok{};
}

std::string ShowBackOff(const Settings& settings) {
  std::vector<std::string> waits;
  for (const Millis wait : settings.back_off) waits.push_back(FormatDuration(wait));
  return Join(waits, ",");
}

Status ParseReconsumeTimes(std::string_view text, Settings& settings, Warnings& /*warnings*/) {
  const auto times = ParseInteger(text);
  if (!times || *times >= INT32_MAX) return Invalid("a whole number");
  settings.max_deliver = *times == -1 ? 17 : std::max<std::int64_t>(*times, 0) + 1;
  return Ok{};
}

Status ParseDelayLevel(std::string_view text, Settings& settings, Warnings& /*warnings*/) {
  const auto level = ParseInteger(text);
  if (!level) return Invalid("a whole number; 1 to 18 fixes the wait");
  if (*level < 0) {
    settings.max_deliver = 1;
  } else if (*level == 0 || *level > std::ssize(kDelayLevels)) {
    settings.back_off.assign(kDelayLevels.begin() + 2, kDelayLevels.end());
  } else {
    settings.back_off = {kDelayLevels.at(static_cast<std::size_t>(*level - 1))};
  }
  return Ok{};
}

Status ParseTags(std::string_view text, Settings& settings, Warnings& /*warnings*/) {
  settings.tags = TagFilter(text);
  if (text != "*" && settings.tags.MatchesAll()) return Invalid("* or tags such as a || b");
  return Ok{};
}

std::vector<Setting> ConnectionRows() {
  return {
      {"redisHost", ParseHosts, ShowHosts},
      {"redisPort", Count("", &S::port, Zero::kTurnsOff, 65535).parse},
      Text("redisUsername", &S::username),
      Text("redisPassword", &S::password).Secret(),
      Text("redisPasswordFile", &S::password_file),
      {"redisDB", ParseDatabase, [](const S& s) { return std::to_string(s.database); }},
      {"redisType", ParseRedisType, [](const S& s) { return s.cluster ? "cluster" : "node"; }},
      Flag("failover", &S::sentinel),
      Text("sentinelMasterName", &S::sentinel_master),
      Text("sentinelUsername", &S::sentinel_username),
      Text("sentinelPassword", &S::sentinel_password).Secret(),
      Duration("dialTimeout", &S::dial_timeout, Zero::kMeansDefault),
      Duration("readTimeout", &S::read_timeout, Zero::kMeansDefault),
      Duration("writeTimeout", &S::write_timeout, Zero::kMeansDefault),
      Duration("redisMinRetryInterval", &S::min_retry_interval, Zero::kMeansDefault),
      Duration("redisMaxRetryInterval", &S::max_retry_interval, Zero::kMeansDefault),
      Count("maxReaders", &S::max_readers, Zero::kTurnsOff, 10'000),
      Flag("enableTLS", &S::tls),
      Flag("insecureSkipTLSVerify", &S::skip_tls_verify),
      Text("caCert", &S::ca_cert).Secret(),
      Text("tlsServerName", &S::tls_server_name),
      Text("clientCert", &S::client_cert).Secret(),
      Text("clientKey", &S::client_key).Secret(),
      Flag("useEntraID", &S::use_entra).Also({"useAzureAD"}),
      Text("azureTenantId", &S::azure_tenant_id).Also({"spnTenantId", "tenantId"}),
      Text("azureClientId", &S::azure_client_id).Also({"spnClientId", "clientId"}),
      Text("azureClientSecret", &S::azure_client_secret)
          .Secret()
          .Also({"spnClientSecret", "clientSecret"}),
      Text("azureCertificate", &S::azure_certificate).Secret().Also({"spnCertificate"}),
      Text("azureCertificateFile", &S::azure_certificate_file).Also({"spnCertificateFile"}),
      Text("azureCertificatePassword", &S::azure_certificate_password)
          .Secret()
          .Also({"spnCertificatePassword"}),
      Text("azureEnvironment", &S::azure_environment).Also({"azureCloud"}),
      Text("azureAuthMethods", &S::azure_auth_methods)
          .Also({"azureADAuthMethods", "entraIDAuthMethods", "microsoftEntraIDAuthMethods"}),
      Flag("useOIDC", &S::use_oidc),
      Text("oidcTokenEndpoint", &S::oidc_token_endpoint),
      Text("oidcClientID", &S::oidc_client_id),
      Text("oidcClientAssertionCert", &S::oidc_assertion_cert).Secret(),
      Text("oidcClientAssertionKey", &S::oidc_assertion_key).Secret(),
      Text("oidcKid", &S::oidc_kid),
      Text("oidcScopes", &S::oidc_scopes),
      Text("oidcAudience", &S::oidc_audience),
      Text("oidcResource", &S::oidc_resource),
      Text("oidcCACert", &S::oidc_ca_cert).Secret(),
  };
}

std::vector<Setting> SubscriptionRows() {
  constexpr std::int64_t kMostEntries = 1'000'000;
  std::vector<Setting> rows{
      {"deliverPolicy", ParsePolicy,
       [](const S& s) { return s.policy ? std::string(Name(*s.policy)) : "live (unset)"; }},
      Text("consumerID", &S::group),
      Duration("staleAfter", &S::stale_after, Zero::kMeansDefault),
      Duration("maxLag", &S::max_lag, Zero::kTurnsOff),
      {"maxLagAction", ParseMaxLagAction,
       [](const S& s) { return std::string(Name(s.max_lag_action)); }},
      Flag("annotate", &S::annotate),
      Count("concurrency", &S::concurrency, Zero::kMeansDefault, kMostEntries),
      Count("queueDepth", &S::queue_depth, Zero::kMeansDefault, kMostEntries),
      Duration("processingTimeout", &S::processing_timeout, Zero::kTurnsOff),
      {"backOff", ParseBackOff, ShowBackOff},
      Count("maxDeliver", &S::max_deliver, Zero::kTurnsOff, INT32_MAX),
      {"maxReconsumeTimes", ParseReconsumeTimes},
      {"delayLevel", ParseDelayLevel},
      Text("deadLetterStream", &S::dead_letter_stream),
      {"subscribeType", ParseSubscribeType,
       [](const S& s) { return std::string(Name(s.subscribe_type)); }},
      Text("activeChangeTopic", &S::active_change_topic),
      {"tags", ParseTags, [](const S& s) { return s.tags.ToString(); }},
  };
  for (Setting& row : rows) row = std::move(row).PerSubscription();
  return rows;
}

std::vector<Setting> InstanceRows() {
  return {
      Duration("redeliverInterval", &S::redeliver_interval, Zero::kTurnsOff),
      Flag("noLocal", &S::no_local),
      Flag("bulkSubscribeImmediate", &S::bulk_subscribe_immediate),
      Duration("duplicateWindow", &S::duplicate_window, Zero::kTurnsOff),
      Bytes("maxMessageBytes", &S::max_message_bytes),
      Duration("leaseDuration", &S::lease, Zero::kMeansDefault),
      Duration("streamTTL", &S::stream_ttl),
      Count("maxLenApprox", &S::max_len),
      Flag("trimAcked", &S::trim_acked),
      Duration("deadLetterTTL", &S::dead_letter_ttl),
      Duration("upkeepInterval", &S::upkeep_interval, Zero::kMeansDefault),
      Duration("inactiveThreshold", &S::inactive_threshold, Zero::kTurnsOff),
      Flag("disableManager", &S::disable_manager),
  };
}

std::vector<Setting> UnusedRows() {
  std::vector<Setting> rows;
  for (const char* key :
       {// The built-in's connection pool, and keys that it shares with Dapr's other Redis parts.
        "poolSize", "minIdleConns", "poolTimeout", "maxConnAge", "idleTimeout",
        "idleCheckFrequency", "redisMaxRetries", "maxRetries", "maxRetryBackoff", "ttlInSeconds",
        "queryIndexes",
        // The built-in's way to keep the entries that it holds. A member's lease does that here.
        "entryKeepAliveInterval",
        // daprd enforces these itself, and forwards them too.
        "allowedTopics", "protectedTopics", "publishingScopes", "subscriptionScopes"}) {
    rows.push_back(Unused(key));
  }
  return rows;
}

}  // namespace

std::string_view Name(DeliverPolicy policy) {
  if (policy == DeliverPolicy::kLive) return "live";
  return policy == DeliverPolicy::kNew ? "new" : "all";
}

std::string_view Name(SubscribeType type) {
  if (type == SubscribeType::kShared) return "shared";
  return type == SubscribeType::kFailover ? "failover" : "key_shared";
}

std::string_view Name(MaxLagAction action) {
  return action == MaxLagAction::kDrop ? "drop" : "jump";
}

const std::vector<Setting>& SettingsTable() {
  static const std::vector<Setting> table = [] {
    std::vector<Setting> rows;
    for (const auto& part : {ConnectionRows(), SubscriptionRows(), InstanceRows(), UnusedRows()}) {
      rows.insert(rows.end(), part.begin(), part.end());
    }
    return rows;
  }();
  return table;
}

}  // namespace redisstream
