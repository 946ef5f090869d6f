#include "tests/sim/scheduler.h"

#include <map>
#include <vector>

#include "tests/sim/text.h"

namespace redisstream::sim {
namespace {

constexpr std::int64_t kWallStartMicros = 1'800'000'000'000'000;
constexpr int kMostTasksInAnInstant = 1'000'000;

struct OwnedTask {
  Process* owner;
  Task run;
};

struct Agenda {
  TimePoint now = kStart;
  std::multimap<TimePoint, OwnedTask> tasks;  // Equal times stay in the order of insertion.
  std::vector<Task> orphans;                  // A killed process runs no destructors either.
};

Agenda& TheAgenda() {
  static Agenda agenda;
  return agenda;
}

}  // namespace

TimePoint Now() { return TheAgenda().now; }

std::int64_t WallMicros() { return kWallStartMicros + (Now() - kStart) / 1us; }

void At(TimePoint when, Process* owner, Task task) {
  TheAgenda().tasks.emplace(std::max(when, Now()), OwnedTask{owner, std::move(task)});
}

void RunFor(Clock::duration span) {
  Agenda& agenda = TheAgenda();
  const TimePoint end = agenda.now + span;
  int in_this_instant = 0;
  while (!agenda.tasks.empty() && agenda.tasks.begin()->first <= end) {
    auto next = agenda.tasks.extract(agenda.tasks.begin());
    in_this_instant = next.key() == agenda.now ? in_this_instant + 1 : 0;
    agenda.now = next.key();
    auto& [owner, run] = next.mapped();
    if (in_this_instant > kMostTasksInAnInstant) Abandon(Cat("a busy loop at ", agenda.now));
    if (owner != nullptr && owner->dead) {
      agenda.orphans.push_back(std::move(run));
    } else if (owner != nullptr && owner->frozen_until > agenda.now) {
      At(owner->frozen_until, owner, std::move(run));
    } else {
      run();
    }
  }
  agenda.now = end;
}

}  // namespace redisstream::sim
