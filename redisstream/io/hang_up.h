#pragma once

#include <csignal>

namespace redisstream {

// Whether the process is meant to outlive its terminal, as under nohup.
inline bool IgnoresHangUp() {
  struct sigaction action {};
  return sigaction(SIGHUP, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace redisstream
