// The mistakes that `check` warns of: things that Init accepts, and that lose or delay messages.
#pragma once

#include "component/cli/context.h"

namespace redisstream::cli {

// `settings` are the subscription's own.
void AdviseOnSubscription(const Manifest::Subscription& subscription, const Settings& settings,
                          Warnings& warnings);

void AdviseOnTimeout(Context& context);

// Asks each master whether it is full, and whether it evicts keys.
void AdviseOnMemory(Context& context);

}  // namespace redisstream::cli
