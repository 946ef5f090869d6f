#pragma once

#include <functional>
#include <memory>
#include <string>

#include "component/service.h"

namespace redisstream {

// The gRPC server. Once it listens, it must be stopped before it is destroyed.
class RpcServer {
 public:
  RpcServer(Loop& loop, Service& service);
  ~RpcServer();

  Status Listen(const std::string& socket_path);
  [[nodiscard]] bool HasConnections() const;

  // Cancels the calls that are still open, and calls `stopped` when none is left.
  void Stop(std::function<void()> stopped);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace redisstream
