#include "redisstream/model/time.h"

namespace redisstream {

TimePoint Clock::now() { return std::chrono::steady_clock::now(); }

std::int64_t UnixMillis() {
  return ToMillis(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace redisstream
