#pragma once

#include <algorithm>
#include <cstddef>

#include "redisstream/model/error.h"
#include "redisstream/runtime/memory_budget.h"

namespace redisstream {

// The memory that one publish takes until Redis has answered, with the copies that we make.
class Footprint {
 public:
  // `size` is that of a message as it is sent to Redis.
  void AddImmediate(std::size_t size) { Add(immediate_, size); }
  void AddDelayed(std::size_t size) { Add(delayed_, size); }

  // A request is kept in case it is redirected, and is also in the socket's queue. Delayed messages
  // go in steps, so only one step of them is there twice.
  [[nodiscard]] std::size_t held() const {
    return bookkeeping_ + 2 * immediate_ + delayed_ + std::min(delayed_, kLargestStep);
  }

  // Why `share` cannot take it, if so. The error is kInvalid if waiting would not help.
  [[nodiscard]] Status Check(const MemoryBudget::Share& share, const MemoryBudget& budget) const;

 private:
  static constexpr std::size_t kForTheCall = std::size_t{10} << 10;  // Mostly gRPC's.
  static constexpr std::size_t kForEachMessage = 200;
  static constexpr std::size_t kLargestStep = std::size_t{4} << 20;

  void Add(std::size_t& total, std::size_t size) {
    total += size;
    bookkeeping_ += kForEachMessage;
  }

  std::size_t bookkeeping_ = kForTheCall;
  std::size_t immediate_ = 0;
  std::size_t delayed_ = 0;
};

}  // namespace redisstream
