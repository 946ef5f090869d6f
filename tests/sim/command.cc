#include "tests/sim/command.h"

#include <algorithm>
#include <array>

#include "tests/sim/text.h"

namespace redisstream::sim {
namespace {

// All clients share one real connection, so none may change its state or make it wait.
constexpr auto kNotSimulated = std::to_array<std::string_view>(
    {"AUTH", "BLPOP", "BZPOPMIN", "CLIENT", "HELLO", "SELECT", "SUBSCRIBE", "WAIT", "WATCH"});

std::ptrdiff_t ToNumber(std::string_view word) { return std::stol(std::string(word)); }

// XREAD or XREADGROUP: options in any order, then STREAMS, the keys, and an ID for each.
void TakeOutBlock(Words words, Command& command) {
  auto option = words.begin() + 1;
  while (*option != "STREAMS") {
    if (*option == "BLOCK") {
      command.block = Millis(ToNumber(option[1]));
      option = words.erase(option, option + 2);
    } else if (*option == "GROUP") {
      option += 3;
    } else {
      option += *option == "NOACK" ? 1 : 2;
    }
    if (option >= words.end()) Abandon(command.name + " without STREAMS");
  }
  if (!command.block) return;
  const auto keys = option + 1;
  command.awaits.assign(keys, keys + (words.end() - keys) / 2);
  command.wire = Encode(words);
}

}  // namespace

Command Command::From(const Words& words, std::string_view wire) {
  Command command{std::string(words.at(0)), std::string(wire)};
  const std::string& name = command.name;
  if (name == "EVAL" || name == "EVALSHA") {
    command.changes.assign(words.begin() + 3, words.begin() + 3 + ToNumber(words.at(2)));
  } else if (name == "XADD" || name == "XTRIM" || name == "XDEL") {
    command.changes.emplace_back(words.at(1));
  } else if (name == "XGROUP") {
    command.changes.emplace_back(words.at(2));
  } else if (name == "DEL" || name == "UNLINK") {
    command.changes.assign(words.begin() + 1, words.end());
  } else if (name == "XREAD" || name == "XREADGROUP") {
    TakeOutBlock(words, command);
  } else if (std::ranges::count(kNotSimulated, name) > 0) {
    Abandon(name + " is not simulated");
  }
  return command;
}

}  // namespace redisstream::sim
