#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>

#include "redisstream/model/backoff.h"
#include "redisstream/redis/topology.h"

namespace redisstream {

class Links;
struct Network;

// The networks of one process.
using Networks = std::set<Network*>;

// What all the connections of one instance share.
struct Network {
  Dialer dialer;
  Reporter report;
  Backoff backoff;
  std::shared_ptr<Networks> all;
  std::unique_ptr<Topology> topology{};
  std::set<Links*> links{};
  TimePoint crowded_until{};  // Set when a server refuses a connection because it has too many.
  std::function<void()> on_crowded{};

  // Tells the topology. If `error` says that the server is at its maxclients, every network of the
  // process that uses it also becomes crowded, since any may hold connections that it can do
  // without.
  void ReportFailure(const Address& server, const Error& error);
};

// A lane's connections: at most one in use per server, opened on demand and with back-off.
class Links {
 public:
  // `changed` is called when a connection has become ready, or has failed.
  Links(Network& network, std::function<void()> changed);
  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links();

  // A ready connection; or null while one is opening; or why the last one failed, if it is too
  // soon to try again.
  Result<Connection*> Get(const Address& address);

  [[nodiscard]] bool Uses(const Address& address) const { return links_.contains(address); }

  // Why a request could not be sent in time.
  [[nodiscard]] std::string Trouble() const;

  // Sends nothing more on that connection. Its requests in flight are still answered or failed.
  void Retire(const Address& address);
  void RetireAll();

  void LogInAgain();
  void Notify() { changed_(); }

 private:
  struct Link {
    Backoff backoff;
    Connection* connection = nullptr;
    std::optional<Error> failure{};
    TimePoint retry_at{};
  };

  void Open(const Address& address, Link& link);

  Network& network_;
  std::function<void()> changed_;
  std::map<Address, Link> links_;
  std::list<std::unique_ptr<Connection>> connections_;  // With the retired ones.
  std::string trouble_;
};

}  // namespace redisstream
