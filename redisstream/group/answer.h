#pragma once

#include <string>
#include <string_view>

namespace redisstream {

// What daprd said about one delivery.
struct Answer {
  enum class Kind {
    kSuccess,
    kFailure,
    kUnseen,     // The subscription is closing or not yet open, so this was no attempt.
    kExhausted,  // A resiliency policy has already used up the retries.
  };

  // daprd's errors carry no code, so the text is all there is to go by.
  static Answer FromError(std::string_view text);

  Kind kind = Kind::kSuccess;
  std::string cause{};  // Without the application's response body, which may quote the payload.
};

}  // namespace redisstream
