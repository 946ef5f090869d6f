#pragma once

#include <string>

#include "component/cli/context.h"

namespace redisstream::cli {

// The cursor for a POSITION as typed, which is the last ID that is not delivered. For "tail" it is
// GroupAdmin::kTail.
EntryId CursorAt(Context& context, const std::string& position);

}  // namespace redisstream::cli
