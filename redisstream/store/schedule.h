// Messages that wait in Redis for their time.
#pragma once

#include <optional>
#include <span>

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

struct StoredStep {
  NextDue next_due;
  std::int64_t duplicates = 0;
};

// Stores the messages in one step, leaving out duplicates, and moves from them. The step is sent
// again if its reply is lost. With no messages, it only checks that the topic could take some.
void Schedule(Backend& backend, const std::string& topic, std::span<Scheduled> messages,
              Millis duplicate_window, const Cancellation& cancellation, Callback<StoredStep> done);

// Moves a bounded number of due messages into the stream, and reports them as published.
void Produce(Backend& backend, const std::string& topic, Callback<NextDue> done);

}  // namespace redisstream
