#pragma once

#include <deque>
#include <list>
#include <memory>

#include "tests/sim/command.h"
#include "tests/sim/redis_process.h"
#include "tests/sim/scheduler.h"
#include "tests/sim/witness.h"

namespace redisstream::sim {

// Redis's end of one connection.
struct Session {
  const Process& client;
  // Carries a reply to the client. `heard`, unless it is empty, runs if the reply arrives.
  std::function<void(std::string reply, Task heard)> send;

  bool open = true;
  std::string unparsed{};
  std::deque<Command> queue{};
  std::unique_ptr<Command> blocked{};  // The queue waits behind it.
  std::uint64_t blocks = 0;            // Tells the timeout of this blocked read from earlier ones.
};

// Redis as its clients see it. Commands run on the real one in lock step with virtual time. A
// blocking read that finds nothing waits here, and is tried again whenever one of its streams may
// have changed.
class Server {
 public:
  using SessionPtr = std::shared_ptr<Session>;

  Server(Record& record, RedisProcess& redis)
      : record_(record), redis_(redis), witness_(record, redis) {}

  [[nodiscard]] bool running() const { return redis_.running(); }
  void Receive(const SessionPtr& session, std::string_view bytes);
  void Close(const SessionPtr& session);

  // The caller closes the sessions.
  void Crash(bool lose_data);
  void Restart() { redis_.Launch(); }

 private:
  void Serve(const SessionPtr& session);
  std::vector<Command> TakeBatch(Session& session) const;
  void RunBatch(const SessionPtr& session, std::vector<Command> batch);
  void Meddle(const std::vector<std::string>& keys);
  void PinTails(Command& read);
  void Answer(Session& session, const Command& command, std::string reply);
  void Block(const SessionPtr& session, Command read);
  void Unblock(const SessionPtr& session, std::string reply);
  [[nodiscard]] std::vector<SessionPtr> BlockedOn(const std::vector<std::string>& keys) const;

  Record& record_;
  RedisProcess& redis_;
  Witness witness_;
  std::list<SessionPtr> blocked_;  // Longest waiting first, as Redis serves them.
};

}  // namespace redisstream::sim
