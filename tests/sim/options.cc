#include "tests/sim/options.h"

#include <map>

#include "redisstream/model/values.h"

namespace redisstream::sim {
namespace {

std::map<std::string_view, Sabotage> Saboteurs() {
  return {{"ack-unhandled", Sabotage::kAckUnhandled}, {"charge-unseen", Sabotage::kChargeUnseen},
          {"repeat-writes", Sabotage::kRepeatWrites}, {"swallow-acks", Sabotage::kSwallowAcks},
          {"open-early", Sabotage::kOpenEarly},       {"open-late", Sabotage::kOpenLate},
          {"no-failover", Sabotage::kNoFailover},     {"no-delay", Sabotage::kNoDelay},
          {"mute-drops", Sabotage::kMuteDrops},       {"deaf-watch", Sabotage::kDeafWatch},
          {"no-key-shared", Sabotage::kNoKeyShared},  {"litter", Sabotage::kLitter},
          {"hide-marks", Sabotage::kHideMarks},       {"raise-marks", Sabotage::kRaiseMarks},
          {"no-identity", Sabotage::kNoIdentity},     {"no-receipts", Sabotage::kNoReceipts},
          {"no-memory-wake", Sabotage::kNoMemoryWake}};
}

}  // namespace

std::string Options::Usage() {
  std::string usage = R"(Usage: simulator [OPTION VALUE]...

Runs one seed after another until every amount below is reached. REDIS_SERVER selects the server.

  --seed N         the first seed (1)
  --seeds N        how many seeds (1)
  --messages N     how many confirmed messages
  --faults N       how many faults
  --seconds N      how much real time
  --length N       simulated seconds of faults in each seed (150)
  --trace LEVEL    print all that happens: `events`, or `commands` for Redis's traffic too
  --sabotage NAME  break a guarantee on purpose:
)";
  for (const auto& [name, how] : Saboteurs()) usage += Cat(std::string(21, ' '), name, '\n');
  return usage;
}

Result<Options> Options::Parse(std::span<const std::string_view> arguments) {
  Options options;
  const std::map<std::string_view, std::uint64_t*> numbers{
      {"--seed", &options.first_seed},   {"--seeds", &options.seeds},
      {"--messages", &options.messages}, {"--faults", &options.faults},
      {"--seconds", &options.seconds},   {"--length", &options.length}};
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    const std::string_view name = arguments[i];
    const std::string_view value = i + 1 < arguments.size() ? arguments[i + 1] : "";
    if (numbers.contains(name)) {
      const std::int64_t number = ParseInteger(value).value_or(-1);
      if (number < 0) return Invalid(Cat(name, " needs a whole number, not '", value, "'"));
      *numbers.at(name) = static_cast<std::uint64_t>(number);
    } else if (name == "--trace") {
      if (value != "events" && value != "commands")
        return Invalid(Cat("no trace level '", value, "'"));
      options.echo = value == "events" ? Trace::Echo::kEvents : Trace::Echo::kEventsAndCommands;
    } else if (name == "--sabotage") {
      if (!Saboteurs().contains(value)) return Invalid(Cat("no sabotage '", value, "'"));
      options.sabotage = Saboteurs().at(value);
      options.sabotage_name = value;
    } else {
      return Invalid(Cat("no option '", name, "'"));
    }
  }
  return options;
}

}  // namespace redisstream::sim
