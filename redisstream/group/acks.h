#pragma once

#include <vector>

#include "redisstream/group/commands.h"
#include "redisstream/model/backoff.h"

namespace redisstream {

// Gathers acks into batches, and repeats each batch until Redis has confirmed it.
class Acks {
 public:
  enum class State { kIdle, kGathering, kSending, kBackingOff };

  explicit Acks(Commands& commands) : commands_(commands) {}

  void Add(EntryId id) { unconfirmed_.push_back(id); }

  // The next batch goes without waiting for more.
  void Hurry() { hurried_ = !unconfirmed_.empty(); }

  void OnReply(bool confirmed, TimePoint now);

  // Returns when it must be called again, at the latest.
  TimePoint Advance(TimePoint now);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const std::vector<EntryId>& unconfirmed() const { return unconfirmed_; }

 private:
  Commands& commands_;
  State state_ = State::kIdle;
  std::vector<EntryId> unconfirmed_;
  std::ptrdiff_t in_flight_ = 0;  // How many of the oldest.
  bool hurried_ = false;
  TimePoint send_at_;
  Backoff backoff_{50ms, 2s};
};

}  // namespace redisstream
