// What we can know of the daprd at the other end of a connection. Its calls do not say who it is.
#pragma once

#include <sys/types.h>

#include <string>

namespace redisstream {

// Names an open connection. The number is used again, but only long after that one has closed.
enum class ConnectionId : int {};

// The process ID of a daprd that runs in another PID namespace, as in another container.
inline constexpr pid_t kHiddenProcess = 0;

// Who makes a call, and for which of its Components.
struct Caller {
  ConnectionId connection;
  pid_t process;
  std::string component;
};

// False for a hidden process, of which nothing is known.
bool HasExited(pid_t process);

// The --app-id on a process's command line. Empty if it has none, or we may not look.
std::string AppIdOf(pid_t process);

}  // namespace redisstream
