#pragma once

#include "component/options.h"

namespace redisstream {

// Serves daprd until SIGTERM, SIGINT or SIGHUP, and returns the exit status.
int Serve(const Options& options);

}  // namespace redisstream
