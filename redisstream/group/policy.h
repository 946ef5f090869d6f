// Every rule for skipping, retrying, giving up and reading ahead.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "redisstream/model/event.h"
#include "redisstream/model/settings.h"

namespace redisstream {

// How long an entry waits when its dead letter could not be written.
inline constexpr Millis kDeadLetterRetry = 1s;

// An entry that a member has not sent within this time goes to a member that can send it.
inline constexpr Millis kLongestUnsent = 500ms;

// Empty if given-up entries are only counted.
std::string DeadLetterStream(const DeliverySettings& settings, std::string_view topic,
                             bool durable);

// daprd publishes an outbox event again as it gets it, so those get no annotations.
inline bool Annotates(const DeliverySettings& settings) {
  return settings.annotate && !settings.outbox;
}

// The end of an entry that does not get handled.
struct Drop {
  EventKind reason;
  std::string cause;
  std::string dead_letter_stream{};  // Empty if the entry is only acked and counted.
};

class Policy {
 public:
  // What is known about an entry whose turn to be sent has come.
  struct Turn {
    std::size_t size;             // As a delivery.
    Millis since_first_delivery;  // 0 if there was none.
    Millis age;                   // Since the publish, going by the entry's ID.
    Millis held;                  // Since this member got it.
    Millis unreachable;           // How long nobody in the group could have been given it.
    bool jumped_past = false;     // The group has jumped to a tail at or beyond it.
    std::int64_t redis_millis = 0;
  };
  // What is known about how fast a member gets through its entries.
  struct Pace {
    std::size_t concurrency;                 // Of all its subscriptions.
    std::optional<Clock::duration> latency;  // From a send to its answer. Unset before the first.
    Clock::duration silence;                 // How long an answer has been owed.
    std::size_t dropped;                     // Entries dropped since one was last sent.
  };

  // `settings` must outlive the policy.
  Policy(const DeliverySettings& settings, std::string topic)
      : settings_(settings), topic_(std::move(topic)) {}

  // The group decides this, and not the settings alone: a durable group stays so.
  void SetDurable(bool durable) { durable_ = durable; }
  [[nodiscard]] bool durable() const { return durable_; }
  [[nodiscard]] bool failover() const {
    return settings_.subscribe_type == SubscribeType::kFailover;
  }
  [[nodiscard]] bool annotates() const { return Annotates(settings_); }
  [[nodiscard]] bool jumps() const { return settings_.max_lag_action == MaxLagAction::kJump; }
  [[nodiscard]] const std::string& topic() const { return topic_; }

  // Each of these says whether an entry ends at that point, and how.
  [[nodiscard]] std::optional<Drop> OnArrival(const Entry& entry) const;
  [[nodiscard]] std::optional<Drop> AtItsTurn(const Entry& entry, const Turn& turn) const;
  [[nodiscard]] std::optional<Drop> AfterFailure(const Entry& entry, Millis since_first_delivery,
                                                 const std::string& cause) const;
  [[nodiscard]] std::optional<Drop> AfterTimeout(const Entry& entry, Millis since_first_delivery,
                                                 const std::string& cause) const;
  [[nodiscard]] Drop GiveUp(std::string cause, EventKind reason = EventKind::kGivenUp) const;

  // Whether the entry is from before a subscription that opened when the stream ended at `start`,
  // and so must not go to it.
  [[nodiscard]] bool IsTooOldFor(const Entry& entry, EntryId start) const;

  // Whether the entry may be what keeps ending its subscriber. Then nothing is sent beside it, and
  // each delivery is charged beforehand, since we may not live to see its end.
  static bool MustGoAlone(const Entry& entry);

  // The wait after an entry's latest failure.
  [[nodiscard]] Millis RetryWait(int failures) const;
  [[nodiscard]] Millis LongestRetryWait() const;
  [[nodiscard]] bool OutOfAttempts(int failures) const;

  // After this many failures in a row, the subscription is more likely at fault than the messages.
  [[nodiscard]] int FailuresInARow() const;

  // How many unsent entries a member may hold.
  [[nodiscard]] std::size_t ReadAhead(const Pace& pace, bool has_peers) const;

 private:
  // Whether a live group has waited too long for something.
  [[nodiscard]] bool IsStale(Millis waited) const {
    return !durable_ && waited > settings_.stale_after;
  }

  const DeliverySettings& settings_;
  const std::string topic_;
  bool durable_ = false;
};

}  // namespace redisstream
