#pragma once

#include <memory>

#include "redisstream/redis/lane.h"

namespace redisstream {

// One instance's way to Redis, whether that is a node, a Sentinel master or a cluster.
class Router {
 public:
  // Fails on settings that cannot work. Connections open on demand. The routers of one process
  // must be given the same `all`.
  static Result<std::unique_ptr<Router>> Create(Loop& loop, const ConnectionSettings& settings,
                                                const Reporter& report,
                                                std::shared_ptr<Networks> all);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router() { network_.all->erase(&network_); }

  // For payloads.
  Lane& data() { return data_; }

  // For acks, leases and scripts, which must not wait behind payloads.
  Lane& control() { return control_; }

  // For reads that do not block.
  Lane& reads() { return reads_; }

  // Whether Redis has lately run out of connections. Then only those three lanes should have any.
  [[nodiscard]] bool crowded() const { return Clock::now() < network_.crowded_until; }

  // `began` is called when that starts, possibly from inside a lane's callback.
  void OnCrowded(std::function<void()> began) { network_.on_crowded = std::move(began); }

  // For a caller that opens connections of its own.
  void ReportFailure(const Address& server, const Error& error) {
    network_.ReportFailure(server, error);
  }
  [[nodiscard]] const Dialer& dialer() const { return network_.dialer; }
  [[nodiscard]] Topology& topology() const { return *network_.topology; }

  // Whether the settings say that Redis is a cluster.
  [[nodiscard]] bool cluster() const { return cluster_; }

  // For one blocking command at a time. It must not outlive the router.
  std::unique_ptr<Lane> OpenLane() {
    return std::make_unique<Lane>(network_, Lane::Mode::kFailFast);
  }

 private:
  Router(Loop& loop, const ConnectionSettings& settings, const Reporter& report,
         std::unique_ptr<Credentials> credentials, std::shared_ptr<TlsContext> tls,
         std::shared_ptr<Networks> all);

  const bool cluster_;
  std::unique_ptr<Credentials> credentials_;
  Network network_;
  Lane data_{network_, Lane::Mode::kPatient};
  Lane control_{network_, Lane::Mode::kPatient};
  Lane reads_{network_, Lane::Mode::kPatient};
};

}  // namespace redisstream
