#pragma once

#include <functional>
#include <memory>

#include "redisstream/model/event.h"
#include "redisstream/redis/connection.h"

namespace redisstream {

// Knows which server holds a key.
class Topology {
 public:
  virtual ~Topology() = default;

  // An error while that is not known; kDenied if waiting cannot help.
  virtual Result<Address> Locate(std::string_view key) = 0;

  // Says that `address` failed, or turned out not to be a master, so that it is looked up again.
  virtual void ReportFailure(const Address& /*address*/) {}

  // Says that a server redirected a slot. False if this is not a cluster.
  virtual bool Redirected(std::size_t /*slot*/, const Address& /*to*/, bool /*for_good*/) {
    return false;
  }

  // Called when Locate may answer differently. With `moved`, every open connection is to a server
  // that must no longer be used.
  std::function<void(bool moved)> on_change = [](bool) {};
};

std::unique_ptr<Topology> ClusterTopology(const Dialer& dialer, std::vector<Address> seeds);

std::unique_ptr<Topology> SentinelTopology(const Dialer& dialer, std::vector<Address> sentinels,
                                           const ConnectionSettings& settings, Reporter report);

}  // namespace redisstream
