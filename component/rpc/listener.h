#pragma once

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "component/daprd.h"
#include "redisstream/io/loop.h"
#include "redisstream/model/error.h"

namespace redisstream {

// Accepts connections on a Unix socket, and reports who made each and when it closes. gRPC's own
// listener tells neither.
class Listener {
 public:
  // These run on the loop, in the order of events, until the listener is destroyed.
  struct Handlers {
    // The ID is a non-blocking descriptor for the connection, which the handler now owns.
    std::function<void(ConnectionId, pid_t)> connected;
    std::function<void(ConnectionId)> disconnected;
  };

  static Result<std::unique_ptr<Listener>> Start(Loop& loop, const std::string& path,
                                                 const Handlers& handlers);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  // We keep a descriptor of our own for each connection, only to see it close.
  struct Watched {
    int descriptor;
    ConnectionId id;
  };

  Listener(Loop& loop, int socket, const Handlers& handlers);
  void Run();
  bool Accept();
  [[nodiscard]] int Duplicate(int descriptor) const;
  void OnHangUp(const Watched& connection);

  Loop& loop_;
  const int socket_;
  Lifetime lifetime_;
  const Handlers handlers_;
  std::vector<Watched> open_;  // This and the next belong to the thread.
  std::deque<ConnectionId> recently_closed_;
  std::thread thread_;
};

}  // namespace redisstream
