#pragma once

#include <string>
#include <string_view>

namespace redisstream {

// What daprd said about one delivery.
struct Answer {
  enum class Kind {
    kSuccess,
    kFailure,
    kExhausted,    // A failure, after which a resiliency policy has used up the retries.
    kUnseen,       // The subscription is closing or not yet open.
    kUnreachable,  // The application is down or unhealthy, or a circuit breaker is open.
    kClosed,       // The application's stream closed, perhaps while it had the message.
    kCrashed,      // The connection to the application broke while it had the message.
  };

  // daprd's errors carry no code, so the text is all there is to go by.
  static Answer FromError(std::string_view text);

  // Whether this is the application's own word on the message.
  [[nodiscard]] bool from_app() const { return kind <= Kind::kExhausted; }

  Kind kind = Kind::kSuccess;
  std::string cause{};  // Without the application's response body, which may quote the payload.
};

}  // namespace redisstream
