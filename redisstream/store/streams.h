// Commands on a topic that involve no group.
#pragma once

#include <optional>
#include <span>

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

// The same in one script, which leaves out duplicates and is sent again if its reply is lost. It
// moves from the messages, which must be few enough for one step. `done` gets the number of
// duplicates.
void AppendOnce(Backend& backend, const std::string& topic, std::span<StoredMessage> messages,
                Millis duplicate_window, const UpkeepSettings& limits, TimePoint deadline,
                Callback<std::int64_t> done, Cancellation cancellation);

// Writing the same letter again, after an error that left the outcome open, adds no second copy.
void AppendDeadLetter(Backend& backend, const std::string& stream, const StoredMessage& letter,
                      Callback<Ok> done);

}  // namespace redisstream
