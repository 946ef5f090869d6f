#include "component/rpc/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace redisstream {
namespace {

// gRPC knows a connection only by its descriptor's number, and may hand us a call after closing it.
// So that such a call is not taken for a newer connection's, this many numbers are kept out of use.
constexpr std::size_t kRestingIds = 64;

// When descriptors run out, the connection waits in the backlog and we try again after this.
constexpr Millis kAcceptRetry = 100ms;

}  // namespace

Result<std::unique_ptr<Listener>> Listener::Start(Loop& loop, const std::string& path,
                                                  const Handlers& handlers) {
  sockaddr_un address{AF_UNIX, {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int listening = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listening < 0 ||
      bind(listening, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listening, SOMAXCONN) != 0) {
    const std::string cause = std::generic_category().message(errno);
    if (listening >= 0) close(listening);
    return Invalid("cannot listen on " + path + ": " + cause);
  }
  return std::unique_ptr<Listener>(new Listener(loop, listening, handlers));
}

Listener::Listener(Loop& loop, int socket, const Handlers& handlers)
    : loop_(loop),
      socket_(socket),
      handlers_{lifetime_.Bind(handlers.connected), lifetime_.Bind(handlers.disconnected)},
      thread_([this] { Run(); }) {}

// Shutting the socket down wakes the thread, which never waits for the loop.
Listener::~Listener() {
  shutdown(socket_, SHUT_RDWR);
  thread_.join();
  close(socket_);
  for (const Watched& connection : open_) close(connection.descriptor);
}

// A reload closes one connection and opens another, and must be reported in that order. So the
// socket is polled before the connections, and each round accepts only one, after its hang-ups.
void Listener::Run() {
  for (;;) {
    std::vector<pollfd> polled{{socket_, POLLIN | POLLRDHUP, 0}};
    for (const Watched& connection : open_) polled.push_back({connection.descriptor, POLLRDHUP, 0});
    if (poll(polled.data(), polled.size(), -1) < 0) continue;
    if ((polled[0].revents & (POLLRDHUP | POLLHUP)) != 0) return;
    for (std::size_t i = open_.size(); i > 0; --i) {
      if (polled[i].revents == 0) continue;
      OnHangUp(open_[i - 1]);
      open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(i - 1));
    }
    if (polled[0].revents != 0 && !Accept()) std::this_thread::sleep_for(kAcceptRetry);
  }
}

bool Listener::Accept() {
  const int accepted = accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted < 0) return false;
  const int copy = Duplicate(accepted);
  if (copy < 0) {
    close(accepted);
    return false;
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool known = getsockopt(accepted, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  open_.push_back({accepted, ConnectionId{copy}});
  loop_.Post([connected = handlers_.connected, copy, process = known ? peer.pid : kHiddenProcess] {
    connected(ConnectionId{copy}, process);
  });
  return true;
}

// A copy whose number is no open or recently closed connection's ID, or -1.
int Listener::Duplicate(int descriptor) const {
  for (int lowest = 0;;) {
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, lowest);
    const ConnectionId id{copy};
    if (copy < 0 || (std::ranges::count(open_, id, &Watched::id) == 0 &&
                     std::ranges::count(recently_closed_, id) == 0)) {
      return copy;
    }
    close(copy);
    lowest = copy + 1;
  }
}

void Listener::OnHangUp(const Watched& connection) {
  close(connection.descriptor);
  recently_closed_.push_back(connection.id);
  if (recently_closed_.size() > kRestingIds) recently_closed_.pop_front();
  loop_.Post([disconnected = handlers_.disconnected, id = connection.id] { disconnected(id); });
}

}  // namespace redisstream
