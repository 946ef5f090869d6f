#pragma once

#include "redisstream/store/backend.h"
#include "redisstream/store/upkeep_replies.h"

namespace redisstream {

// Fills in each lag that is kUncounted, by one walk back from the stream's tail in short steps. The
// walk is bounded, and the groups beyond its end get the count so far. If there is nothing to
// count, `done` is called at once.
void CountLags(Backend& backend, const std::string& topic, TopicFigures figures,
               Callback<TopicFigures> done);

}  // namespace redisstream
