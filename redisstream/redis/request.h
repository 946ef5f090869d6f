#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "redisstream/model/cancellation.h"
#include "redisstream/model/time.h"

namespace redisstream {

struct Script {
  explicit Script(std::string text);

  std::string source;
  std::string sha;
};

// Lets a write that went unanswered be sent again, for as long as Redis would recognise it.
struct Resending {
  TimePoint until;      // This then replaces the request's deadline.
  bool needed = false;  // A copy has gone unanswered. It may have run, or may yet reach Redis.
};

// One or more commands that travel together, to the node that holds `key`. The answer is the
// last reply. If that is an error, it is the first error among the replies. Only the first command
// can be a script.
struct Request {
  Request(std::string routing_key, const std::vector<std::string_view>& command);

  // `arguments` are those after the script itself, starting with the number of keys.
  Request(std::string routing_key, const Script& lua, std::vector<std::string> arguments);

  void Add(const std::vector<std::string_view>& command);

  // A copy for a node that is importing the slot, to be sent after one ASKING. That covers a
  // single command or a transaction, so other commands get one each.
  [[nodiscard]] Request ForImporter() const;

  std::string key;
  std::string wire;                            // The encoded commands, without the script.
  std::vector<std::size_t> later_commands_at;  // Where each one after the first starts in `wire`.
  int replies = 0;
  int answers = 1;  // Above 1, the answer is an array of that many last replies.
  int stride = 1;   // How far apart those replies are.
  const Script* script = nullptr;
  std::vector<std::string> script_arguments;

  bool repeatable = false;  // Running it twice is harmless, so it may be sent again unanswered.
  bool any_order = false;   // Other scripts for its key may run before or after it.
  Millis blocks{0};         // How long Redis may rightly take to answer.

  std::shared_ptr<Resending> resending;
  Cancellation cancellation;
};

}  // namespace redisstream
