// All that happened in a run, as an outsider who sees everything would tell it. The checks read
// nothing else. Messages, subscriptions and deliveries are known by their index in History.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redisstream/model/entry_id.h"
#include "redisstream/model/time.h"

namespace redisstream::sim {

// The documented defaults. They are repeated here so that a change to the library's cannot move
// the checks with it.
inline constexpr Millis kLease = 10s;
inline constexpr Millis kParkedLease = 5min;
inline constexpr Millis kStaleAfter = 5s;
inline constexpr Millis kProcessingTimeout = 60s;

// The simulated network.
inline constexpr Clock::duration kLongestHop = 900us;
inline constexpr Millis kLongestRetransmission = 6400ms;

inline constexpr std::string_view kSharedGroup = "workers";
inline constexpr std::string_view kPayloadStart = "<m";

// Both ends are included.
struct Span {
  TimePoint from;
  TimePoint until;

  [[nodiscard]] bool Overlaps(Span other) const {
    return from <= other.until && other.from <= until;
  }
  [[nodiscard]] bool Contains(TimePoint time) const { return Overlaps({time, time}); }
};

struct Topic {
  enum class Kind {
    kQueue,       // `all`, in one group.
    kOrdered,     // The same, with `failover` and `concurrency: 1`.
    kBroadcast,   // `live`, in a group for each pod.
    kSharedLive,  // `live`, in one group.
  };

  std::string name;
  Kind kind;
  std::size_t concurrency = 10;
  int keys = 0;  // With any, it is `key_shared`, and most messages have one of so many keys.
  bool annotated = false;
  Millis max_lag = kOff;
  bool jumps = false;
  std::vector<std::size_t> stored{};  // Its messages, in the order in which Redis stored them.

  [[nodiscard]] bool durable() const { return kind == Kind::kQueue || kind == Kind::kOrdered; }
  [[nodiscard]] std::string GroupOf(const std::string& member) const {
    return kind == Kind::kBroadcast ? member : std::string(kSharedGroup);
  }
};

enum class Retention { kNone, kMaxLength, kTimeToLive, kTrimAcked };
inline constexpr std::size_t kMaxLength = 300;
inline constexpr Millis kTimeToLive = 30s;

// Redis remembers a write for at least this long, and publishers repeat theirs only within it.
inline constexpr Millis kLongWindow = 2min;

// What a message does to the application that gets it.
enum class Nature { kGood, kFlaky, kBad, kHangsOnce, kHangs, kCrashesApp, kCrashesPod };

// One message, from its publish on. If it is stored again, that copy is a Publication of its own.
struct Publication {
  enum class Outcome { kUnknown, kConfirmed, kRefused };
  struct Handout {  // Redis sent the entry to a pod, which may not have got it.
    std::size_t pod;
    TimePoint time;
  };
  struct Letter {
    TimePoint time;
    int attempts;
    bool after_reply = false;  // A pod had been told by then that an earlier letter is written.
  };

  std::size_t topic = 0;
  std::size_t pod = 0;
  Nature nature = Nature::kGood;
  int key = 0;  // 0 for none.
  Millis delay = kOff;
  TimePoint published{};
  Outcome outcome = Outcome::kUnknown;  // Refused only if each repeat of the publish was.
  TimePoint answered = kNever;          // The first confirmation, or else the last answer.

  EntryId id{};
  std::size_t position = 0;  // In Topic::stored.
  TimePoint stored = kNever;
  std::int64_t stored_by_redis = 0;  // Redis's clock, in Unix milliseconds.
  TimePoint trimmed = kNever;
  TimePoint wiped = kNever;  // Lost with Redis's data.

