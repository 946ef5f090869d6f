#pragma once

#include <memory>

#include "redisstream/model/error.h"

namespace redisstream {

// Says whether the caller of some work has stopped waiting for it. Copies share the answer.
// Work that has not been sent to Redis by then is not sent. The default one is never requested.
class Cancellation {
 public:
  static Cancellation Possible() {
    Cancellation cancellation;
    cancellation.requested_ = std::make_shared<bool>(false);
    return cancellation;
  }

  // It does nothing unless this one came from Possible().
  void Request() {
    if (requested_) *requested_ = true;
  }
  [[nodiscard]] bool requested() const { return requested_ && *requested_; }

  static Error AsError() {
    return {ErrorKind::kUnsent, "the caller stopped waiting before this could be sent to Redis"};
  }

 private:
  std::shared_ptr<bool> requested_;
};

}  // namespace redisstream
