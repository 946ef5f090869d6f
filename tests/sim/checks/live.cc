// Where a `live` subscription starts: nothing from before its opening, and everything after.
#include <algorithm>
#include <utility>

#include "tests/sim/checks/facts.h"

namespace redisstream::sim {
namespace {

// An opening is placed to within a round trip, and entry IDs count in milliseconds.
constexpr Clock::duration kOpeningError = 2 * kLongestHop + 1ms;

// The time that a member takes to leave its group, when nothing is in its way.
constexpr Millis kLeaving = 100ms;

// Within this time a member finds an entry that went astray, such as in a read that it gave up on.
constexpr Millis kRecovery = kLease;

using Subscriptions = std::vector<const Subscription*>;

Subscriptions InGroupOf(const History& history, const Subscription& one) {
  Subscriptions group;
  for (const Subscription& other : history.subscriptions) {
    if (other.topic == one.topic && other.group == one.group) group.push_back(&other);
  }
  return group;
}

// A member that had parked by `since` stays until the topic's next entry is a lease old. This is
// that time, or `since` if the topic was not quiet for long enough.
TimePoint ParkedUntil(const History& history, const Subscription& subscription, TimePoint since) {
  TimePoint until = subscription.closed + kParkedLease;
  for (const std::size_t number : history.topics[subscription.topic].stored) {
    const TimePoint stored = history.messages[number].stored;
    if (stored < since - kLease) continue;
    return stored < since - kOpeningError ? since : std::min(until, stored + kLease + 1ms);
  }
  return until;
}

// While Redis may count the subscription's member as having the group open. One that could not
// leave stays until its lease ends, and a late packet or a backward step puts that off.
Span Presence(const History& history, const Subscription& subscription) {
  if (subscription.closed == kNever) return {subscription.opened, kNever};
  TimePoint until = subscription.closed + kLeaving;
  for (const Trouble& trouble : history.troubles) {
    const Span felt{trouble.span.from, trouble.span.until + kLongestRetransmission};
    if (!trouble.Hits(subscription.pod) || !felt.Overlaps({subscription.closed, until})) continue;
    const bool late_packets = trouble.kind == Trouble::Kind::kNetwork;
    until = std::max(until, (late_packets ? felt.until : subscription.closed + kLeaving) + kLease);
    until = std::max(until, ParkedUntil(history, subscription, trouble.span.from));
  }
  for (const ClockSetting& setting : history.clock) {
    if (setting.step < 0ms && Span{subscription.closed - kLease, until}.Contains(setting.since)) {
      until += std::min(-setting.step, kLease);
    }
  }
  return {subscription.opened, until};
}

// A step back can also put Redis's clock inside a lease that had lapsed, where nobody who joins
// at that time can tell it from a running one.
bool LooksPresentAt(const History& history, const Subscription& subscription, TimePoint when) {
  if (subscription.closed > when) return false;
  const Span lease{subscription.closed - kLease, Presence(history, subscription).until};
  Millis stepped{0};
  for (const ClockSetting& setting : history.clock) {
    if (Span{lease.from, when}.Contains(setting.since)) stepped += setting.step;
  }
  return stepped < 0ms && lease.Contains(when + stepped);
}

// Since when the group had been open without a break, at a subscription's opening.
TimePoint OpenSince(const std::vector<Span>& presences, TimePoint opened) {
  for (std::size_t i = presences.size(); i-- > 0;) {
    if (presences[i].Contains(opened)) opened = presences[i].from;
  }
  return opened;
}

// The first time from `since` on at which a subscription was sent a later entry than `message`.
// Those of other keys do not count, as they need not wait for it.
TimePoint PassedAt(const History& history, const Subscription& subscription,
                   const Publication& message, TimePoint since) {
  const auto sent = [&](std::size_t index) { return history.deliveries[index].sent; };
  for (auto index = std::ranges::lower_bound(subscription.deliveries, since, {}, sent);
       index != subscription.deliveries.end(); ++index) {
    const Publication& other = history.messages[history.deliveries[*index].message];
    if (other.position > message.position && other.key == message.key) return sent(*index);
  }
  return kNever;
}

// Each time for which daprd turned away all that the subscription was sent, if that lasted for
// staleAfter.
std::vector<Span> Outages(const History& history, const Subscription& subscription) {
  std::vector<std::pair<TimePoint, bool>> answers{
      {std::min(subscription.closed, history.end), true}};
  for (const std::size_t index : subscription.deliveries) {
    const Delivery& delivery = history.deliveries[index];
    const bool verdict =
        delivery.end == Delivery::End::kSuccess || delivery.end == Delivery::End::kFailure;
    const bool away =
        delivery.end == Delivery::End::kUnseen || delivery.end == Delivery::End::kCrashed;
    if (verdict || away) answers.emplace_back(delivery.ended, verdict);
  }
  std::ranges::sort(answers);
  std::vector<Span> outages;
  TimePoint since = kNever;
  for (const auto& [time, reached] : answers) {
    if (reached && since != kNever && time - since >= kStaleAfter) outages.push_back({since, time});
    since = reached ? kNever : std::min(since, time);
  }
  return outages;
}

// Finds the gaps in what one subscription's group was sent.
class GapFinder {
 public:
  GapFinder(const History& history, const Subscription& subscription)
      : history_(history),
        subscription_(subscription),
        group_(InGroupOf(history, subscription)),
        shared_(history.topics[subscription.topic].kind == Topic::Kind::kSharedLive) {}

