#include "component/ops/listeners.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "redisstream/model/values.h"

namespace redisstream {
namespace {

struct Knock {
  int error = 0;
  pid_t process = 0;
};

Knock KnockAt(const std::filesystem::path& path) {
  sockaddr_un address{AF_UNIX, {}};
  path.string().copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool known = connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
                     getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  const Knock knock{known ? 0 : errno, peer.pid};
  close(probe);
  return knock;
}

// The sockets that listen on a port, named as the links in /proc/PID/fd name them.
std::set<std::string> SocketsOnPort(std::int64_t port) {
  constexpr std::size_t kLocalColumn = 1;
  constexpr std::size_t kStateColumn = 3;
  constexpr std::size_t kInodeColumn = 9;
  constexpr std::string_view kListening = "0A";
  const std::string ending = absl::StrFormat(":%04X", port);
  std::set<std::string> sockets;
  for (const char* path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table(path);
    for (std::string line; std::getline(table, line);) {
      const std::vector<std::string> row = absl::StrSplit(line, ' ', absl::SkipEmpty());
      if (row.size() > kInodeColumn && row[kLocalColumn].ends_with(ending) &&
          row[kStateColumn] == kListening)
        sockets.insert("socket:[" + row[kInodeColumn] + ']');
    }
  }
  return sockets;
}

}  // namespace

std::vector<std::filesystem::path> PathsIn(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    paths.push_back(entry->path());
  return paths;
}

bool IsListening(const std::filesystem::path& unix_socket) {
  const int error = KnockAt(unix_socket).error;
  return error == 0 || error == EAGAIN;
}

bool IsStale(const std::filesystem::path& unix_socket) {
  std::error_code ignored;
  return std::filesystem::is_socket(unix_socket, ignored) &&
         KnockAt(unix_socket).error == ECONNREFUSED;
}

std::optional<pid_t> ListenerOn(const std::filesystem::path& unix_socket) {
  const pid_t process = KnockAt(unix_socket).process;
  return process > 0 ? std::optional(process) : std::nullopt;
}

std::optional<pid_t> ListenerOnPort(const std::string& port) {
  const std::set<std::string> sockets = SocketsOnPort(ParseInteger(port).value_or(0));
  std::set<std::string> found;
  std::set<pid_t> owners;
  for (const std::filesystem::path& process : PathsIn("/proc")) {
    const auto id = ParseInteger(process.filename().string());
    if (!id) continue;
    for (const std::filesystem::path& descriptor : PathsIn(process / "fd")) {
      std::error_code ignored;
      const std::string target = std::filesystem::read_symlink(descriptor, ignored);
      if (!sockets.contains(target)) continue;
      found.insert(target);
      owners.insert(static_cast<pid_t>(*id));
    }
  }
  return found == sockets && owners.size() == 1 ? std::optional(*owners.begin()) : std::nullopt;
}

}  // namespace redisstream
