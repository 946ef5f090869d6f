#include "tests/sim/faults.h"

#include "tests/sim/dice.h"

namespace redisstream::sim {
namespace {

constexpr Millis kLongestLinger = 400ms;  // Measured on daprd, for a stream that is closing.

// Most faults are brief. Some outlast a lease, and a few outlast all of a message's retries.
Clock::duration DrawLength() {
  if (OneIn(30)) return Between(25s, 45s);
  return OneIn(4) ? Between(3s, 25s) : Between(10ms, 3s);
}

Millis DrawStep() { return OneIn(8) ? 1h : ToMillis(Between(100ms, 60s)); }

Clock::duration DrawLinger() { return OneIn(2) ? 0ms : Between(1ms, kLongestLinger); }

}  // namespace

// A fault does the most harm while messages are on their way, so most come just after a burst.
void Faults::RunUntil(TimePoint end) {
  After(Between(0ms, scenario_.longest_lull), nullptr, [this, end] {
    if (Now() >= end) return;
    if (!OneIn(3)) targets_.traffic.Burst(AnyOf(targets_.pods));
    After(Between(0ms, OneIn(2) ? 3ms : 60ms), nullptr, [this, end] {
      const Fault fault = AnyOf(scenario_.faults);
      Strike(fault, AnyOf(targets_.pods));
      RunUntil(end);
    });
  });
}

void Faults::Count(Fault fault, std::string_view victim, Clock::duration length) {
  ++count_;
  all_over_ = std::max(all_over_, Now() + length);
  record_.trace.Note({}, {}, victim, "FAULT ", Name(fault), " until ", Now() + length);
}

void Faults::Strike(Fault fault, Pod& pod) {
  const Clock::duration length = DrawLength();
  if (fault == Fault::kRedisRestart || fault == Fault::kRedisWipe) {
    if (!targets_.server.running()) return;
    Count(fault, "redis", length);
    RestartRedis(fault == Fault::kRedisWipe, length);
  } else if (fault == Fault::kClockForward || fault == Fault::kClockBack) {
    Count(fault, "redis", 0ms);
    StepClock(fault == Fault::kClockForward ? DrawStep() : -DrawStep());
  } else if (pod.serving()) {
    const bool needs_app = fault >= Fault::kReopen;
    if (needs_app && pod.role() == Pod::Role::kPublisher) return;
    Count(fault, pod.name(), fault == Fault::kReset ? 0ms : length);
    StrikePod(fault, pod, length);
  }
}

void Faults::StrikePod(Fault fault, Pod& pod, Clock::duration length) {
  const TimePoint until = Now() + length;
  const auto note = [&](Trouble::Kind kind, TimePoint end) {
    record_.history.troubles.push_back({kind, pod.index(), {Now(), end}});
  };
  App& app = pod.daprd().app();
  switch (fault) {
    case Fault::kKill:
      return pod.Kill(length);
    case Fault::kTerminate:
      return pod.Terminate(length);
    case Fault::kFreeze:
      note(Trouble::Kind::kFreeze, until);
      return pod.Freeze(until);
    case Fault::kPartition:
      note(Trouble::Kind::kNetwork, until);
      return targets_.network.Partition(pod.index(), until);
    case Fault::kStall:
      note(Trouble::Kind::kNetwork, until);
      return targets_.network.Stall(pod.index(), until);
    case Fault::kReset:
      note(Trouble::Kind::kReset, Now());
      return targets_.network.Reset(pod.index());
    case Fault::kLoseReplies:
      return targets_.network.LoseReplies(pod.index(), until, [this, index = pod.index()] {
        record_.history.troubles.push_back({Trouble::Kind::kReset, index, {Now(), Now()}});
        record_.trace.Note({}, {}, targets_.pods[index].name(), "loses the reply to a write");
      });
    case Fault::kReopen:
      return Reopen(pod, length);
    case Fault::kSibling:
      return OpenSibling(pod, length);
    case Fault::kAppDown:
      app.down_until = std::max(app.down_until, until);
      return;
    case Fault::kAppCrash:
      return pod.daprd().CrashApp(length);
    case Fault::kAppFailing:
      app.failing_until = std::max(app.failing_until, until);
      return;
    default:
      Abandon(Cat(Name(fault), " is no fault of a pod"));
  }
}

// The new subscription opens before the old one closes, just after, or after a while.
void Faults::Reopen(Pod& pod, Clock::duration length) {
  const std::size_t topic = Dice()() % record_.history.topics.size();
  const std::vector<std::size_t> open = pod.daprd().OpenSubscriptions(topic);
  const auto reopen = [this, &pod, topic] {
    pod.daprd().Open(topic);
    if (OneIn(2)) targets_.traffic.Burst(pod);
  };
  const int order = Pick(0, 2);
  if (order == 0) reopen();
  for (const std::size_t subscription : open) pod.daprd().Close(subscription, DrawLinger());
  if (order != 0) pod.Later(order == 1 ? 0ms : length, reopen);
}

// After a while one of the two closes.
void Faults::OpenSibling(Pod& pod, Clock::duration length) const {
  const std::size_t topic = Dice()() % record_.history.topics.size();
  pod.daprd().Open(topic);
  pod.Later(length, [&pod, topic] {
    const std::vector<std::size_t> open = pod.daprd().OpenSubscriptions(topic);
    if (open.size() > 1) pod.daprd().Close(AnyOf(open), DrawLinger());
  });
}

void Faults::RestartRedis(bool lose_data, Clock::duration length) {
  const auto kind = lose_data ? Trouble::Kind::kRedisWiped : Trouble::Kind::kRedisDown;
  record_.history.troubles.push_back({kind, {}, {Now(), Now() + length}});
  targets_.server.Crash(lose_data);
  targets_.network.HangUpAll();
  After(length, nullptr, [this] { targets_.server.Restart(); });
}

void Faults::StepClock(Millis step) {
  targets_.redis.StepClock(step);
  record_.history.clock.push_back({Now(), targets_.redis.ClockMicros() / 1000, step});
  record_.trace.Note({}, {}, "redis", "its clock steps by ", step.count(), " ms");
}

}  // namespace redisstream::sim
