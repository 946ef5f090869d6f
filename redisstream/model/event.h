#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "redisstream/model/entry_id.h"
#include "redisstream/model/time.h"

namespace redisstream {

enum class EventKind {
  // The normal flow.
  kPublished,
  kScheduled,
  kDuplicate,  // Confirmed, and not stored again.
  kDelivered,
  kAcked,
  kRetried,
  kClaimed,
  kExpired,  // Trimmed by retention.
  // Ways in which a group does not get a message handled.
  kFiltered,
  kSkipped,
  kStale,
  kLagged,
  kGivenUp,
  kDeadLettered,
  kTrimmed,
  // Trouble.
  kPublishFailed,
  kStuck,
  kKeysFull,  // As many entries wait behind their keys as may.
  kFault,
  kRecovered,
  kReconnected,
  kWarning,
  kPaused,
  kResumed,
  // State.
  kNotice,
  kRole,
  kAlertRaised,
  kAlertCleared,
  kOpened,
  kClosed,
};

// Whom an event is about. Topic and group are empty where they do not apply.
struct Scope {
  std::string component;
  std::string topic{};
  std::string group{};

  auto operator<=>(const Scope&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Event {
  EventKind kind;
  std::string_view detail{};    // Never a secret or a payload.
  std::optional<EntryId> id{};  // With a count above 1, one of the entries.
  std::int64_t count = 1;
  Millis age{0};  // For kDelivered: the time since the publish.
};

// The seam that logs and metrics hang on. Called on the loop.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void On(const Scope& scope, const Event& event) = 0;
};

// An observer bound to one scope.
class Reporter {
 public:
  Reporter(Observer& observer, Scope scope) : observer_(&observer), scope_(std::move(scope)) {}

  [[nodiscard]] Reporter About(std::string topic, std::string group = {}) const {
    return {*observer_, {scope_.component, std::move(topic), std::move(group)}};
  }
  [[nodiscard]] const Scope& scope() const { return scope_; }

  void operator()(const Event& event) const {
    if (event.count > 0) observer_->On(scope_, event);
  }
  void Warn(std::string_view detail) const { (*this)({EventKind::kWarning, detail}); }
  void Note(std::string_view detail) const { (*this)({EventKind::kNotice, detail}); }

 private:
  Observer* observer_;
  Scope scope_;
};

// Whether some recurring work is failing. Reports each failure, and the recovery once.
class FaultState {
 public:
  void Fail(const Reporter& report, std::string cause) {
    cause_ = std::move(cause);
    report({EventKind::kFault, cause_});
  }
  void Clear(const Reporter& report) {
    if (!cause_.empty()) report({EventKind::kRecovered, std::exchange(cause_, {})});
  }
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  std::string cause_;
};

}  // namespace redisstream