  [[nodiscard]] bool IsGap(const Publication& message) const {
    if (!Owed(message) || Reached(message)) return false;
    // A subscription that closes gives up its backlog, so it must have outlived the entry's turn.
    const TimePoint turn = TurnOf(message);
    const bool stays = subscription_.closing == kNever;
    if (!stays && (turn == kNever || CalmAfter(turn) > subscription_.closing)) return false;
    if (Lagged(message, turn)) return false;
    const Span wait{message.stored, turn == kNever ? history_.end : turn + kRecovery};
    return !WasRemoved(message, wait) && !WentStale(message, wait) && !StartUnknowable(message) &&
           !(shared_ && LeaseLost(message, wait));
  }

 private:
  [[nodiscard]] bool Owed(const Publication& message) const {
    const bool own = message.pod == subscription_.pod && message.published >= subscription_.opened;
    return (own || message.stored > subscription_.opened + kOpeningError) &&
           message.stored < subscription_.closing;
  }

  [[nodiscard]] bool Reached(const Publication& message) const {
    return std::ranges::any_of(message.deliveries, [&](std::size_t index) {
      const Delivery& delivery = history_.deliveries[index];
      return delivery.end != Delivery::End::kUnseen &&
             history_.subscriptions[delivery.subscription].group == subscription_.group;
    });
  }

  // When whoever held the entry had moved on or closed, and then this subscription had moved on.
  [[nodiscard]] TimePoint TurnOf(const Publication& message) const {
    TimePoint free = message.stored;
    for (const Publication::Handout& handout : message.handouts) {
      for (const Subscription* holder : group_) {
        if (holder->pod != handout.pod || holder == &subscription_) continue;
        if (!Span{holder->opened, holder->closed}.Contains(handout.time)) continue;
        free = std::max(
            free, std::min(PassedAt(history_, *holder, message, handout.time), holder->closed));
      }
    }
    return PassedAt(history_, subscription_, message, free);
  }

  // The end of the first undisturbed kRecovery from `turn` on. Probes overtake older entries while
  // the application is away, and nothing is sent while the lease may have ended.
  [[nodiscard]] TimePoint CalmAfter(TimePoint turn) const {
    std::vector<Span> disturbances = LeaseThreats(history_, subscription_.pod);
    for (const std::size_t index : subscription_.deliveries) {
      const Delivery& delivery = history_.deliveries[index];
      if (delivery.end == Delivery::End::kUnseen || delivery.end == Delivery::End::kCrashed)
        disturbances.push_back({delivery.sent, delivery.ended});
    }
    std::ranges::sort(disturbances, {}, &Span::from);
    for (const Span& disturbance : disturbances) {
      if (disturbance.from > turn + kRecovery) break;
      turn = std::max(turn, std::min(disturbance.until, history_.end));
    }
    return turn + kRecovery;
  }

  static bool Held(const Publication& message, std::size_t pod) {
    return std::ranges::count(message.handouts, pod, &Publication::Handout::pod) > 0;
  }

  // trimAcked stops waiting for a live group whose members have all been gone for a while.
  [[nodiscard]] bool WasRemoved(const Publication& message, Span wait) const {
    if (wait.Contains(RemovedAt(history_, message))) return true;
    return wait.Contains(message.trimmed) &&
           std::ranges::any_of(LeaseThreats(history_, subscription_.pod), [&](Span threat) {
             return Span{threat.from + kLease, threat.until}.Contains(message.trimmed);
           });
  }

  // A subscription that opens out of Redis's reach finds its start by comparing IDs with Redis's
  // clock. If the two have parted, it starts when it gets through, rather than risk a replay.
  [[nodiscard]] bool StartUnknowable(const Publication& message) const {
    Span cut_off{subscription_.opened, subscription_.opened + kOpeningError};
    for (const Trouble& trouble : history_.troubles) {
      if (trouble.Hits(subscription_.pod) && Silence(trouble).Overlaps(cut_off)) {
        cut_off.until = std::max(cut_off.until, Silence(trouble).until);
      }
    }
    const bool stepped = std::ranges::any_of(history_.clock, [&](const ClockSetting& setting) {
      return setting.step != 0ms && cut_off.Contains(setting.since);
    });
    const bool ahead = std::cmp_greater(message.id.millis, message.stored_by_redis);
    return cut_off.Contains(message.stored) && (stepped || ahead);
  }

