#pragma once

#include <functional>

#include "redisstream/store/streams.h"
#include "redisstream/subscription/publish_gate.h"

namespace redisstream {

// Finds a subscription's start: the last entry that its stream had at the moment of opening.
//
// This instance's publishes to the topic are held until Redis has told us the stream's tail, so
// they always come after the start. Other writers cannot be held. If the answer is late, what they
// wrote meanwhile is found by its time, provided that the stream's IDs follow Redis's clock.
class Opening {
 public:
  // `known` is an ID that the stream had reached before, or the lowest one.
  Opening(Backend& backend, Reporter report, std::unique_ptr<PublishGate::Hold> hold, EntryId known,
          std::function<void(EntryId start)> found);

  [[nodiscard]] TimePoint opened() const { return opened_; }
  [[nodiscard]] const std::string& fault() const { return fault_.cause(); }

 private:
  void AskForTail();
  void OnError(const Error& error);
  void OnTail(const Tail& tail, TimePoint asked);

  Backend& backend_;
  const Reporter report_;
  std::unique_ptr<PublishGate::Hold> hold_;
  const EntryId known_;
  std::function<void(EntryId)> found_;
  const TimePoint opened_ = Clock::now();
  const std::int64_t opened_millis_ = backend_.clock.Now();  // By Redis's clock, as last read.
  EntryId start_{UINT64_MAX, UINT64_MAX};                    // Each answer can only move it back.
  TimePoint released_at_ = kNever;  // When a refusal let the publishes go without a tail.
  int slow_answers_ = 0;
  Backoff backoff_{50ms, 2s};
  FaultState fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
