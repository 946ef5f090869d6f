// What the commands do. Each fills in the context's output, or throws a Failure.
#pragma once

#include "component/cli/context.h"

namespace redisstream::cli {

// This one has a context for each Component.
void Check(const Arguments& arguments, Output& output);

void Inspect(Context& context);
void FollowTopic(Context& context);
void ListPending(Context& context);

void ListScheduled(Context& context);
void CancelScheduled(Context& context);

void ListDeadLetters(Context& context);
void ReplayDeadLetters(Context& context);
void PurgeDeadLetters(Context& context);

void CreateGroup(Context& context);
void ResetGroup(Context& context);
void DeleteGroup(Context& context);
void PruneGroups(Context& context);

}  // namespace redisstream::cli
