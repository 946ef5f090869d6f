#pragma once

#include <string>
#include <vector>

#include "component/cli/arguments.h"
#include "redisstream/model/settings.h"

namespace redisstream::cli {

inline constexpr std::string_view kBuiltInType = "pubsub.redis";

// The type that the sidecar serves, going by --name or REDISSTREAM_NAME.
std::string ServedType(const Arguments& arguments);

// One pub/sub Component of a manifest, before anything has been filled in.
struct Manifest {
  struct Item {
    std::string name;
    std::string value;
    std::vector<std::string> variables;  // For a secretKeyRef or envRef: where its value may be.
    std::string fault;                   // Why the item is of no use, unless it is overridden.
  };
  struct Subscription {
    std::string topic;
    Metadata metadata;
    std::string dead_letter_topic{};
    std::int64_t batch_size = 0;  // 0 unless it subscribes in bulk.
  };

  std::string name;
  std::string type;
  std::string version;
  std::string dapr_namespace;
  std::vector<std::string> scopes;
  std::vector<Item> items;
  std::vector<Subscription> subscriptions;  // Those that were read with it, and use it.
  bool has_inbound_timeout = false;         // Known only from ReadManifests.
};

// Throws a Failure unless the files hold exactly one Component that the arguments can mean.
Manifest ReadManifest(const Arguments& arguments, Warnings& warnings);

// Every Component that the arguments can mean, which is at least one. It also warns of resources
// that daprd would not use, and throws a Failure at two pub/subs of one name.
std::vector<Manifest> ReadManifests(const Arguments& arguments, Warnings& warnings);

}  // namespace redisstream::cli
