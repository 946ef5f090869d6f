#include "redisstream/publish/footprint.h"

#include <string>

namespace redisstream {

Status Footprint::Check(const MemoryBudget::Share& share, const MemoryBudget& budget) const {
  const std::size_t peak = held() + immediate_;  // While the request is being made.
  if (peak <= share.RoomForOne()) return Ok{};
  const auto as_size = [](std::size_t bytes) {
    return bytes >> 20 > 0 ? std::to_string(bytes >> 20) + "Mi"
                           : std::to_string(bytes >> 10) + "Ki";
  };
  const std::string limit = "--memory-budget is " + as_size(budget.bytes());
  if (peak > budget.most_for_one_use()) {
    return Invalid("this publish would take at least " + as_size(peak) +
                   " of memory, with each entry's metadata and our copies; " + limit +
                   ", of which publishing may use three quarters; send less at a time");
  }
  return Error{ErrorKind::kUnsent,
               "the publish queue is full: too much waits for Redis, and " + limit};
}

}  // namespace redisstream
