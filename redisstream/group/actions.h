// What the ledger asks its owner to do.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>

#include "redisstream/model/event.h"
#include "redisstream/model/message.h"

namespace redisstream {

enum class SubscriberId : std::uint32_t {};

// Never reused, so a late answer cannot be taken for that of a later attempt.
enum class DeliveryId : std::uint64_t {};

struct Send {
  SubscriberId to;
  DeliveryId delivery;
  std::shared_ptr<const Entry> entry;
};

// The entry is finished. `how` is kAcked if it was handled, else the way in which it was dropped.
struct Ack {
  EntryId id;
  EventKind how;
  std::string cause{};
};

// Record the failures in Redis, then call Ledger::Settled.
struct Defer {
  EntryId id;
  int failures;
  Millis idle;
  Millis wait;
  bool keep;          // The ledger does the waiting, to hold later entries back.
  std::string cause;  // Empty if this is no retry, but a dead letter that could not be written.
};

// Write a dead letter and ack the entry, then call Ledger::Settled.
struct Bury {
  Entry entry;
  std::string cause;
};

// A delivery ran past processingTimeout.
struct Stuck {
  EntryId id;
};

using Action = std::variant<Send, Ack, Defer, Bury, Stuck>;

}  // namespace redisstream
