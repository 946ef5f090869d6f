#pragma once

#include <functional>
#include <memory>

#include "redisstream/store/group_store.h"

namespace redisstream {

// Brings entries in: first our own that went astray, then those that wait in Redis, then new ones.
class Reader {
 public:
  struct Handlers {
    std::function<void(std::vector<Entry>, bool are_new)> entries;
    std::function<std::vector<EntryId>()> held;  // Pending entries that the feed knows of.
    std::function<void(bool failed)> doubt;      // The group needs a fresh look.
    std::function<void()> changed;
  };
  enum class Mode {
    kConsume,
    kStandBy,  // Only listen for changes.
    kIdle,     // Take nothing, and leave what we give back to others.
  };
  struct Demand {
    Mode mode;
    bool settled;  // We know how the group stands.
    TimePoint lease_end;
    std::size_t room;
    std::size_t depth;
    std::size_t free_bytes;
    bool ordered;
    bool durable;
  };

  Reader(Backend& backend, GroupStore& store, Millis block, Handlers handlers);

  // Starts whatever the demand calls for. It never calls a handler itself, except `held`.
  void Advance(const Demand& demand);

  // Some entries may be pending under our name without the feed knowing of them.
  void Recover() { recover_after_ = EntryId{}; }

  void SetWaiting(const Waiting& waiting);
  void ExpectRetryIn(Millis wait) { due_at_ = std::min(due_at_, Clock::now() + wait); }

  [[nodiscard]] bool busy() const { return reading_ || calling_; }
  [[nodiscard]] bool recovered() const { return !busy() && !recover_after_; }
  [[nodiscard]] const std::string& fault() const { return fault_.cause(); }

 private:
  [[nodiscard]] std::size_t CountFor(const Demand& demand) const;
  bool WaitUntil(TimePoint when);
  void Release(bool wake);
  void Take(const Demand& demand);
  void Read(const Demand& demand);
  void OnRead(Result<Batch> batch, TimePoint ends_at);
  void Fail(const Error& error);

  GroupStore& store_;
  const Millis block_;
  Handlers handlers_;
  std::optional<EntryId> recover_after_ = EntryId{};  // A restart may have left entries.
  std::optional<Mode> reading_;
  bool interrupted_ = false;
  bool calling_ = false;   // A release or a take is in flight.
  bool released_ = false;  // Waiting entries must come before any new one.
  bool owe_read_ = false;  // Retries take turns with new entries.
  bool behind_ = true;
  std::size_t last_batch_ = 0;
  std::size_t typical_bytes_ = std::size_t{1} << 20;
  TimePoint due_at_ = kNever;
  TimePoint quiet_at_;  // Until then, a read that we lost could still be given entries.
  TimePoint retry_at_;
  TimePoint read_at_;
  Backoff backoff_{20ms, 2s};
  FaultState fault_;
  Timer timer_;
  std::unique_ptr<Lane> lane_;
  Lifetime lifetime_;
};

}  // namespace redisstream
