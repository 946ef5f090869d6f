// What the upkeep scripts answer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redisstream/model/entry_id.h"
#include "redisstream/model/time.h"
#include "redisstream/store/fields.h"

namespace redisstream {

// Times are Unix milliseconds by Redis's clock, and 0 for "never".

struct GroupFigures {
  static constexpr std::int64_t kUncounted = -1;  // A lag that CountLags has yet to fill in.

  struct Skip {
    std::int64_t count;
    EntryId undo_id;  // A reset to this ID delivers the skipped entries.
    std::int64_t at;
  };

  std::string name;
  bool exists;                  // False if only our record of it is left.
  std::string policy;           // Empty if none of our members has ever had it open.
  std::int64_t attended_until;  // When its members' last lease ends.
  Millis inactive_threshold;
  std::int64_t members;
  bool has_foreign_consumer;
  EntryId cursor;
  std::int64_t lag;
  std::int64_t pending;
  Millis oldest_age;  // Of the oldest entry that is pending or unread.
  std::int64_t lost;  // Trimmed before they were read, in all.
  std::int64_t lost_at;
  std::optional<Skip> last_skip;
  bool lag_is_exact = true;  // If not, counting stopped early to spare Redis.

  [[nodiscard]] bool durable() const { return !policy.empty() && policy != "live"; }
};

struct TopicFigures {
  std::int64_t now;
  std::optional<std::int64_t> length;  // Unset if there is no stream.
  std::int64_t scheduled;
  std::optional<std::int64_t> next_due;
  std::int64_t dead_letter_at;
  std::string janitor;  // The holder's token.
  std::string blocker;  // The group that holds trimming back.
  bool more_to_trim;
  std::optional<std::int64_t> trim_due;  // When trimming may next have work, if nothing is added.
  std::string contents;                  // It changes whenever an entry is added or removed.
  std::vector<GroupFigures> groups;
};

// These decode the replies of describe.lua and survey.lua.
GroupFigures ToGroupFigures(const Fields& row);
TopicFigures ToTopicFigures(const Fields& survey);

struct Announced {
  std::vector<std::string> differing;  // Other instances' limits, as "setting:value".
  bool empty;
  std::optional<std::int64_t> trim_due;
};

struct JanitorStep {
  bool held = false;
  bool more = false;
  std::string blocker{};
  std::optional<std::int64_t> trim_due{};
  std::string
      audited{};  // The stream's `contents`, if every group's losses are counted up to them.
};

// A topic as the registry had it. The stamp changes at each registration.
struct Registration {
  std::string topic;
  std::string stamp;
};

struct Election {
  bool held;
  std::string manager;  // The holder's token. Empty if there is none.
  std::string epoch;
  std::vector<Registration> due;
  std::optional<std::int64_t> next_due;  // Of any topic. Only the manager learns it.
};

struct RegistryPage {
  std::vector<Registration> topics;
  std::string cursor;  // "0" after the last page.
};

}  // namespace redisstream
