// A Component's settings, parsed. docs/settings.md says what each one means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "redisstream/model/address.h"
#include "redisstream/model/error.h"
#include "redisstream/model/message.h"
#include "redisstream/model/tag_filter.h"
#include "redisstream/model/time.h"

namespace redisstream {

enum class DeliverPolicy { kLive, kNew, kAll };
enum class SubscribeType { kShared, kFailover, kKeyShared };
enum class MaxLagAction { kDrop, kJump };

std::string_view Name(DeliverPolicy policy);
std::string_view Name(SubscribeType type);
std::string_view Name(MaxLagAction action);

struct TlsSettings {
  bool tls = false;
  bool skip_tls_verify = false;
  std::string ca_cert;
  std::string tls_server_name;
  std::string client_cert;
  std::string client_key;

  bool operator==(const TlsSettings&) const = default;
};

struct EntraSettings {
  bool use_entra = false;
  std::string azure_tenant_id;
  std::string azure_client_id;
  std::string azure_client_secret;
  std::string azure_certificate;
  std::string azure_certificate_file;
  std::string azure_certificate_password;
  std::string azure_environment;
  std::string azure_auth_methods;

  bool operator==(const EntraSettings&) const = default;
};

struct OidcSettings {
  bool use_oidc = false;
  std::string oidc_token_endpoint;
  std::string oidc_client_id;
  std::string oidc_assertion_cert;
  std::string oidc_assertion_key;
  std::string oidc_kid;
  std::string oidc_scopes;
  std::string oidc_audience;
  std::string oidc_resource;
  std::string oidc_ca_cert;

  bool operator==(const OidcSettings&) const = default;
};

struct ConnectionSettings : TlsSettings, EntraSettings, OidcSettings {
  std::vector<RedisUrl> hosts{{{"localhost", ""}, false, "", "", 0}};
  std::int64_t port = 0;
  std::string username;
  std::string password;
  std::string password_file;
  std::int64_t database = 0;
  bool cluster = false;
  bool sentinel = false;
  std::string sentinel_master;
  std::string sentinel_username;
  std::string sentinel_password;
  Millis dial_timeout = 5s;
  Millis read_timeout = 2s;
  Millis write_timeout = 5s;
  Millis min_retry_interval = 8ms;
  Millis max_retry_interval = 512ms;
  std::int64_t max_readers = 16;

  bool operator==(const ConnectionSettings&) const = default;
};

struct DeliverySettings {
  std::optional<DeliverPolicy> policy;  // Unset: live, unless the group is already durable.
  std::string group;
  Millis stale_after = 5s;
  Millis max_lag = kOff;
  MaxLagAction max_lag_action = MaxLagAction::kDrop;
  bool annotate = false;
  bool bulk_subscribe_immediate = true;
  std::int64_t concurrency = 10;
  std::int64_t queue_depth = 100;
  Millis processing_timeout = 60s;
  Millis redeliver_interval = 15s;
  std::vector<Millis> back_off{50ms, 1s, 5s, 10s, 30s, 1min};
  std::int64_t max_deliver = 17;  // 0: no limit.
  std::string dead_letter_stream;
  SubscribeType subscribe_type = SubscribeType::kShared;
  std::string active_change_topic;
  TagFilter tags;
  bool no_local = false;
  std::int64_t max_message_bytes = std::int64_t{4} << 20;
  Millis lease = 10s;
  bool outbox = false;  // No key sets this: it marks daprd's subscription to its outbox.

  bool operator==(const DeliverySettings&) const = default;
};

// For each limit, unset leaves it to other Components, and off means "keep".
struct UpkeepSettings {
  std::optional<Millis> stream_ttl;
  std::optional<std::int64_t> max_len;
  std::optional<bool> trim_acked;
  std::optional<Millis> dead_letter_ttl;
  Millis upkeep_interval = 10s;
  Millis inactive_threshold = 1h;
  bool disable_manager = false;

  bool operator==(const UpkeepSettings&) const = default;
};

struct Settings : ConnectionSettings, DeliverySettings, UpkeepSettings {
  Millis duplicate_window = kOff;

  bool operator==(const Settings&) const = default;
};

using Warnings = std::vector<std::string>;

// Reads a Component's metadata. An error names the key, the value unless it is secret, and what
// would be accepted.
Result<Settings> ParseSettings(const Metadata& metadata, Warnings& warnings);

// Applies a subscription's metadata over its Component's settings.
Result<Settings> OverrideSettings(Settings base, const Metadata& metadata, Warnings& warnings);

// Each setting that has a value, as key and text, with secrets hidden.
std::vector<std::pair<std::string, std::string>> DescribeSettings(const Settings& settings);

// Subscriptions that share a feed may differ in concurrency and processingTimeout alone.
Status CheckSiblings(const Settings& first, const Settings& other);

}  // namespace redisstream
