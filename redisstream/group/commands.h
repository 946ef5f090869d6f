// What a member's state machines ask for. They do none of it: runtime/feed.cc does.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "redisstream/model/annotations.h"
#include "redisstream/model/event.h"
#include "redisstream/model/message.h"
#include "redisstream/model/settings.h"

namespace redisstream {

enum class SubscriberId : std::uint32_t {};

// Never reused, so a late answer cannot be taken for that of a later attempt.
enum class DeliveryId : std::uint64_t {};

namespace command {

// Enter the group. In this and in Sync, a lease that ended before `dead_before`, by Redis's clock,
// is dead.
struct Join {
  EntryId start;  // Where the stream ended when the first subscription opened.
  std::int64_t dead_before;
  bool after_outage;  // Members whose leases have lapsed may be about to come back.
};

// Renew the lease, repair the group, and learn how it stands.
struct Sync {
  EntryId position;  // Where to recreate the group if it has vanished.
  bool accepts_work = true;
  bool yield = false;  // Give up the active role.
  std::optional<DeliverPolicy> policy{};
  // 0 just after an outage, when the other members may not have reconnected yet.
  std::int64_t dead_before = 0;
  Millis claim_after = kOff;  // Claim what a foreign consumer has held for this long.
  // Also find the group's cursor and count its losses. That is slow on a topic with many groups.
  bool thorough = true;
  bool in_doubt = false;  // Something has failed, so not even a very crowded topic is spared that.
  bool heard_wake = false;  // A watch has heard a wake, and so has every other member's.
  // Park the lease for `park_for` if nothing is pending, and no entry follows `quiet_after`.
  std::optional<EntryId> quiet_after{};
  Millis park_for = kOff;
};

// Give back all that is pending under our name, and end the lease.
struct Leave {
  bool needs_group;  // Be refused if the group has vanished, so that we can restore it first.
};

// Get new entries, with XREADGROUP. Under `annotate` that runs in a script, and cannot block.
struct Read {
  // Whose pending entries to look at straight after the read, to find what a stray read took.
  enum class Check { kNobody, kOurs, kEveryone };

  std::size_t count;
  Millis block;    // kOff for a read that does not wait. One that does needs a reader.
  bool wakeable;   // Another member may end it through the wake stream.
  bool audit;      // First count what was trimmed ahead of the cursor.
  bool find_tail;  // First look up the stream's last entry.
  Check check;
  EntryId after;  // We know what became of every entry up to here.
};

// End the read that is in flight. Its reply still comes.
struct CancelRead {};

// Wait, without taking anything, until one of these streams has an entry after the given ID.
struct Watch {
  std::optional<EntryId> after;       // The topic's stream.
  std::optional<EntryId> wake_after;  // The group's wake stream.
};

// End the watch. No reply comes.
struct Unwatch {};

// Take entries that wait in Redis and are due. Under key_shared this is also how new entries are
// read, and it takes only those whose key is free.
struct Take {
  std::size_t count;
  std::size_t bytes;
  bool ordered;                 // Take them by ID, due or not.
  std::vector<EntryId> except;  // Leave these to other members.
  bool wake;                    // Tell another member if released entries are left.
  bool probe = false;           // Take only an entry that was handed back, and has never failed.
  // Under key_shared: also read new entries. The group has read every entry up to here.
  std::optional<EntryId> read_after{};
  bool new_first = false;  // They go before the retries that are due.
};

// Move a live group's cursor to the stream's tail. The reply is that tail.
struct Jump {};

// Hand back to the group whatever is pending under our name, except `keep`.
struct Release {
  std::vector<EntryId> keep;
  EntryId after;
  bool wake;  // Tell another member, as we will not take them again.
};

// Make entries that we hold pending again, in a group that was recreated.
struct Restore {
  struct Item {
    EntryId id;
    int failures;
  };
  std::vector<Item> entries;
};

// Write an entry's count of failed attempts, and park it for `wait` unless we keep it.
struct Record {
  EntryId id;
  int failures;
  Millis idle;  // What Redis's idle time is set to.
  Millis wait;
  bool keep;
  bool wake = false;
  bool surely_ours = true;  // No other member can have had it, so make it pending if it is not.
  std::uint64_t ticket = 0;
};

// Write how often an entry's delivery has been interrupted. Nothing waits for this.
struct NoteInterruptions {
  EntryId id;
  int count;
};

// Write a dead letter.
struct Bury {
  std::shared_ptr<const Entry> entry;
  std::string stream;
  std::string cause;
};

struct Ack {
  std::vector<EntryId> ids;
};

// Hand an entry to daprd.
struct Send {
  SubscriberId to;
  DeliveryId delivery;
  std::shared_ptr<const Entry> entry;
  std::optional<Annotations> annotations{};
};

// Log and count an event.
struct Report {
  EventKind kind;
  std::string detail{};
  std::optional<EntryId> id{};
};

// Tell the rest of the instance about the feed.
enum class Announce { kOpened, kActive, kStandingBy, kClosed };

}  // namespace command

using Command =
    std::variant<command::Join, command::Sync, command::Leave, command::Read, command::CancelRead,
                 command::Watch, command::Unwatch, command::Take, command::Jump, command::Release,
                 command::Restore, command::Record, command::NoteInterruptions, command::Bury,
                 command::Ack, command::Send, command::Report, command::Announce>;
using Commands = std::vector<Command>;

}  // namespace redisstream
