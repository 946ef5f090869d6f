#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "redisstream/store/upkeep_replies.h"

namespace redisstream {

struct Alert {
  std::string_view name;
  std::string group;  // Empty if it is about the topic.
  std::string detail;
};

// What is wrong with a topic. It goes by the figures alone, so a new manager finds the same. An
// alert about something that happened lasts for `memory`.
std::vector<Alert> AlertsFor(const TopicFigures& topic, Millis memory);

}  // namespace redisstream
