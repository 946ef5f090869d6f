// How a delivery carries `entryid`, `attempt` and `missed`.
#pragma once

#include <cstdint>

#include "redisstream/model/message.h"

namespace redisstream {

// What `annotate` tells the application about one delivery, besides the entry's ID.
struct Annotations {
  int attempt = 1;
  std::int32_t missed = 0;  // How many entries were dropped just before this one, at least.
};

// Annotations add no more than this to a message's DeliverySize.
inline constexpr std::size_t kAnnotationBytes = 256;

// Whether daprd gives a subscription with this metadata each message's bytes, unparsed.
bool WantsRawPayload(const Metadata& subscription);

// Whether the message is a CloudEvent whose `expiration` is before that time.
bool HasExpired(const Message& message, std::int64_t unix_millis);

// The entry's message, with annotations added. A CloudEvent gets them as
// extension attributes, and keeps its other bytes. Anything else gets them as metadata, as does
// every message of a `raw` subscription. What an earlier delivery left under their names is
// removed.
Message Annotated(const Entry& entry, Annotations told, bool raw);

}  // namespace redisstream
