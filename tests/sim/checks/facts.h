// Questions about a history that several checks ask.
#pragma once

#include "tests/sim/checks/checks.h"
#include "tests/sim/text.h"

namespace redisstream::sim {

// When the group's application first succeeded with the message, or kNever.
TimePoint HandledAt(const History& history, const Publication& message, std::string_view group);

// When a durable group was done with the message, by a success or a dead letter, or kNever.
TimePoint FinishedAt(const History& history, const Publication& message);

// When the message left the stream in a way that may lose it: with Redis's data, or by a limit
// other than trimAcked. Otherwise kNever.
TimePoint RemovedAt(const History& history, const Publication& message);

// When Redis last lost its data. The start of the run if it never did.
TimePoint LastWipe(const History& history);

// How often Redis lost its data in a span, or was away because of that.
std::int64_t WipesIn(const History& history, Span span);

// The least and the most that Redis's clock read in a span, in Unix milliseconds.
struct ClockRange {
  std::int64_t least;
  std::int64_t most;
};
ClockRange RedisClockIn(const History& history, Span span);

// The times at which a member may take living ones for dead: it started within a lease after a
// forward step of Redis's clock, and so could not notice the step.
std::vector<Span> UnnoticedSteps(const History& history);

// From the start of a trouble until the pod is surely in touch with Redis again.
Span Silence(const Trouble& trouble);

// The times at which a pod's member may have died or lost its lease, one span for each cause.
std::vector<Span> LeaseThreats(const History& history, std::size_t pod);

bool AnyOverlaps(const std::vector<Span>& spans, Span span);

}  // namespace redisstream::sim
