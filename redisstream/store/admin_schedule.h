// An operator's commands on a topic's scheduled messages.
#pragma once

#include <string>
#include <vector>

#include "redisstream/store/backend.h"

namespace redisstream {

// Tells one scheduled message from every other. The default comes before them all.
struct SchedulePlace {
  std::int64_t due = INT64_MIN;
  std::string number;
  std::string digest;  // Of its data.
};

struct ListedMessage {
  SchedulePlace place;
  std::string data;
};

// The next few messages in the order of delivery. Empty at the end.
void ReadSchedule(Backend& backend, const std::string& topic, const SchedulePlace& after,
                  Callback<std::vector<ListedMessage>> done);

// False if the message is no longer scheduled.
void Unschedule(Backend& backend, const std::string& topic, const SchedulePlace& place,
                Callback<bool> done);

}  // namespace redisstream
