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

// The first of these messages: as many as Redis can store in one short step, and at least one.
std::span<Scheduled> FirstStepOf(std::span<Scheduled> messages);

// Stores the messages in one step, and moves from them. With none, it only checks that the topic
// could take some.
void Schedule(Backend& backend, const std::string& topic, std::span<Scheduled> messages,
              const Cancellation& cancellation, Callback<NextDue> done);

// Moves a bounded number of due messages into the stream, and reports them as published.
void Produce(Backend& backend, const std::string& topic, Callback<NextDue> done);

}  // namespace redisstream
