#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

using PolicyTest = GroupTest;

TEST_F(PolicyTest, AMemberReadsAheadWhatItCanHandleInAMoment) {
  EXPECT_EQ(policy_.ReadAhead({10, {}, 1h, 0}, false), 100U);
  EXPECT_EQ(policy_.ReadAhead({10, 1ms, 0ms, 0}, false), 100U);
  EXPECT_EQ(policy_.ReadAhead({10, 50ms, 0ms, 0}, false), 40U);
  EXPECT_EQ(policy_.ReadAhead({10, 1s, 0ms, 0}, false), 0U);
}

TEST_F(PolicyTest, AMemberWithPeersReadsLessAheadAndNothingWhileItIsSilent) {
  EXPECT_EQ(policy_.ReadAhead({10, 1ms, 0ms, 0}, true), 20U);
  EXPECT_EQ(policy_.ReadAhead({10, 1ms, 1s, 0}, true), 0U);
}

TEST_F(PolicyTest, DroppedEntriesAreReadQuicklyBehindASlowHandler) {
  EXPECT_EQ(policy_.ReadAhead({10, 1s, 0ms, 64}, true), 64U);
  EXPECT_EQ(policy_.ReadAhead({10, 1s, 0ms, 5000}, true), 100U);
}

TEST_F(PolicyTest, AMemberWhoseEntriesNobodyElseWantsReadsTheWholeDepth) {
  policy_.SetDurable(false);
  EXPECT_EQ(policy_.ReadAhead({10, 1s, 0ms, 0}, false), 100U);
  settings_.subscribe_type = SubscribeType::kFailover;
  EXPECT_EQ(policy_.ReadAhead({10, 1s, 0ms, 0}, true), 100U);
}

TEST_F(PolicyTest, ARunOfFailuresEndsBeforeOneEntrysAttemptsDo) {
  for (const auto& [max_deliver, run] : {std::pair{0, 5}, {1, 2}, {3, 2}, {5, 4}, {17, 5}}) {
    settings_.max_deliver = max_deliver;
    EXPECT_EQ(policy_.FailuresInARow(), run) << max_deliver;
  }
}

TEST_F(PolicyTest, OnlyADurableGroupHasDeadLettersByDefault) {
  EXPECT_EQ(policy_.GiveUp("cause").dead_letter_stream, "dlq-group-topic");
  policy_.SetDurable(false);
  EXPECT_EQ(policy_.GiveUp("cause").dead_letter_stream, "");
}

}  // namespace
}  // namespace redisstream
