#pragma once

#include <optional>

#include "redisstream/model/entry_id.h"

namespace redisstream {

// Under `maxLagAction: jump`, moves the group's cursor to the stream's tail when an entry is too
// old. Nothing is sent until Redis has said where that was, so that the application sees one gap.
class Jumper {
 public:
  enum class State {
    kIdle,
    kWanted,
    kAsking,
  };

  // An entry was dropped for its age. One that the last jump has passed calls for no other.
  void OnLagged(EntryId id) {
    if (state_ == State::kIdle && !HasPassed(id)) state_ = State::kWanted;
  }

  // Returns whether to ask Redis now.
  bool Start(bool lease_held) {
    if (state_ != State::kWanted || !lease_held) return false;
    state_ = State::kAsking;
    return true;
  }

  // Without a `tail` the request has failed. It may have moved the cursor, so it is repeated.
  void OnReply(std::optional<EntryId> tail) {
    state_ = tail ? State::kIdle : State::kWanted;
    tail_ = tail.value_or(tail_);
  }

  // A new stream's IDs may be lower than the old one's.
  void ForgetTail() { tail_ = {}; }

  [[nodiscard]] bool idle() const { return state_ == State::kIdle; }
  [[nodiscard]] bool HasPassed(EntryId id) const { return id <= tail_; }

 private:
  State state_ = State::kIdle;
  EntryId tail_;
};

}  // namespace redisstream
