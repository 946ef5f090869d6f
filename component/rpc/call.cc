#include "component/rpc/call.h"

#include "redisstream/model/text.h"

namespace redisstream {

void Call::End() {
  Switchboard& board = board_;
  delete this;
  if (--board.calls == 0) board.last_call_ended();
}

Result<Caller> Call::Identify() const {
  const auto peer = board_.peers.find(context_.peer());
  if (peer == board_.peers.end()) return Error{ErrorKind::kUnsent, "the connection has closed"};
  Caller caller{peer->second.connection, peer->second.process, ""};
  // A publish that daprd makes while it handles a message, as the outbox does, names that message's
  // Component first and its own last.
  const auto [first, end] = context_.client_metadata().equal_range("x-component-instance");
  if (first != end) {
    const grpc::string_ref name = std::prev(end)->second;
    caller.component.assign(name.data(), name.size());
  }
  return caller;
}

Result<Instance*> Call::FindInstance() {
  const Result<Caller> caller = Identify();
  return caller.ok() ? board_.service.Find(*caller) : caller.error();
}

Metadata ToMetadata(const google::protobuf::Map<std::string, std::string>& map) {
  return {map.begin(), map.end()};
}

// As with the built-in, whatever Redis refuses is UNAVAILABLE, which resiliency policies match on.
grpc::Status ToStatus(const Error& error, grpc::StatusCode invalid) {
  constexpr std::size_t kLongestMessage = 2000;
  return {error.kind == ErrorKind::kInvalid ? invalid : grpc::StatusCode::UNAVAILABLE,
          HeaderSafe(error.message, kLongestMessage)};
}

}  // namespace redisstream
