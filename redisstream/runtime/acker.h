#pragma once

#include <deque>
#include <functional>

#include "redisstream/store/group_store.h"

namespace redisstream {

// Sends acks in batches, and repeats each batch until Redis has confirmed it.
class Acker {
 public:
  // `confirmed` is called after each batch.
  Acker(Loop& loop, GroupStore& store, std::function<void()> confirmed);

  void Add(EntryId id);

  // Sends what has gathered, without waiting for more.
  void Flush();

  [[nodiscard]] const std::deque<EntryId>& unconfirmed() const { return unconfirmed_; }
  [[nodiscard]] const std::string& fault() const { return fault_.cause(); }

 private:
  void Send();

  GroupStore& store_;
  std::function<void()> confirmed_;
  std::deque<EntryId> unconfirmed_;
  bool busy_ = false;  // A batch is in flight, or waits to be repeated.
  Backoff backoff_{50ms, 2s};
  FaultState fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
