#include "component/rpc/server.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include "component/rpc/call.h"
#include "component/rpc/listener.h"

namespace redisstream {
namespace {

// Time for answers that are already on their way out.
constexpr Millis kCancelAfter = 100ms;

// What ServerContext::peer() gives for a connection that we have handed to gRPC.
std::string PeerName(ConnectionId connection) {
  return "fd:" + std::to_string(static_cast<int>(connection));
}

}  // namespace

struct RpcServer::Parts {
  Switchboard board;
  std::unique_ptr<Pump> pump{};
  std::unique_ptr<grpc::Server> server{};
  std::unique_ptr<Listener> listener{};
  std::thread stopper{};
};

RpcServer::RpcServer(Loop& loop, Service& service) : parts_(new Parts{{service, loop}}) {}

RpcServer::~RpcServer() {
  if (parts_->stopper.joinable()) parts_->stopper.join();
}

Status RpcServer::Listen(const std::string& socket_path) {
  // The handlers run on the loop, which has not started yet.
  auto listener = Listener::Start(
      parts_->board.loop, socket_path,
      {.connected =
           [this](ConnectionId connection, pid_t process) {
             parts_->board.peers[PeerName(connection)] = {connection, process};
             grpc::AddInsecureChannelFromFd(parts_->server.get(), static_cast<int>(connection));
           },
       .disconnected =
           [this](ConnectionId connection) {
             parts_->board.peers.erase(PeerName(connection));
             parts_->board.service.OnDisconnected(connection);
           }});
  if (!listener.ok()) return listener.error();

  // Debian builds Abseil with its debugging checks on, and this one slows each of gRPC's locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.RegisterService(&parts_->board.rpcs);
  // A bulk publish, or an application's error body inside an answer, can be of any size.
  builder.SetMaxReceiveMessageSize(INT32_MAX);
  // On a Unix socket there is no bandwidth to probe. We read none of gRPC's statistics, and need no
  // timer for a call's deadline, since daprd cancels a call that it has given up.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
  auto queue = builder.AddCompletionQueue();
  parts_->server = builder.BuildAndStart();
  parts_->pump = std::make_unique<Pump>(parts_->board.loop, std::move(queue));
  if (!parts_->server) return Invalid("cannot start the gRPC server");
  parts_->listener = std::move(*listener);
  parts_->board.queue = parts_->pump->queue();
  AcceptPullCalls(parts_->board);
  AcceptUnaryCalls(parts_->board);
  return Ok{};
}

bool RpcServer::HasConnections() const { return !parts_->board.peers.empty(); }

// Shutdown blocks until the loop has ended every call, so it needs a thread of its own.
void RpcServer::Stop(std::function<void()> stopped) {
  Switchboard& board = parts_->board;
  board.accepting = false;
  parts_->listener.reset();
  parts_->stopper =
      std::thread([&board, server = parts_->server.get(), stopped = std::move(stopped)] {
        server->Shutdown(std::chrono::system_clock::now() + kCancelAfter);
        board.loop.Post([&board, stopped] {
          board.last_call_ended = stopped;
          if (board.calls == 0) stopped();
        });
      });
}

}  // namespace redisstream
