#pragma once

#include <map>
#include <memory>
#include <vector>

#include "redisstream/io/socket.h"
#include "tests/sim/server.h"

namespace redisstream::sim {

// One TCP connection from a pod to Redis.
struct Link {
  Process& client;
  Socket::Handlers handlers;
  Server::SessionPtr session{};  // Null until Redis accepts.
  bool client_open = true;
  bool accepted = false;
  bool broken = false;  // Whatever is on its way is lost.
  TimePoint stalled_until{};
  TimePoint last_up{};  // The latest arrival in each direction, which nothing may overtake.
  TimePoint last_down{};
};

// Carries bytes between the pods and Redis, in order on each connection.
class Network {
 public:
  using LinkPtr = std::shared_ptr<Link>;

  explicit Network(Server& server) : server_(server) {}

  // The client's side.
  void Dial(const LinkPtr& link);
  void Write(const LinkPtr& link, std::string bytes);
  void FinishWriting(const LinkPtr& link);
  void Close(const LinkPtr& link);
  void CloseAll(const Process& process);

  // Packets to and from the pod get through only at a retransmission after `until`.
  void Partition(std::size_t pod, TimePoint until);

  // The same, for what some of the pod's present connections send. It arrives even if the pod has
  // closed the connection by then, as it does on Linux.
  void Stall(std::size_t pod, TimePoint until);

  // Some of the pod's connections break. The pod sees that at once, and Redis up to a second later.
  void Reset(std::size_t pod);

  // Until then, half of the pod's writes of a message or a dead letter run in Redis, and have their
  // connection reset before the reply. `lost` is called for each.
  void LoseReplies(std::size_t pod, TimePoint until, Task lost);

  // Redis has died. What it had already sent still arrives.
  void HangUpAll();

 private:
  struct Lossy {
    TimePoint until;
    Task lost;
  };
  enum class Direction { kUp, kDown };

  void Carry(const LinkPtr& link, Direction direction, Task arrive);
  void Accept(const LinkPtr& link);
  void HangUp(const LinkPtr& link);
  void Break(const LinkPtr& link);
  std::vector<LinkPtr> Links();

  Server& server_;
  std::vector<std::weak_ptr<Link>> links_;
  std::map<std::size_t, TimePoint> partitioned_until_;
  std::map<std::size_t, Lossy> lossy_;
};

}  // namespace redisstream::sim
