// An operator's commands on whole streams.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redisstream/store/backend.h"

namespace redisstream {

// The next few entries that follow `after`, up to and including `last`. Empty at the end.
void ReadPage(Backend& backend, const std::string& stream, EntryId after, EntryId last,
              Callback<std::vector<Entry>> done);

// Like ReadPage, but with no end: it waits up to `wait` for an entry. It uses no group.
void AwaitPage(Backend& backend, const std::string& stream, EntryId after, Millis wait,
               Callback<std::vector<Entry>> done);

// Nothing if the stream no longer has that entry.
void ReadEntry(Backend& backend, const std::string& stream, EntryId id,
               Callback<std::optional<Entry>> done);

void DeleteEntry(Backend& backend, const std::string& stream, EntryId id, Callback<Ok> done);

// For each master of a cluster, a key that is routed to it.
void KeysOfShards(Backend& backend, Callback<std::vector<std::string>> done);

struct StreamsPage {
  std::vector<std::string> names;  // Without our own streams.
  std::string cursor;              // "0" after the last page.
};

// Lists the streams on the node that holds `shard_key`, whoever made them. The first cursor is "0".
void ScanStreams(Backend& backend, const std::string& shard_key, const std::string& cursor,
                 Callback<StreamsPage> done);

}  // namespace redisstream
