#pragma once

#include <functional>
#include <vector>

#include "redisstream/group/ledger.h"
#include "redisstream/runtime/acker.h"

namespace redisstream {

// Writes failures to Redis: a retry's count and wait, or a dead letter.
class Settler {
 public:
  struct Handlers {
    std::function<void(EntryId, Ledger::Outcome)> settled;
    std::function<void(Millis)> parked;  // An entry now waits in Redis for this long.
    std::function<void(const std::string& stream)> buried;
    std::function<bool()> leased;
  };

  Settler(Backend& backend, GroupStore& store, Acker& acker, Handlers handlers);

  // With `wake`, another member is told, as this one will not take the entry again.
  void Run(const Defer& defer, bool wake);
  void Run(Bury bury, const std::string& stream);

  // Our lease has lapsed, so other members may have finished these entries.
  void Doubt(const std::vector<EntryId>& ids) { doubted_ = {ids.begin(), ids.end()}; }

  [[nodiscard]] bool idle() const { return running_ == 0; }
  // Another member may write the dead letter that we could not, so this fault lapses by itself.
  [[nodiscard]] std::string fault() const;

 private:
  void Record(GroupStore::DeferTerms terms, const std::function<void(Deferred)>& done);
  void WriteDeadLetter(const Bury& bury, const std::string& stream, bool trimmed);
  void Settle(EntryId id, Ledger::Outcome outcome);

  Backend& backend_;
  GroupStore& store_;
  Acker& acker_;
  Handlers handlers_;
  std::size_t running_ = 0;
  std::set<EntryId> doubted_;
  TimePoint burial_failed_at_;
  std::vector<std::function<void()>> to_repeat_;
  Backoff backoff_{50ms, 2s};
  FaultState record_fault_;
  FaultState burial_fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
