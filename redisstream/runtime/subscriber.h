#pragma once

#include "redisstream/group/commands.h"

namespace redisstream {

// The far end of a subscription.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // It must not call back into the library. At most `concurrency` deliveries are unanswered,
  // apart from hung ones that have been given up.
  virtual void Deliver(const command::Send& send) = 0;
};

}  // namespace redisstream
