#pragma once

#include <set>

#include "component/daprd.h"
#include "redisstream/client.h"

namespace redisstream {

class PullStream;

// One Component of one daprd. It outlasts reloads, each of which gives it a new client.
//
// daprd has no call that closes a Component: it only drops the connection. It also drops one that
// has long been idle, and later opens another with no Init. So an instance is in one of three
// states:
//   connected   daprd has a connection to it.
//   idle        Its connection was dropped for being idle. The client goes on running.
//   removed     Its connection was dropped sooner. The settings are kept, in case we were wrong.
struct Instance {
  enum class State { kConnected, kIdle, kRemoved };

  std::string component;
  pid_t process;
  State state = State::kRemoved;

  // Its name in logs, metrics and member names: the Component's, or "orders#2" if another daprd's
  // instance has that.
  std::string label{};
  std::optional<Settings> settings{};  // From its last successful Init.
  std::unique_ptr<Client> client{};
  int inits = 0;  // In progress.
  std::set<ConnectionId> connections{};
  std::set<PullStream*> streams{};

  std::uint64_t calls = 0;  // On its newest connection.
  TimePoint used_at{};
  TimePoint disconnected_at{};

  [[nodiscard]] bool in_use() const { return client != nullptr || inits > 0; }
};

}  // namespace redisstream
