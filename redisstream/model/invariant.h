#pragma once

#include <cstdlib>
#include <iostream>

namespace redisstream {

// Ends the process if one of our own rules is broken, in every build: going on could lose a
// message, while a crash only repeats some. Never use it for what daprd or Redis sends.
inline void Invariant(bool holds, const char* rule) {
  if (holds) return;
  std::cerr << "dapr-redisstream: internal error: this must hold, and does not: " << rule << '\n';
  std::abort();
}

}  // namespace redisstream
