#pragma once

#include <functional>

#include "redisstream/store/streams.h"
#include "redisstream/subscription/publish_gate.h"

namespace redisstream {

// Finds where a stream ended at the moment when a subscription opened, however late Redis answers.
class Opening {
 public:
  // Lets the held publishes go once they can no longer land before that point.
  Opening(Backend& backend, Reporter report, std::unique_ptr<PublishGate::Hold> hold,
          std::function<void(EntryId start)> found);

  [[nodiscard]] TimePoint opened() const { return opened_; }
  [[nodiscard]] const std::string& fault() const { return fault_.cause(); }

 private:
  void Ask();
  void OnTail(const Tail& tail, TimePoint asked);

  Backend& backend_;
  const Reporter report_;
  std::unique_ptr<PublishGate::Hold> hold_;
  std::function<void(EntryId)> found_;
  const TimePoint opened_ = Clock::now();
  EntryId start_{UINT64_MAX, UINT64_MAX};
  TimePoint unheld_at_ = kNever;  // When a failure let the publishes go: the start is no later.
  int answers_ = 0;
  Backoff backoff_{50ms, 2s};
  FaultState fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
