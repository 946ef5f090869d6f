// Messages that wait in Redis for their time.
#pragma once

#include <optional>

#include "redisstream/model/delay.h"
#include "redisstream/store/backend.h"
#include "redisstream/store/entries.h"

namespace redisstream {

struct Scheduled {
  StoredMessage message;
  Delay delay;
};

// When the topic's next message is due, by Redis's clock.
using NextDue = std::optional<std::int64_t>;

// With no messages, it only checks that the topic could take some.
void Schedule(Backend& backend, const std::string& topic, std::vector<Scheduled> messages,
              const Cancellation& cancellation, Callback<NextDue> done);

// Moves a bounded number of due messages into the stream, and reports them as published.
void Produce(Backend& backend, const std::string& topic, Callback<NextDue> done);

}  // namespace redisstream
