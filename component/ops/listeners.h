// Who listens on a socket of this machine.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace redisstream {

// What can be read of a folder, which may be missing or vanish meanwhile.
std::vector<std::filesystem::path> PathsIn(const std::filesystem::path& folder);

bool IsListening(const std::filesystem::path& unix_socket);

// Whether the socket's process has gone and left its file behind.
bool IsStale(const std::filesystem::path& unix_socket);

// The process that listens there. Nothing if it is in another PID namespace, or we may not look.
std::optional<pid_t> ListenerOn(const std::filesystem::path& unix_socket);

// The same for a TCP port. Also nothing if several processes listen on it, at whatever addresses.
std::optional<pid_t> ListenerOnPort(const std::string& port);

}  // namespace redisstream
