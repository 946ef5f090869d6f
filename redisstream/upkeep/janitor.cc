#include "redisstream/upkeep/janitor.h"

#include "redisstream/model/text.h"

namespace redisstream {

// Each step renews the lease, so the lease lasts at least two intervals.
Janitor::Janitor(Backend& backend, const std::string& topic, const Settings& settings,
                 const std::string& token)
    : backend_(backend),
      settings_(settings),
      token_(token),
      report_(backend.report.About(topic)),
      lease_(std::max(settings.lease, 2 * settings.upkeep_interval)),
      timer_(backend.loop, [this] { Run(); }) {
  timer_.After(Jittered(settings.upkeep_interval, 0.1, 0.5));
}

void Janitor::Run() {
  busy_ = true;
  RunJanitor(backend_, report_.scope().topic, token_, lease_, {settings_.lease, more_},
             lifetime_.Bind([this](const Result<JanitorStep>& step) { OnStep(step); }));
}

void Janitor::OnStep(const Result<JanitorStep>& step) {
  busy_ = false;
  const bool continued = std::exchange(more_, step.ok() && step->more);
  const Millis interval = Jittered(settings_.upkeep_interval, 0.85, 1.0);
  if (!step.ok()) {
    fault_.Fail(report_, "cannot trim: " + step.error().message);
    return timer_.After(interval);
  }
  fault_.Clear(report_);
  held_ = step->held;
  if (!continued && std::exchange(blocker_, step->blocker) != step->blocker && !blocker_.empty()) {
    report_.About(report_.scope().topic, blocker_)
        .Warn("trimming is held back by the group " + Quoted(blocker_));
  }
  if (!held_) return timer_.After(Jittered(lease_, 2.5, 3.0));
  timer_.After(more_ ? 1ms : interval);
}

}  // namespace redisstream
