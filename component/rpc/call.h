#pragma once

#include <grpcpp/server_context.h>

#include <unordered_map>

#include "component/rpc/pump.h"
#include "component/service.h"
#include "dapr/proto/components/v1/pubsub.grpc.pb.h"

namespace redisstream {

namespace wire = dapr::proto::components::v1;

// What the calls of one server share.
struct Switchboard {
  Service& service;
  Loop& loop;
  wire::PubSub::AsyncService rpcs{};
  grpc::ServerCompletionQueue* queue = nullptr;
  struct Peer {
    ConnectionId connection;
    pid_t process;
  };
  std::unordered_map<std::string, Peer> peers{};  // The open connections, by gRPC's name for each.
  bool accepting = true;
  std::size_t calls = 0;  // With those that wait to be accepted.
  std::function<void()> last_call_ended = [] {};
};

// One RPC, from waiting to be accepted until it has finished. It owns itself.
class Call {
 public:
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

 protected:
  explicit Call(Switchboard& board) : board_(board) { ++board_.calls; }
  virtual ~Call() = default;

  // Destroys the call. No operation may be outstanding.
  void End();

  // These fail if the connection has closed meanwhile.
  [[nodiscard]] Result<Caller> Identify() const;
  Result<Instance*> FindInstance();

  Switchboard& board_;
  grpc::ServerContext context_;
};

Metadata ToMetadata(const google::protobuf::Map<std::string, std::string>& map);

// `invalid` is the code for ErrorKind::kInvalid.
grpc::Status ToStatus(const Error& error, grpc::StatusCode invalid);

void AcceptUnaryCalls(Switchboard& board);
void AcceptPullCalls(Switchboard& board);

}  // namespace redisstream
