#pragma once

#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>

#include "redisstream/model/time.h"

namespace redisstream::sim {

// When every run begins.
inline constexpr TimePoint kStart{std::chrono::hours(1000)};

// In seconds, such as "1.5000".
inline std::ostream& operator<<(std::ostream& out, Clock::duration span) {
  return out << std::fixed << std::setprecision(4) << std::chrono::duration<double>(span).count();
}

// In seconds since the run began.
inline std::ostream& operator<<(std::ostream& out, TimePoint time) {
  return time == kNever ? out << "never" : out << (time - kStart);
}

template <typename... Parts>
std::string Cat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return std::move(text).str();
}

// Ends a run that cannot go on. The seed counts as failed.
[[noreturn]] inline void Abandon(const std::string& cause) {
  std::cout << std::flush;
  std::cerr << "simulator: " << cause << '\n';
  std::_Exit(2);
}

}  // namespace redisstream::sim
