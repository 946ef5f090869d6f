#pragma once

#include <algorithm>
#include <utility>

#include "redisstream/model/time.h"

namespace redisstream {

// How far away a server is: the shortest time that it has lately taken to answer. Longer times
// measure queues, not distance.
class RoundTrip {
 public:
  void Add(TimePoint asked, TimePoint answered) {
    if (answered >= period_end_) {
      earlier_ = std::exchange(latest_, Clock::duration::max());
      period_end_ = answered + kPeriod;
    }
    latest_ = std::min(latest_, answered - asked);
  }

  // Whether a request should wait for the server's next answer, so as to go out with others. That
  // saves system calls on both sides, and costs up to a round trip. So it pays if the server is
  // near, and also if its answer is overdue: a request that waits here can still be cancelled.
  [[nodiscard]] bool WorthGathering(Clock::duration silence) const {
    const Clock::duration shortest = std::min(earlier_, latest_);
    return shortest < kNear || silence / 2 > shortest;
  }

 private:
  static constexpr Millis kPeriod = 1s;
  static constexpr std::chrono::microseconds kNear{500};

  // The shortest times in the last two periods that had an answer.
  Clock::duration earlier_ = Clock::duration::max();
  Clock::duration latest_ = Clock::duration::max();
  TimePoint period_end_;
};

}  // namespace redisstream
