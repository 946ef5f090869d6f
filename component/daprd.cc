#include "component/daprd.h"

#include <cerrno>
#include <csignal>
#include <sstream>

#include "redisstream/io/system.h"

namespace redisstream {

bool HasExited(pid_t process) {
  return process != kHiddenProcess && kill(process, 0) != 0 && errno == ESRCH;
}

// daprd takes one dash or two, and the value after "=" or as the next word. The last one counts.
std::string AppIdOf(pid_t process) {
  if (process == kHiddenProcess) return {};
  std::istringstream words(ReadFile("/proc/" + std::to_string(process) + "/cmdline").value_or(""));
  std::string app_id;
  for (std::string word; std::getline(words, word, '\0');) {
    const std::size_t equals = word.find('=');
    const std::string flag = word.substr(0, equals);
    if (flag != "--app-id" && flag != "-app-id") continue;
    if (equals == std::string::npos) {
      std::getline(words, app_id, '\0');
    } else {
      app_id = word.substr(equals + 1);
    }
  }
  return app_id;
}

}  // namespace redisstream
