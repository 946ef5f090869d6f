#include "redisstream/group/answer.h"

#include <gtest/gtest.h>

#include <vector>

namespace redisstream {
namespace {

TEST(Answer, TellsTheApplicationsOwnFailuresFromDeliveriesThatItNeverSaw) {
  using enum Answer::Kind;
  const std::string http =
      "error returned from app channel while sending pub/sub event to app: retriable error "
      "occurred: ";
  const std::string post = "Post \"http://127.0.0.1:3000/orders\": ";
  const std::string grpc =
      "error returned from app while processing pub/sub event 1: retriable error occurred: rpc "
      "error: code = ";
  const std::vector<std::pair<std::string, Answer::Kind>> cases{
      {"subscription is closed", kUnseen},
      {R"(no streamer subscribed to pubsub "p" topic "t")", kUnseen},
      {"stream closed", kClosed},
      {"circuit breaker is open", kUnreachable},
      {http + post + "dial tcp 127.0.0.1:3000: connect: connection refused", kUnreachable},
      {"error from app channel while sending pub/sub event to app: " + post + "dial tcp: no route",
       kUnreachable},
      {http + "rpc error: code = Internal desc = app is not in a healthy state", kUnreachable},
      {grpc + "Unavailable desc = connection error: desc = \"transport: Error while dialing\"",
       kUnreachable},
      {http + post + "EOF", kCrashed},
      {grpc + "Unavailable desc = error reading from server: EOF", kCrashed},
      {http + "context deadline exceeded", kFailure},
      {http + post + "net/http: invalid header field name", kFailure},
      {grpc + "Unavailable desc = the database is away", kFailure},
      {"retriable error occurred: retriable error returned from app, body: stream closed",
       kFailure},
      {"pubsub retries exhausted", kExhausted},
      {"pubsub retries exhausted: RETRY status returned from app", kExhausted},
      {"pubsub retries exhausted: subscription is closed", kUnseen},
      {"pubsub retries exhausted\ncircuit breaker is open", kUnreachable}};
  for (const auto& [text, kind] : cases) EXPECT_EQ(Answer::FromError(text).kind, kind) << text;
}

TEST(Answer, LeavesTheResponseBodyOut) {
  EXPECT_EQ(Answer::FromError("error, topic: t, body: secret. status code returned: 500").cause,
            "error, topic: t. status code returned: 500");
}

}  // namespace
}  // namespace redisstream
