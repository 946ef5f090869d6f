// The commands that watch streams. None takes an entry.
#pragma once

#include <map>
#include <memory_resource>
#include <string>

#include "redisstream/store/backend.h"

namespace redisstream {

// Streams by key, each with an ID.
using Positions = std::pmr::map<std::string_view, EntryId>;

// An XREAD that asks which of these streams have an entry after their ID. With `block`, it waits
// that long for one. They must be in one slot, if Redis has slots.
Request AskForNews(const Positions& streams, Millis block);

// Each such stream with the first such entry. The keys point into `reply`.
Positions NewsIn(const Reply& reply);

// Gives the stream `bell` an entry with this ID, for a short while.
void Ring(Backend& backend, const std::string& bell, EntryId id, Callback<Ok> done);

}  // namespace redisstream
