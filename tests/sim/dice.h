// The one source of chance in a run, for the simulator and the library alike.
#pragma once

#include <cstdint>
#include <random>

#include "redisstream/model/time.h"

namespace redisstream::sim {

inline std::mt19937_64& Dice() {
  static std::mt19937_64 dice;
  return dice;
}

// Both ends are included. The standard distributions differ between libraries, so none is used.
inline int Pick(int low, int high) {
  return low + static_cast<int>(Dice()() % static_cast<std::uint64_t>(high - low + 1));
}

inline bool OneIn(int odds) { return Pick(1, odds) == 1; }

inline Clock::duration Between(Clock::duration low, Clock::duration high) {
  return low + Clock::duration(Dice()() % static_cast<std::uint64_t>((high - low).count() + 1));
}

template <typename List>
auto& AnyOf(List& list) {
  return list[Dice()() % list.size()];
}

}  // namespace redisstream::sim
