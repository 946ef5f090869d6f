#pragma once

#include "redisstream/model/event.h"
#include "redisstream/runtime/memory_budget.h"

namespace redisstream {

// Warns when an instance's reading has waited for the memory budget for some seconds on end.
class BudgetAlarm {
 public:
  BudgetAlarm(Loop& loop, Reporter report, const MemoryBudget::Account& reading)
      : report_(std::move(report)), reading_(reading), timer_(loop, [this] { Ring(); }) {}

  // Call this whenever a share of the account may have started or stopped waiting.
  void Check() {
    const bool waits = reading_.waits();
    if (waits != std::exchange(waited_, waits))
      timer_.At(waits ? Clock::now() + kPatience : kNever);
  }

 private:
  static constexpr Millis kPatience = 5s;

  void Ring() {
    waited_ = false;
    if (!reading_.waits()) return;
    report_.Warn(
        "reading waits, because messages that are not yet answered fill --memory-budget. Look for "
        "stuck subscriptions, or raise it");
  }

  const Reporter report_;
  const MemoryBudget::Account& reading_;
  bool waited_ = false;
  Timer timer_;
};

}  // namespace redisstream
