#pragma once

#include <string>

#include "component/instances.h"
#include "component/ops/recovery.h"

namespace redisstream {

// What daprd's calls mean, apart from gRPC.
class Service {
 public:
  Service(Instances& instances, Recovery& recovery) : instances_(instances), recovery_(recovery) {}

  void Init(const Caller& caller, const Metadata& metadata, Callback<Ok> done);

  // The instance that a call is for. The error is kInvalid if daprd has not initialised it.
  Result<Instance*> Find(const Caller& caller);

  void OnDisconnected(ConnectionId connection);

  Instances& instances() { return instances_; }

  // From now on every call is refused.
  void Stop() { stopped_ = true; }

 private:
  Instances& instances_;
  Recovery& recovery_;
  bool stopped_ = false;
};

}  // namespace redisstream
