// The two machines that repeat a write until Redis has confirmed it.
#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

using AcksTest = GroupTest;
using RecorderTest = GroupTest;

TEST_F(AcksTest, AcksGatherAndAreRepeatedUntilConfirmed) {
  acks_.Add({1, 0});
  EXPECT_EQ(acks_.Advance(now_), now_ + 25ms);
  acks_.Add({2, 0});
  acks_.Advance(now_ += 25ms);
  acks_.Add({3, 0});
  acks_.OnReply(false, now_);
  acks_.Hurry();
  acks_.Advance(now_);
  EXPECT_THAT(Said(), ElementsAre("xack"));
  acks_.Advance(now_ += 50ms);
  EXPECT_THAT(Said(), ElementsAre("xack"));
  EXPECT_EQ(transcript_.Latest<command::Ack>().ids.size(), 3U);
  acks_.OnReply(true, now_);
  EXPECT_THAT(acks_.unconfirmed(), IsEmpty());
}

TEST_F(AcksTest, AFullBatchDoesNotWait) {
  for (std::uint64_t number = 1; number <= 128; ++number) acks_.Add({number, 0});
  acks_.Advance(now_);
  EXPECT_EQ(acks_.state(), Acks::State::kSending);
}

TEST_F(RecorderTest, ARecordWaitsForTheLeaseAndIsRepeatedAfterAFailure) {
  recorder_.Start({{1, 0}, 1, 0ms, 1s, false});
  recorder_.Advance(now_, false, false);
  EXPECT_THAT(Said(), IsEmpty());
  recorder_.Advance(now_, true, false);
  EXPECT_THAT(Said(), ElementsAre("park 1 failures 1"));
  EXPECT_FALSE(recorder_.OnReply(transcript_.recorded.at(1), false, now_));
  recorder_.Disown();
  recorder_.Advance(now_ + 50ms, true, false);
  EXPECT_THAT(Said(), ElementsAre("park 1 failures 1"));
  EXPECT_FALSE(transcript_.recorded.at(1).surely_ours);
}

TEST_F(RecorderTest, TheReplyToAReplacedRecordMeansNothing) {
  recorder_.Start({{1, 0}, 1, 0ms, 0ms, true});
  recorder_.Advance(now_, true, false);
  Said();
  const command::Record first = transcript_.recorded.at(1);
  recorder_.Start({{1, 0}, 2, 0ms, 0ms, true});
  recorder_.Advance(now_, true, false);
  Said();
  EXPECT_FALSE(recorder_.OnReply(first, true, now_));
  EXPECT_TRUE(recorder_.OnReply(transcript_.recorded.at(1), true, now_));
  EXPECT_TRUE(recorder_.idle());
}

}  // namespace
}  // namespace redisstream
