#pragma once

#include <map>

#include "redisstream/group/commands.h"
#include "redisstream/model/backoff.h"

namespace redisstream {

// Gets each entry's latest count of attempts into Redis, however many tries that takes. A Record
// sets absolute values, so repeating one is harmless.
class Recorder {
 public:
  explicit Recorder(Commands& commands) : commands_(commands) {}

  // Replaces any earlier record of that entry, whose reply will then mean nothing.
  void Start(command::Record record);
  void Cancel(EntryId id);

  // Our lease has lapsed, so other members may have finished these entries.
  void Disown();

  // Whether this is the good reply to the entry's latest record. After a bad one it tries again.
  bool OnReply(const command::Record& record, bool ok, TimePoint now);

  // Sends what is due, if the lease is held. With `wake`, another member is told of each entry
  // that is parked. Returns when it must be called again, at the latest.
  TimePoint Advance(TimePoint now, bool lease_held, bool wake);

  [[nodiscard]] bool idle() const { return due_.empty() && sent_.empty(); }

 private:
  Commands& commands_;
  std::map<EntryId, command::Record> due_;
  std::map<EntryId, command::Record> sent_;
  std::uint64_t tickets_ = 0;
  TimePoint retry_at_;
  Backoff backoff_{50ms, 2s};
};

}  // namespace redisstream
