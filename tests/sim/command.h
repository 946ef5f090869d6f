#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redisstream/model/time.h"
#include "tests/sim/resp.h"

namespace redisstream::sim {

// What the simulator must know of a client's command in order to run it.
struct Command {
  static Command From(const Words& words, std::string_view wire);

  std::string name;
  std::string wire;                    // Without BLOCK, since the real Redis must never wait.
  std::vector<std::string> changes{};  // The keys in which it may add, trim or delete a stream.
  std::optional<Millis> block{};       // For a blocking read. 0 is for ever.
  std::vector<std::string> awaits{};   // The streams of a blocking read.
};

}  // namespace redisstream::sim
