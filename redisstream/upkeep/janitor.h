#pragma once

#include "redisstream/store/retention.h"

namespace redisstream {

// One subscribing instance's part in trimming one stream: the work while it holds the lease, and an
// occasional claim while it does not. In an instance with many topics it sleeps, and lets its lease
// lapse, until the stream is read from or something is due.
class Janitor {
 public:
  // `settings`, `token` and `may_sleep` must outlive it.
  Janitor(Backend& backend, const std::string& topic, const Settings& settings,
          const std::string& token, const bool& may_sleep);

  // Asks for one more turn, no sooner than it would have come without sleeping.
  void Wake();

  // Asks for a turn at this time of Redis's clock.
  void WakeAt(std::int64_t due);

  // It may hold the lease, or be about to.
  [[nodiscard]] bool should_resign() const { return held() || busy_; }
  [[nodiscard]] bool held() const { return held_ && (!asleep_ || Clock::now() < ran_at_ + lease_); }

 private:
  void Run();
  void OnStep(const Result<JanitorStep>& step);

  Backend& backend_;
  const Settings& settings_;
  const std::string& token_;
  const bool& may_sleep_;
  const Reporter report_;
  const Millis lease_;
  bool held_ = false;
  bool busy_ = false;
  bool more_ = false;
  bool asleep_ = false;
  TimePoint ran_at_;
  TimePoint wanted_at_ = kNever;
  std::string blocker_;
  std::string audited_;
  FaultState fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
