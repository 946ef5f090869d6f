#include "component/service.h"

namespace redisstream {

void Service::Init(const Caller& caller, const Metadata& metadata, Callback<Ok> done) {
  recovery_.OnInit(caller);
  instances_.Init(caller, metadata, std::move(done));
}

Result<Instance*> Service::Find(const Caller& caller) {
  if (stopped_) return Error{ErrorKind::kUnsent, "the component is shutting down"};
  Result<Instance*> found = instances_.Find(caller);
  if (found.ok() && *found != nullptr) {
    recovery_.OnServed(caller);
    return found;
  }
  return Invalid(recovery_.OnRefused(caller, found.ok() ? "" : found.error().message));
}

void Service::OnDisconnected(ConnectionId connection) {
  recovery_.OnDisconnected(connection);
  instances_.OnDisconnected(connection);
}

}  // namespace redisstream
