// What Redis answers to the commands of commands.h.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redisstream/model/message.h"
#include "redisstream/model/settings.h"

namespace redisstream {

// The entries that wait in Redis for any member to take them.
struct Waiting {
  std::optional<Millis> due;  // How soon the first is due. Unset if there are none.
  bool released = false;      // Some were handed back, and go before anything new.
};

struct Joined {
  bool wait = false;     // Nothing was done: other members may be about to retake their leases.
  std::int64_t now = 0;  // By Redis's clock.
  DeliverPolicy policy = DeliverPolicy::kLive;
  bool alone = true;
  EntryId cursor{};
  bool again = false;  // With `wait`: the store had to look something up, and can now try at once.
};

// How the group stands, as a sync found it.
struct Standing {
  bool usurped = false;  // Another process holds our name. Nothing else is set.
  std::int64_t now = 0;
  bool lapsed = false;    // Our lease was gone, so others may have taken our entries.
  bool restored = false;  // The group had vanished, and has been recreated.
  // The group had vanished or gone back, and the newest entry that it had read is gone too.
  bool stream_lost = false;
  DeliverPolicy policy = DeliverPolicy::kLive;
  bool standby = false;
  bool more = false;  // Abandoned entries are left to deal with.
  bool alone = true;  // Every other member is dead, or has left.
  std::int64_t peers = 0;
  std::int64_t ready_peers = 0;     // Those that accept work.
  std::int64_t pending = 0;         // Entries pending under our name.
  std::optional<EntryId> cursor{};  // Only a thorough sync finds it.
  Waiting waiting{};
  std::optional<Millis> again{};  // How soon there may be something to deal with.
  EntryId last_wake{};            // This sync covers the wakes up to here.
  bool parked = false;
  // From a thorough sync: how many quick ones may follow, so that on average a sync costs the same
  // on any topic.
  std::int64_t quick_syncs = 0;

  [[nodiscard]] bool durable() const { return policy != DeliverPolicy::kLive; }
};

struct Batch {
  std::vector<Entry> entries;
  bool woken = false;                      // Another member has changed something.
  std::optional<EntryId> first_pending{};  // What the read's check found, if it had one.
  std::optional<EntryId> tail{};           // If the read asked for it. 0-0 for an empty stream.
};

// What ended a watch: an entry of either stream. With neither, the topic may have changed.
struct News {
  std::optional<EntryId> entry{};
  std::optional<EntryId> wake{};
};

struct Taken {
  // What ended the reading of new entries.
  enum class Stop {
    kLimit,  // It did not get to read, or has done as much as one script may.
    kRoom,   // It has all that was asked for.
    kFull,   // As many entries wait behind their keys as may.
    kEnd,    // The stream has no more.
  };

  std::vector<Entry> entries;
  Waiting waiting{};
  // The rest is for key_shared.
  Stop stopped_by = Stop::kLimit;
  std::optional<EntryId> cursor{};  // The group has read every entry up to here.
  std::vector<EntryId> followed{};  // Those of `entries` that another waits behind.
};

struct Released {
  std::optional<EntryId> resume_after;  // Unset when all entries have been looked at.
  EntryId cursor{};
  Waiting waiting{};
};

struct Acked {
  std::optional<Waiting> waiting{};  // Under key_shared, where an ack can free an entry.
};

enum class Recorded { kDone, kNotOurs, kTrimmed };

enum class Left { kDone, kMoreToGiveBack };

}  // namespace redisstream
