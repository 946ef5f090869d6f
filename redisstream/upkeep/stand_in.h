#pragma once

#include <map>

#include "redisstream/store/schedule.h"

namespace redisstream {

// The longest that a system manager goes without looking for delayed messages.
inline constexpr Millis kIdleManagerTick = 4s;

// Produces the delayed messages that fall due before an idle manager can have heard of them, on
// topics where this instance has just scheduled some. It is safe beside the manager and other
// stand-ins, and leaves failures to the manager.
class StandIn {
 public:
  explicit StandIn(Backend& backend);

  // `due` is when the topic's next message is due, by Redis's clock.
  void Cover(const std::string& topic, std::int64_t due);

 private:
  struct Covered {
    TimePoint until;
    TimePoint next = kNever;
    TimePoint not_before{};
    bool producing = false;
  };

  void Expect(Covered& covered, std::int64_t due);
  void ProduceDue();
  void OnProduced(const std::string& topic, const Result<NextDue>& next);

  Backend& backend_;
  std::map<std::string, Covered> topics_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
