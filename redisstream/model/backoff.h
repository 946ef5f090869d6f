#pragma once

#include <algorithm>
#include <string>

#include "redisstream/model/time.h"

namespace redisstream {

// `span` times a random factor between `low` and `high`, so that pods do not act in step.
Millis Jittered(Millis span, double low, double high);

// 16 random hex digits.
std::string RandomToken();

// Waits that double up to a cap, each with jitter.
class Backoff {
 public:
  Backoff(Millis first, Millis cap) : first_(std::min(first, cap)), cap_(cap), next_(first_) {}

  Millis Next() {
    const Millis wait = Jittered(next_, 0.5, 1.0);
    next_ = std::min(next_ * 2, cap_);
    return wait;
  }
  void Reset() { next_ = first_; }

 private:
  Millis first_;
  Millis cap_;
  Millis next_;
};

}  // namespace redisstream
