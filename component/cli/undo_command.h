#pragma once

#include <string>

#include "component/cli/context.h"

namespace redisstream::cli {

// The shell command that resets a group to `undo_id` and makes it durable, so that its next
// subscription gets what was skipped. It repeats the options that the manifest was read with, but
// has "..." for the value of a secret.
std::string UndoCommand(const Context& context, const std::string& topic, const std::string& group,
                        EntryId undo_id);

}  // namespace redisstream::cli
