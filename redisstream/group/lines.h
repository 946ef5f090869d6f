#pragma once

#include <set>

#include "redisstream/group/ledger.h"
#include "redisstream/group/replies.h"

namespace redisstream {

// The most entries of a group that wait behind their keys. At this many, reading stops.
inline constexpr std::int64_t kMostBehindKeys = 10'000;

// What a key_shared member makes of its takes and acks: which acks cannot wait, whether to read
// ahead, and when to tell the other members of entries that it has freed. Redis keeps the lines
// themselves (lua/keyed/lines.lua).
class Lines {
 public:
  // `woke` says that the take was allowed to wake the others.
  void OnTaken(const Taken& taken, bool woke, TimePoint now) {
    followed_.insert(taken.followed.begin(), taken.followed.end());
    plentiful_ = taken.stopped_by == Taken::Stop::kRoom;
    const bool left_some = taken.waiting.released;
    if (woke && left_some) wake_not_before_ = now + kWakeInterval;
    owes_wake_ = left_some && !woke;
  }
  void OnAcked(const Waiting& waiting) { owes_wake_ = waiting.released; }

  // Returns whether the bound has just been reached. A group that stays near it has reached it
  // once.
  bool NoteStop(Taken::Stop stop) {
    if (stop == Taken::Stop::kEnd) full_ = false;
    return stop == Taken::Stop::kFull && !std::exchange(full_, true);
  }

  // Whether an entry that others wait behind has left the ledger since the last call.
  bool NoteDepartures(const Ledger& ledger) {
    return std::erase_if(followed_, [&](EntryId id) { return ledger.Find(id) == nullptr; }) > 0;
  }

  // Whether the stream had a new entry for all the room that there was. If it had not, keys are
  // scarce, and an entry that we read ahead could be the one that an idle peer needs.
  [[nodiscard]] bool plentiful() const { return plentiful_; }

  [[nodiscard]] bool MayWake(TimePoint now) const { return now >= wake_not_before_; }

  // When to tell the others of freed entries that we have not taken. kNever if there are none.
  [[nodiscard]] TimePoint wake_at() const { return owes_wake_ ? wake_not_before_ : kNever; }

 private:
  // A wake makes every watching member sync, so there cannot be one for each freed entry.
  static constexpr Millis kWakeInterval = 250ms;

  std::set<EntryId> followed_;
  bool plentiful_ = false;
  bool full_ = false;
  bool owes_wake_ = false;
  TimePoint wake_not_before_;
};

}  // namespace redisstream