  std::vector<Handout> handouts{};
  std::vector<std::size_t> deliveries{};
  std::vector<Letter> letters{};
  bool letter_confirmed = false;
  std::vector<std::size_t> copies{};  // Those that were stored after this one.
};

struct Subscription {
  std::size_t topic = 0;
  std::size_t pod = 0;
  std::string member;  // A pod that restarts under its old name is the same member.
  std::string group;
  TimePoint opened{};
  TimePoint closing = kNever;  // From then on the application takes nothing from it.
  TimePoint closed = kNever;
  std::vector<std::size_t> deliveries{};
};

struct Delivery {
  enum class End {
    kNotYet,
    kSuccess,
    kFailure,
    kUnseen,   // daprd answered that the application never got it.
    kCrashed,  // The application died with it.
    kClosed,   // Its subscription closed, and the pod had not been paused.
    kDrained,  // Its subscription closed after a pause.
    kKilled,   // Its pod was killed.
  };

  std::size_t message = 0;
  std::size_t subscription = 0;
  EntryId id{};
  TimePoint sent{};
  TimePoint turn = kNever;  // When nothing was ahead of it in daprd any more.
  bool seen = false;        // The application got it.
  TimePoint ended = kNever;
  End end = End::kNotYet;
  int missed = 0;  // Its annotation.
};

// A fault that can stand between a pod and Redis.
struct Trouble {
  enum class Kind { kKill, kFreeze, kNetwork, kReset, kRedisDown, kRedisWiped };

  Kind kind;
  std::optional<std::size_t> pod;  // Nothing if it is Redis's.
  Span span;

  [[nodiscard]] bool Hits(std::size_t other) const { return pod.value_or(other) == other; }
};

// Redis's clock, from some moment until its next step.
struct ClockSetting {
  TimePoint since;
  std::int64_t unix_millis;  // Its reading at that moment.
  Millis step;
};

// Entries that the library counted as dropped.
struct Drop {
  enum class Kind {
    kTrimmed,
    kOther,
    kInLostReply,  // Redis gave the count, in a reply that never arrived.
  };

  std::size_t topic;
  std::string group;
  TimePoint time;
  std::int64_t count;
  Kind kind;
};

// Redis has moved a group's cursor to the tail.
struct Jump {
  std::size_t topic;
  std::string group;
  TimePoint time;
};

// What Redis has for an open group when the run ends: pending entries, or else an index of none.
struct Leftover {
  std::size_t topic;
  std::string group;
  std::int64_t count;
  EntryId oldest;
  std::string index{};
};

struct History {
  std::vector<Topic> topics;
  Retention retention = Retention::kNone;
  bool publishers_trim = false;
  int max_deliver = 0;

  std::vector<Publication> messages;
  std::vector<Subscription> subscriptions;
  std::vector<Delivery> deliveries;  // In the order of sending.
  std::vector<Trouble> troubles;
  std::vector<ClockSetting> clock;  // The first is from the start, and has no step.
  std::vector<TimePoint> process_starts;
  std::vector<Drop> drops;
  std::vector<Jump> jumps;
  std::vector<std::string> inventions;  // Deliveries whose payload nobody published.
  std::uint64_t parkings = 0;           // How often a member took or renewed a long lease.

  TimePoint calm = kNever;  // What is published from then on meets no fault.
  TimePoint end{};
  std::vector<Leftover> leftovers;

  static std::string Payload(std::size_t number) {
    return std::string(kPayloadStart) + std::to_string(number) + '>';
  }

  [[nodiscard]] std::optional<std::size_t> NumberOf(std::string_view payload) const {
    if (!payload.starts_with(kPayloadStart)) return {};
    std::size_t number = 0;
    std::from_chars(payload.begin() + kPayloadStart.size(), payload.end(), number);
    if (number >= messages.size() || payload != Payload(number)) return {};
    return number;
  }

  // The copy of a message that has this ID. If none has, the message itself.
  [[nodiscard]] std::size_t CopyOf(std::size_t number, EntryId id) const {
    for (const std::size_t copy : messages[number].copies) {
      if (messages[copy].id == id) return copy;
    }
    return number;
  }

  std::size_t Add(const Delivery& delivery) {
    messages[delivery.message].deliveries.push_back(deliveries.size());
    subscriptions[delivery.subscription].deliveries.push_back(deliveries.size());
    deliveries.push_back(delivery);
    return deliveries.size() - 1;
  }
};

}  // namespace redisstream::sim
