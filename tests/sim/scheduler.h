// Virtual time. Tasks run one at a time, in the order of their times and then of their making.
#pragma once

#include <functional>
#include <string>

#include "redisstream/io/loop.h"

namespace redisstream {
namespace sim {
class Network;
}

// One life of a pod, as the scheduler and the network see it. It lasts until the run ends.
struct Loop::Impl {
  std::string name;
  std::size_t pod = 0;
  sim::Network* network = nullptr;
  TimePoint frozen_until{};  // Its tasks wait until then.
  bool dead = false;         // Its tasks never run.
};

namespace sim {

using Process = Loop::Impl;
using Task = std::function<void()>;

TimePoint Now();

// `owner` is null for a task that belongs to no pod.
void At(TimePoint when, Process* owner, Task task);
inline void After(Clock::duration wait, Process* owner, Task task) {
  At(Now() + wait, owner, std::move(task));
}

void RunFor(Clock::duration span);

// The wall clock, where no fault has stepped it.
std::int64_t WallMicros();

}  // namespace sim
}  // namespace redisstream
