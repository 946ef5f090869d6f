#pragma once

#include <string>
#include <vector>

#include "component/options.h"

namespace redisstream {

// `dapr-redisstream run`: serves a private socket folder for as long as `command` runs, and returns
// the command's exit status. It forks, so no thread may have been started.
int Launch(Options options, std::vector<std::string> command);

}  // namespace redisstream
