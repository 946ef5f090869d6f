#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "redisstream/model/error.h"
#include "tests/sim/trace.h"

namespace redisstream::sim {

// Ways to break a guarantee from outside the library, which show that the checks notice.
enum class Sabotage {
  kNone,
  kAckUnhandled,  // daprd reports success when the application is down.
  kChargeUnseen,  // daprd reports an ordinary failure when the application is down.
  kRepeatWrites,  // The network runs each XADD twice.
  kSwallowAcks,   // The network changes the ID in each XACK.
  kOpenEarly,     // daprd subscribes a second before it tells the application.
  kOpenLate,      // daprd subscribes a second after it has told the application.
  kNoFailover,    // daprd leaves out `subscribeType`.
  kNoDelay,       // daprd leaves out `deliverAfter`.
  kMuteDrops,     // The metrics miss every drop.
  kDeafWatch,     // The network hides new entries from each XREAD.
  kNoKeyShared,   // daprd leaves out `subscribeType: key_shared`.
  kLitter,        // Another client keeps adding an ID to each group's `retries`.
  kHideMarks,     // daprd leaves out `missed`.
  kRaiseMarks,    // daprd adds one to each `missed`.
  kNoIdentity,    // daprd leaves out `idempotencyKey`.
  kNoReceipts,    // Another client deletes each receipt.
  kNoMemoryWake,  // The loop never runs the task that wakes readers who wait for memory.
};

struct Options {
  static Result<Options> Parse(std::span<const std::string_view> arguments);
  static std::string Usage();

  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 1;  // Seeds go on until all four of these are reached.
  std::uint64_t messages = 0;
  std::uint64_t faults = 0;
  std::uint64_t seconds = 0;
  std::uint64_t length = 150;  // Simulated seconds of faults in each seed.
  Trace::Echo echo = Trace::Echo::kNothing;
  Sabotage sabotage = Sabotage::kNone;
  std::string sabotage_name;
};

}  // namespace redisstream::sim
