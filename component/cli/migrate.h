#pragma once

#include "component/cli/arguments.h"
#include "component/cli/output.h"

namespace redisstream::cli {

// Prints the manifest with each pubsub.redis Component swapped, and on standard error the reason
// for each one's policy. Throws a Failure before it has printed anything.
void Migrate(const Arguments& arguments, Output& output);

}  // namespace redisstream::cli
