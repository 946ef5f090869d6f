#include "redisstream/upkeep/janitor.h"

#include <algorithm>

#include "redisstream/model/text.h"

namespace redisstream {

// Each step renews the lease, so the lease lasts at least two intervals.
Janitor::Janitor(Backend& backend, const std::string& topic, const Settings& settings,
                 const std::string& token, const bool& may_sleep)
    : backend_(backend),
      settings_(settings),
      token_(token),
      may_sleep_(may_sleep),
      report_(backend.report.About(topic)),
      lease_(std::max(settings.lease, 2 * settings.upkeep_interval)),
      timer_(backend.loop, [this] { Run(); }) {
  timer_.After(Jittered(settings.upkeep_interval, 0.1, 0.5));
}

void Janitor::Wake() {
  if (std::exchange(wanted_at_, TimePoint{}) != TimePoint{} && asleep_)
    timer_.NoLaterThan(Clock::now() + Jittered(settings_.upkeep_interval, 0.1, 0.5));
}

void Janitor::WakeAt(std::int64_t due) {
  constexpr Millis kLongestSleep = 24h;  // The steady clock cannot hold every time that Redis can.
  const Millis wait = std::clamp(Millis(due - backend_.clock.Now()), 0ms, kLongestSleep);
  wanted_at_ = std::min(wanted_at_, Clock::now() + wait);
  if (asleep_) timer_.NoLaterThan(wanted_at_);
}

void Janitor::Run() {
  held_ = held();
  asleep_ = may_sleep_ && Clock::now() < wanted_at_;
  if (asleep_) return timer_.At(wanted_at_);
  wanted_at_ = kNever;
  ran_at_ = Clock::now();
  busy_ = true;
  RunJanitor(backend_, report_.scope().topic, token_, lease_, {settings_.lease, more_}, audited_,
             lifetime_.Bind([this](const Result<JanitorStep>& step) { OnStep(step); }));
}

void Janitor::OnStep(const Result<JanitorStep>& step) {
  busy_ = false;
  const bool continued = std::exchange(more_, step.ok() && step->more);
  const Millis interval = Jittered(settings_.upkeep_interval, 0.85, 1.0);
  if (!step.ok() || more_) Wake();
  if (!step.ok()) {
    fault_.Fail(report_, "cannot trim: " + step.error().message);
    return timer_.After(interval);
  }
  fault_.Clear(report_);
  held_ = step->held;
  audited_ = step->audited;
  if (const std::optional<std::int64_t> due = step->trim_due) WakeAt(*due);
  if (!continued && std::exchange(blocker_, step->blocker) != step->blocker && !blocker_.empty()) {
    report_.About(report_.scope().topic, blocker_)
        .Warn("trimming is held back by the group " + Quoted(blocker_));
  }
  if (!held_) return timer_.After(Jittered(lease_, 2.5, 3.0));
  timer_.After(more_ ? 1ms : interval);
}

}  // namespace redisstream
