#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

class LeaseTest : public GroupTest {
 protected:
  using enum Lease::State;

  LeaseTest() {
    lease_.Open({}, now_, redis_, now_);
    After();
    lease_.OnJoined(Joined{.now = redis_, .policy = DeliverPolicy::kAll}, now_);
    After();
    Synced();
  }

  std::vector<std::string> After(Millis wait = 0ms) {
    now_ += wait;
    redis_ += wait.count();
    lease_.Advance(now_, {});
    return Said();
  }
  void Synced(bool more = false) {
    lease_.OnSynced(Standing{.now = redis_, .policy = DeliverPolicy::kAll, .more = more}, now_);
  }
  std::int64_t DeadBefore() { return transcript_.Latest<command::Sync>().dead_before; }

  std::int64_t redis_ = 1'000'000;
  Lease lease_{settings_, commands_};
};

TEST_F(LeaseTest, ItIsRenewedBeforeHalfOfItHasRun) {
  EXPECT_EQ(lease_.end(), now_ + 10s);
  EXPECT_THAT(After(3999ms), IsEmpty());
  EXPECT_THAT(After(801ms), ElementsAre("sync"));
  EXPECT_FALSE(transcript_.Latest<command::Sync>().in_doubt);
  EXPECT_EQ(DeadBefore(), redis_);
}

TEST_F(LeaseTest, AJoinThatOnlyLackedTheListingIsRepeatedAtOnce) {
  Lease joining(settings_, commands_);
  joining.Open({}, now_, redis_, now_);
  joining.Advance(now_, {});
  EXPECT_THAT(Said(), ElementsAre("join"));
  joining.OnJoined(Joined{.wait = true, .again = true}, now_);
  joining.Advance(now_, {});
  EXPECT_THAT(Said(), ElementsAre("join"));
  EXPECT_FALSE(transcript_.Latest<command::Join>().after_outage);
}

TEST_F(LeaseTest, AfterAnOutageNobodyIsDeadForOneLease) {
  After(5s);
  lease_.OnSynced(kLost, now_);
  EXPECT_EQ(lease_.state(), kInDoubt);
  for (const Millis wait : {1000ms, 4999ms, 4999ms}) {
    EXPECT_THAT(After(wait), ElementsAre("sync"));
    EXPECT_EQ(DeadBefore(), 0);
    EXPECT_EQ(transcript_.Latest<command::Sync>().in_doubt, wait == 1000ms);
    Synced();
  }
  After(2ms);
  EXPECT_EQ(DeadBefore(), redis_);
}

TEST_F(LeaseTest, AForwardStepOfRedissClockMakesNobodyDead) {
  After(5s);
  const std::int64_t before_step = std::exchange(redis_, redis_ + 30'000);
  EXPECT_EQ(DeadBefore(), before_step);
  Synced();
  EXPECT_THAT(After(5s), ElementsAre("sync"));
  EXPECT_EQ(DeadBefore(), 0);
}

TEST_F(LeaseTest, ASyncThatWasSentBeforeADoubtDoesNotEndIt) {
  After(5s);
  lease_.Doubt();
  Synced();
  EXPECT_EQ(lease_.state(), kInDoubt);
  EXPECT_THAT(After(), ElementsAre("sync"));
  Synced(true);
  EXPECT_EQ(lease_.state(), kSweeping);
  EXPECT_THAT(After(), ElementsAre("sync"));
  Synced();
  EXPECT_TRUE(lease_.held());
}

TEST_F(LeaseTest, OnACrowdedTopicFewSyncsAreThoroughButOneAfterADoubtAlwaysIs) {
  const auto next_is_thorough = [this] {
    After(5s);
    const bool thorough = transcript_.Latest<command::Sync>().thorough;
    Standing standing{.now = redis_, .policy = DeliverPolicy::kAll, .quick_syncs = 2};
    if (thorough) standing.cursor = EntryId{};
    lease_.OnSynced(standing, now_);
    return thorough;
  };
  for (const bool expected : {true, false, false, true, false})
    EXPECT_EQ(next_is_thorough(), expected);
  lease_.Doubt();
  EXPECT_TRUE(next_is_thorough());
}

TEST_F(LeaseTest, WithNoPolicyOfItsOwnItRemembersThatTheGroupIsDurable) {
  EXPECT_EQ(transcript_.Latest<command::Sync>().policy, DeliverPolicy::kAll);
}

TEST_F(LeaseTest, LeavingGoesOnUntilAllIsGivenBackAndRestoresAVanishedGroup) {
  lease_.Leave(true);
  EXPECT_THAT(After(), ElementsAre("leave"));
  lease_.OnLeft(Left::kMoreToGiveBack, now_);
  EXPECT_THAT(After(), ElementsAre("leave"));
  lease_.OnLeft(Error{ErrorKind::kOutdated, ""}, now_);
  EXPECT_THAT(After(), ElementsAre("sync"));
}

}  // namespace
}  // namespace redisstream
