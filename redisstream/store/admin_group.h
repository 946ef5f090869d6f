#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redisstream/store/backend.h"
#include "redisstream/store/script_call.h"
#include "redisstream/store/upkeep_replies.h"

namespace redisstream {

// What an operator's change to a group did, or would do.
struct GroupChange {
  enum class Outcome {
    kDone,
    kUnchanged,  // The durable group was already there.
    kAdopted,    // The group was already there, and is now durable.
    kNoGroup,
    kInUse,
    kNotBuiltIn,
    kCaughtUp,    // It has nothing to read, so nothing tells a waiting reader from a dead one.
    kUnattended,  // It is live and has no member, so the next to open it would skip the entry.
    kTrimmed,
    kMayBeTrimmed,  // It has no member, and a limit could remove the entry before one comes.
    kNoConsumer,    // Nothing shows whose group it is.
  };

  struct Count {
    std::int64_t value;
    bool exact;  // If not, counting stopped early to spare Redis.
  };

  Outcome outcome;
  std::string user;  // Who has it in use.
  bool durable;
  EntryId cursor;
  Count lag;
  std::int64_t pending;
  std::optional<Millis> idle;
  EntryId new_cursor;
  Count new_lag;
  Count dropped;  // Pending entries that a reset does not deliver again.
};

struct GroupReader {
  std::string name;
  std::string role;  // member, active, standby or foreign.
  std::int64_t pending;
  bool ready;  // A member that accepts work.
};

struct PendingPage {
  struct Holder {
    std::string name;
    std::string kind;  // member, gone (a member whose lease has lapsed), waiting or foreign.
    std::int64_t pending;
  };
  struct Item {
    EntryId id;
    std::string holder;
    Millis idle;
    std::int64_t attempts;
    std::optional<Millis> due_in;  // For a waiting entry.
  };

  bool group_exists;
  std::vector<Holder> holders;  // Of all that is pending, not only of this page.
  std::vector<Item> entries;
};

// An operator's commands on one group. Each checks its condition and acts in one step.
class GroupAdmin {
 public:
  struct Terms {
    Millis quiet;  // How long a foreign consumer must have been idle.
    bool apply;    // Without it, nothing is written.
  };

  // A position that is clamped to the end of any stream.
  static constexpr EntryId kTail{UINT64_MAX, 0};

  GroupAdmin(Backend& backend, std::string topic, std::string group);

  void Roster(Callback<std::vector<GroupReader>> done) const;

  // At most `count` entries, and fewer if that is many. There are none at the end.
  void Pending(EntryId after, std::int64_t count, Callback<PendingPage> done) const;

  // The caller must register the topic afterwards, for the manager to watch the group.
  void Create(EntryId cursor, DeliverPolicy policy, Callback<GroupChange> done) const;

  // A durable `policy` also marks the group as such.
  void Reset(EntryId cursor, DeliverPolicy policy, Terms terms, Callback<GroupChange> done) const;
  void Delete(Terms terms, Callback<GroupChange> done) const;

  // `figures` are this group's, from a survey that began at `surveyed_at` by Redis's clock.
  void Prune(Terms terms, bool even_without_consumer, const GroupFigures& figures,
             std::int64_t surveyed_at, Callback<GroupChange> done) const;

  // Makes an acked entry pending again, as one that no member has tried yet.
  void Revive(EntryId id, bool stream_is_limited, Callback<GroupChange> done) const;

 private:
  [[nodiscard]] ScriptCall Call(std::string_view script, Terms terms = {}) const;
  void Change(ScriptCall& call, Callback<GroupChange> done) const;

  Backend& backend_;
  const std::string topic_;
  const std::string group_;
};

}  // namespace redisstream
