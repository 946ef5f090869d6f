// What makes two messages the same, for duplicateWindow.
#pragma once

#include <string>
#include <vector>

#include "redisstream/model/error.h"
#include "redisstream/model/message.h"

namespace redisstream {

inline constexpr std::string_view kIdempotencyKey = "idempotencyKey";

struct Identity {
  std::string digest{};   // Empty for a message that is never a duplicate.
  bool repeated = false;  // An earlier message of the same publish is the same.
};

// One for each message: from its idempotencyKey, or else its CloudEvent's source and id, or all its
// bytes if it names another topic. Entries that have theirs from the request's metadata, `of_bulk`,
// are told apart by their place in it. It is an error if two others are the same in that and differ
// in their data.
Result<std::vector<Identity>> Identify(std::string_view topic, const std::vector<Message>& messages,
                                       const Metadata& of_bulk);

}  // namespace redisstream
