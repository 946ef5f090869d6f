#pragma once

#include <deque>
#include <span>

#include "tests/sim/command.h"
#include "tests/sim/record.h"
#include "tests/sim/redis_process.h"
#include "tests/sim/scheduler.h"

namespace redisstream::sim {

// Writes down what really happens in Redis, whatever the library believes: when each entry is
// stored, handed to a pod, dead-lettered or removed.
class Witness {
 public:
  Witness(Record& record, const RedisProcess& redis);

  // Appends commands that read what became of the `changed` keys, and returns how many.
  std::size_t Ask(const std::vector<std::string>& changed, std::string& wire);
  void Learn(std::span<const std::string> replies);

  // Redis has sent a reply. Returns what must run if the client gets it, which may be nothing.
  Task OnReply(const Process& client, const Command& command, std::string_view reply);

  void OnDataLost();

 private:
  struct Stream {
    std::string key;
    std::size_t topic;
    bool dead_letters;
    EntryId last{};
    std::deque<std::size_t> messages{};  // Those in a topic's stream now, oldest first.
  };

  void OnStored(Stream& stream, std::size_t number);
  void OnLetter(const Stream& stream, std::size_t number, const Reply& fields);
  void NoteHandouts(const Process& client, std::string_view reply);
  void OnOldest(Stream& stream, const Reply& oldest);
  [[nodiscard]] bool MayBeTrimmed(const Stream& stream) const;

  Record& record_;
  History& history_;
  const RedisProcess& redis_;
  std::vector<Stream> streams_;
  std::vector<Stream*> asked_;
};

}  // namespace redisstream::sim
