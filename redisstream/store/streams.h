// Commands on a topic that involve no group.
#pragma once

#include <optional>

#include "redisstream/store/backend.h"
#include "redisstream/store/entries.h"

namespace redisstream {

struct Tail {
  EntryId id;
  std::int64_t now;  // By Redis's clock.
};

void ReadTail(Backend& backend, const std::string& topic, Callback<Tail> done);

// Appends all of the messages or none, in order, and applies the settings' limits to the stream.
void Append(Backend& backend, const std::string& topic, const std::vector<StoredMessage>& messages,
            const UpkeepSettings& limits, TimePoint deadline, Callback<Ok> done,
            Cancellation cancellation = {});

void AppendDeadLetter(Backend& backend, const std::string& stream, const StoredMessage& letter,
                      Callback<Ok> done);

}  // namespace redisstream
