#include "redisstream/group/answer.h"

#include <algorithm>
#include <array>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

// An error has this kind if it starts with `start`, and has `part` somewhere.
struct ErrorPattern {
  std::string_view start;
  std::string_view part;
  Answer::Kind kind;
};

// How daprd's errors start when its call to an HTTP application, single or bulk, or to a gRPC or
// streaming one, did not return. An HTTP error status starts otherwise, so no body can match.
constexpr std::string_view kHttpCall = "error returned from app channel while sending";
constexpr std::string_view kHttpBulkCall = "error from app channel while sending";
constexpr std::string_view kGrpcCall = "error returned from app while processing";

// The texts are those of daprd 1.14 to 1.18: its subscription, postman, streamer and circuit
// breaker packages, and Go's HTTP and gRPC clients. The first match counts.
constexpr auto kErrorPatterns = std::to_array<ErrorPattern>({
    {"subscription is closed", "", Answer::Kind::kUnseen},
    {"no streamer subscribed", "", Answer::Kind::kUnseen},
    {"no client stream expecting", "", Answer::Kind::kUnseen},
    {"stream closed", "", Answer::Kind::kClosed},
    {"context canceled", "", Answer::Kind::kClosed},
    {"circuit breaker is open", "", Answer::Kind::kUnreachable},
    {"too many requests", "", Answer::Kind::kUnreachable},
    {"error while getting app client", "", Answer::Kind::kUnreachable},
    {kHttpCall, ": dial ", Answer::Kind::kUnreachable},
    {kHttpCall, "app is not in a healthy state", Answer::Kind::kUnreachable},
    {kHttpCall, "context canceled", Answer::Kind::kClosed},
    {kHttpCall, "EOF", Answer::Kind::kCrashed},
    {kHttpCall, "connection reset by peer", Answer::Kind::kCrashed},
    {kHttpCall, "broken pipe", Answer::Kind::kCrashed},
    {kHttpCall, "server closed idle connection", Answer::Kind::kCrashed},
    {kGrpcCall, "Unavailable desc = connection error", Answer::Kind::kUnreachable},
    {kGrpcCall, "Unavailable desc = last connection error", Answer::Kind::kUnreachable},
    {kGrpcCall, "Unavailable desc = error reading from server", Answer::Kind::kCrashed},
    {kGrpcCall, "Unavailable desc = closing transport", Answer::Kind::kCrashed},
    {kGrpcCall, "desc = transport is closing", Answer::Kind::kClosed},
    {kGrpcCall, "Canceled desc = context canceled", Answer::Kind::kCrashed},
});

Answer::Kind KindOfError(std::string_view text) {
  const auto* match = std::ranges::find_if(kErrorPatterns, [&](const ErrorPattern& pattern) {
    const bool starts = text.starts_with(pattern.start) ||
                        (pattern.start == kHttpCall && text.starts_with(kHttpBulkCall));
    return starts && Contains(text, pattern.part);
  });
  return match == kErrorPatterns.end() ? Answer::Kind::kFailure : match->kind;
}

std::string WithoutBody(std::string_view text) {
  constexpr std::size_t kLongestCause = 300;
  const std::size_t body = text.find(", body: ");
  std::string cause = HeaderSafe(text.substr(0, body), kLongestCause);
  if (const std::size_t status = text.rfind(". status code returned");
      body != std::string_view::npos && status != std::string_view::npos && status > body) {
    cause += HeaderSafe(text.substr(status), kLongestCause);
  }
  return cause;
}

}  // namespace

// daprd also exhausts its retries on an application that is not there, so the last error decides.
Answer Answer::FromError(std::string_view text) {
  if (!text.starts_with("pubsub retries exhausted")) return {KindOfError(text), WithoutBody(text)};
  const Kind last = KindOfError(Trim(text.substr(text.find_first_of(":\n") + 1)));
  return {last == Kind::kFailure ? Kind::kExhausted : last, WithoutBody(text)};
}

}  // namespace redisstream
