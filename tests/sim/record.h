#pragma once

#include "tests/sim/history.h"
#include "tests/sim/options.h"
#include "tests/sim/trace.h"

namespace redisstream::sim {

// What every part of a run writes to.
struct Record {
  Record(History start, const Options& options)
      : history(std::move(start)), trace(history, options.echo), sabotage(options.sabotage) {}

  [[nodiscard]] bool Sabotaged(Sabotage how) const { return sabotage == how; }

  History history;
  Trace trace;
  const Sabotage sabotage;
};

}  // namespace redisstream::sim
