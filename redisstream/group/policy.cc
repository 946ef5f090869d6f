#include "redisstream/group/policy.h"

#include <algorithm>

#include "redisstream/model/annotations.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr int kInterruptionsAllowed = 3;

// A member reads ahead what it can handle in this time. That covers a round trip to Redis, and is
// well inside kLongestUnsent.
constexpr Millis kReadAheadTime = 200ms;

}  // namespace

std::string DeadLetterStream(const DeliverySettings& settings, std::string_view topic,
                             bool durable) {
  if (!settings.dead_letter_stream.empty() || !durable) return settings.dead_letter_stream;
  return "dlq-" + settings.group + '-' + std::string(topic);
}

Drop Policy::GiveUp(std::string cause, EventKind reason) const {
  return {reason, std::move(cause), DeadLetterStream(settings_, topic_, durable_)};
}

std::optional<Drop> Policy::OnArrival(const Entry& entry) const {
  const bool selected = settings_.tags.Matches(Trim(Lookup(entry.message.metadata, "tag"))) &&
                        !(settings_.no_local && entry.origin == settings_.group);
  if (selected || settings_.outbox) return {};
  return Drop{EventKind::kFiltered, "not selected by tags or noLocal"};
}

std::optional<Drop> Policy::AtItsTurn(const Entry& entry, const Turn& turn) const {
  const std::size_t size = turn.size + (annotates() ? kAnnotationBytes : 0);
  if (size > static_cast<std::size_t>(settings_.max_message_bytes)) {
    return GiveUp(std::to_string(size) + " bytes" +
                  (annotates() ? ", with the room that annotate takes," : "") +
                  " is more than maxMessageBytes");
  }
  if (OutOfAttempts(entry.failures)) {
    return GiveUp(MustGoAlone(entry) ? "its subscriber kept ending while it had this message"
                                     : "no attempts are left");
  }
  if (durable_) return {};
  if (entry.failures > 0 && IsStale(turn.since_first_delivery))
    return GiveUp("its retry came later than staleAfter", EventKind::kStale);
  // An operator who replays a dead letter knows that it is old.
  const Millis age = entry.replayed ? 0ms : turn.age;
  if (settings_.max_lag != kOff && age > settings_.max_lag)
    return Drop{EventKind::kLagged, "older than maxLag"};
  if (turn.jumped_past && !entry.replayed)
    return Drop{EventKind::kLagged, "passed by a jump to the tail"};
  // daprd would answer for it without calling the application, and a gap's mark would go with it.
  if (annotates() && HasExpired(entry.message, turn.redis_millis))
    return Drop{EventKind::kStale, "its ttlInSeconds has run out"};
  // Or an application that comes back after an hour would get that hour's backlog.
  if (IsStale(turn.unreachable) && IsStale(std::max(age, turn.held)))
    return GiveUp("the application was unreachable for longer than staleAfter", EventKind::kStale);
  return {};
}

std::optional<Drop> Policy::AfterFailure(const Entry& entry, Millis since_first_delivery,
                                         const std::string& cause) const {
  if (OutOfAttempts(entry.failures)) return GiveUp(cause);
  if (IsStale(since_first_delivery + RetryWait(entry.failures)))
    return GiveUp(cause, EventKind::kStale);
  return {};
}

// daprd never answers for an outbox event whose state is missing, so each further attempt would
// only hang another daprd.
std::optional<Drop> Policy::AfterTimeout(const Entry& entry, Millis since_first_delivery,
                                         const std::string& cause) const {
  if (!settings_.outbox) return AfterFailure(entry, since_first_delivery, cause);
  return GiveUp(cause +
                ": most likely this outbox event's transaction was rolled back, or it was already "
                "forwarded. daprd looks for its state for ever, and a serial daprd must be "
                "restarted to go on");
}

bool Policy::IsTooOldFor(const Entry& entry, EntryId start) const {
  return !durable_ && entry.id <= start && !entry.replayed;
}

bool Policy::MustGoAlone(const Entry& entry) {
  return entry.interruptions >= kInterruptionsAllowed;
}

Millis Policy::RetryWait(int failures) const {
  if (failures == 0) return 0ms;
  if (OutOfAttempts(failures)) return kDeadLetterRetry;
  const std::size_t step = std::min(static_cast<std::size_t>(failures), settings_.back_off.size());
  return settings_.back_off[step - 1];
}

Millis Policy::LongestRetryWait() const {
  return std::max(std::ranges::max(settings_.back_off), kDeadLetterRetry);
}

bool Policy::OutOfAttempts(int failures) const {
  return settings_.max_deliver > 0 && failures >= settings_.max_deliver;
}

// Where it can, this leaves a message one attempt for another member.
int Policy::FailuresInARow() const {
  constexpr std::int64_t kFewest = 2;
  constexpr std::int64_t kMost = 5;
  if (settings_.max_deliver == 0) return kMost;
  return static_cast<int>(std::clamp(settings_.max_deliver - 1, kFewest, kMost));
}

std::size_t Policy::ReadAhead(const Pace& pace, bool has_peers) const {
  const auto depth = static_cast<std::size_t>(settings_.queue_depth);
  if (failover() || (!durable_ && !has_peers)) return depth;  // Nobody else wants the entries.

  std::size_t limit = has_peers ? 2 * pace.concurrency : depth;
  const Clock::duration latency =
      std::max(pace.latency.value_or(0ms), has_peers ? pace.silence : 0ms);
  if (latency > 0ms) {
    const auto rounds = static_cast<std::size_t>(kReadAheadTime / latency);
    limit = std::min(limit, rounds * pace.concurrency);
  }
  // Dropping takes no time, so a run of drops doubles each read, however slow the handler is.
  return std::min(depth, std::max(limit, pace.dropped));
}

}  // namespace redisstream
