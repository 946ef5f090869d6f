#include "tests/sim/checks/facts.h"

#include <algorithm>

namespace redisstream::sim {
namespace {

// A lease is renewed with two thirds of it left, so a shorter silence than this cannot end it.
constexpr Millis kHarmlessSilence = kLease / 2;

}  // namespace

// TCP's waits double, so getting through can take as long again as the trouble did.
Span Silence(const Trouble& trouble) {
  const auto [from, until] = trouble.span;
  if (trouble.kind == Trouble::Kind::kFreeze) return {from, until + 100ms};
  if (trouble.kind != Trouble::Kind::kNetwork) return {from, until + 1s};
  return {from, until + std::min<Clock::duration>(until - from + 200ms, kLongestRetransmission)};
}

TimePoint HandledAt(const History& history, const Publication& message, std::string_view group) {
  TimePoint first = kNever;
  for (const std::size_t index : message.deliveries) {
    const Delivery& delivery = history.deliveries[index];
    if (delivery.end != Delivery::End::kSuccess) continue;
    if (history.subscriptions[delivery.subscription].group == group) {
      first = std::min(first, delivery.ended);
    }
  }
  return first;
}

TimePoint FinishedAt(const History& history, const Publication& message) {
  const TimePoint buried = message.letters.empty() ? kNever : message.letters.front().time;
  return std::min(buried, HandledAt(history, message, kSharedGroup));
}

TimePoint RemovedAt(const History& history, const Publication& message) {
  return history.retention == Retention::kTrimAcked ? message.wiped
                                                    : std::min(message.wiped, message.trimmed);
}

TimePoint LastWipe(const History& history) {
  TimePoint last = kStart;
  for (const Trouble& trouble : history.troubles) {
    if (trouble.kind == Trouble::Kind::kRedisWiped) last = trouble.span.from;
  }
  return last;
}

std::int64_t WipesIn(const History& history, Span span) {
  return std::ranges::count_if(history.troubles, [&](const Trouble& trouble) {
    return trouble.kind == Trouble::Kind::kRedisWiped && trouble.span.Overlaps(span);
  });
}

ClockRange RedisClockIn(const History& history, Span span) {
  ClockRange range{INT64_MAX, INT64_MIN};
  for (std::size_t i = 0; i < history.clock.size(); ++i) {
    const ClockSetting& setting = history.clock[i];
    const TimePoint next = i + 1 < history.clock.size() ? history.clock[i + 1].since : kNever;
    if (!span.Overlaps({setting.since, next})) continue;
    const auto reading = [&](TimePoint time) {
      return setting.unix_millis + ToMillis(time - setting.since).count();
    };
    range.least = std::min(range.least, reading(std::max(span.from, setting.since)));
    range.most = std::max(range.most, reading(std::min(span.until, next)) + 1);
  }
  return range;
}

std::vector<Span> UnnoticedSteps(const History& history) {
  std::vector<Span> spans;
  for (const ClockSetting& setting : history.clock) {
    if (setting.step <= 0ms) continue;
    for (const TimePoint start : history.process_starts) {
      // Those whom it takes for dead go on until their own leases end.
      if (Span{setting.since, setting.since + kLease}.Contains(start)) {
        spans.push_back({start, start + kLease});
      }
    }
  }
  return spans;
}

std::vector<Span> LeaseThreats(const History& history, std::size_t pod) {
  std::vector<Span> threats = UnnoticedSteps(history);
  Span unbroken{};  // Silences that overlap add up.
  for (const Trouble& trouble : history.troubles) {
    if (!trouble.Hits(pod)) continue;
    const Span silence = Silence(trouble);
    if (silence.from > unbroken.until) unbroken.from = silence.from;
    unbroken.until = std::max(unbroken.until, silence.until);
    if (trouble.kind == Trouble::Kind::kKill || trouble.kind == Trouble::Kind::kRedisWiped) {
      threats.push_back(silence);
    } else if (unbroken.until - unbroken.from >= kHarmlessSilence) {
      threats.push_back(unbroken);
    }
  }
  return threats;
}

bool AnyOverlaps(const std::vector<Span>& spans, Span span) {
  return std::ranges::any_of(spans, [&](Span other) { return other.Overlaps(span); });
}

}  // namespace redisstream::sim