  // It grew older than staleAfter at a member whose application could not be reached.
  [[nodiscard]] bool WentStale(const Publication& message, Span wait) const {
    // The wait goes on for as long as the application keeps going away again.
    for (const std::size_t index : subscription_.deliveries) {
      const Delivery& delivery = history_.deliveries[index];
      if (delivery.end == Delivery::End::kUnseen && wait.Contains(delivery.ended)) {
        wait.until = std::max(wait.until, delivery.ended + kStaleAfter);
      }
    }
    const auto stale_in = [&](Span outage) {
      const std::int64_t latest = RedisClockIn(history_, outage).most;
      const Millis by_id{latest - static_cast<std::int64_t>(message.id.millis)};
      const auto age = std::max<Clock::duration>(by_id, outage.until - message.stored);
      return outage.Overlaps(wait) && age + kOpeningError >= kStaleAfter;
    };
    return std::ranges::any_of(group_, [&](const Subscription* holder) {
      return Held(message, holder->pod) && wait.Overlaps({holder->opened, holder->closed}) &&
             std::ranges::any_of(Outages(history_, *holder), stale_in);
    });
  }

  // It was older than maxLag by its turn, or the group jumped while it waited. Probes are no turn.
  [[nodiscard]] bool Lagged(const Publication& message, TimePoint turn) const {
    const Millis max_lag = history_.topics[message.topic].max_lag;
    if (max_lag == kOff) return false;
    if (turn != kNever)
      turn = PassedAt(history_, subscription_, message, CalmAfter(turn) - kRecovery);
    const Span wait{message.stored, std::min(turn, history_.end)};
    const std::int64_t latest = RedisClockIn(history_, wait).most;
    const Millis by_id{latest - static_cast<std::int64_t>(message.id.millis)};
    return std::max<Clock::duration>(by_id, wait.until - wait.from) + kOpeningError >= max_lag ||
           std::ranges::any_of(history_.jumps, [&](const Jump& jump) {
             return jump.topic == message.topic && jump.group == subscription_.group &&
                    wait.Contains(jump.time);
           });
  }

  // What a dead member held is dropped. And if this member counts as dead, one that joins has the
  // group to itself, and skips.
  [[nodiscard]] bool LeaseLost(const Publication& message, Span wait) const {
    const bool joined = std::ranges::any_of(group_, [&](const Subscription* other) {
      return other->member != subscription_.member && wait.Overlaps({other->opened, other->closed});
    });
    if (joined && AnyOverlaps(LeaseThreats(history_, subscription_.pod), wait)) return true;
    return std::ranges::any_of(message.handouts, [&](const Publication::Handout& handout) {
      return AnyOverlaps(LeaseThreats(history_, handout.pod), {handout.time, wait.until});
    });
  }

  const History& history_;
  const Subscription& subscription_;
  const Subscriptions group_;
  const bool shared_;
};

}  // namespace

// A subscription that joins other members may get their backlog, but nothing older than that.
void CheckNoReplay(const History& history, Violations& found) {
  for (const Subscription& subscription : history.subscriptions) {
    if (history.topics[subscription.topic].durable()) continue;
    std::vector<Span> everyone;
    std::vector<Span> others;
    for (const Subscription* other : InGroupOf(history, subscription)) {
      everyone.push_back(Presence(history, *other));
      if (LooksPresentAt(history, *other, subscription.opened))
        everyone.back().until = subscription.opened + kLease;
      if (other->member != subscription.member) others.push_back(everyone.back());
    }
    const TimePoint group_opened = OpenSince(everyone, subscription.opened);
    for (const std::size_t index : subscription.deliveries) {
      const Delivery& delivery = history.deliveries[index];
      const TimePoint stored = history.messages[delivery.message].stored;
      if (stored >= subscription.opened - kOpeningError) continue;
      const bool joined =
          AnyOverlaps(others, {std::min(subscription.opened, delivery.sent), delivery.sent});
      if (joined && stored >= group_opened - kOpeningError) continue;
      found.push_back(
          {"replay",
           Cat(History::Payload(delivery.message), ", stored at ", stored, ", was sent to s",
               delivery.subscription, ", which opened at ", subscription.opened),
           subscription.topic,
           {delivery.message},
           {stored, delivery.sent}});
    }
  }
}

void CheckNoGap(const History& history, Violations& found) {
  for (std::size_t index = 0; index < history.subscriptions.size(); ++index) {
    const Subscription& subscription = history.subscriptions[index];
    const Topic& topic = history.topics[subscription.topic];
    if (topic.durable()) continue;
    const GapFinder finder(history, subscription);
    for (const std::size_t number : topic.stored) {
      const Publication& message = history.messages[number];
      if (!finder.IsGap(message)) continue;
      found.push_back({"gap",
                       Cat(History::Payload(number), ", stored at ", message.stored,
                           ", never reached the group of s", index, ", which ", subscription.member,
                           " opened at ", subscription.opened),
                       subscription.topic,
                       {number},
                       {message.stored, message.stored + 2 * kLease}});
    }
  }
}

}  // namespace redisstream::sim
