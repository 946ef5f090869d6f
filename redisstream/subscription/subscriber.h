#pragma once

#include "redisstream/group/actions.h"

namespace redisstream {

// The far end of a subscription.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // It must not call back into the library. At most `concurrency` deliveries are unanswered.
  virtual void Deliver(DeliveryId delivery, std::shared_ptr<const Entry> entry) = 0;
};

}  // namespace redisstream
