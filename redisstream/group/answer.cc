#include "redisstream/group/answer.h"

#include "redisstream/model/text.h"

namespace redisstream {

Answer Answer::FromError(std::string_view text) {
  constexpr std::size_t kLongestCause = 300;
  if (text == "stream closed" || text == "subscription is closed" ||
      text.starts_with("no streamer subscribed")) {
    return {Kind::kUnseen};
  }
  const std::size_t body = text.find(", body: ");
  std::string cause = HeaderSafe(text.substr(0, body), kLongestCause);
  if (const std::size_t status = text.rfind(". status code returned");
      body != std::string_view::npos && status != std::string_view::npos && status > body) {
    cause += HeaderSafe(text.substr(status), kLongestCause);
  }
  return {text.starts_with("pubsub retries exhausted") ? Kind::kExhausted : Kind::kFailure,
          std::move(cause)};
}

}  // namespace redisstream
