#pragma once

#include <vector>

#include "component/cli/resources.h"
#include "redisstream/model/settings.h"

namespace redisstream::cli {

// Whether a Resiliency among `resources` makes daprd give up on a handler of this Component's
// messages. Warns of one that daprd would not read.
bool HasInboundTimeout(const Resource& component, const std::vector<Resource>& resources,
                       Warnings& warnings);

}  // namespace redisstream::cli
