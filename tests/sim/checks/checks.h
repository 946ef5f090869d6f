// The guarantees of docs/guarantees.md, as functions of a history.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/sim/history.h"

namespace redisstream::sim {

struct Violation {
  std::string_view check;
  std::string what;
  std::size_t topic;
  std::vector<std::size_t> messages;  // Those whose story explains it.
  Span span;                          // When it came about.
};

using Violations = std::vector<Violation>;

// Every check.
Violations Check(const History& history);

// The checks that more time could still satisfy.
Violations Unsettled(const History& history);

// storage.cc
void CheckNothingInvented(const History& history, Violations& found);
void CheckStoredOnce(const History& history, Violations& found);
void CheckBuriedOnce(const History& history, Violations& found);
void CheckNothingLost(const History& history, Violations& found);
void CheckRetention(const History& history, Violations& found);
void CheckNotEarly(const History& history, Violations& found);

// delivery.cc
void CheckOrder(const History& history, Violations& found);
void CheckWindows(const History& history, Violations& found);
void CheckAttempts(const History& history, Violations& found);

// keys.cc
void CheckKeys(const History& history, Violations& found);

// marks.cc
void CheckMarks(const History& history, Violations& found);

// live.cc
void CheckNoReplay(const History& history, Violations& found);
void CheckNoGap(const History& history, Violations& found);

// ending.cc
void CheckDropsCounted(const History& history, Violations& found);
void CheckNoFalseLoss(const History& history, Violations& found);
void CheckProgress(const History& history, Violations& found);
void CheckAwake(const History& history, Violations& found);

}  // namespace redisstream::sim
