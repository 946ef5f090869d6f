// How a member's machines work together.
#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

class MemberTest : public testing::Test {
 protected:
  // The member ends up with 1 and 2 sent, 3 and 4 unsent, and no request in flight.
  void Start(SubscribeType type = SubscribeType::kShared) {
    settings_.group = "group";
    settings_.queue_depth = 2;
    settings_.subscribe_type = type;
    member_ = std::make_unique<Member>(settings_, "topic", daprd_);
    member_->Open(kFirst, {2, 1h, {}, now_}, now_, 1, now_);
    EXPECT_THAT(After(), ElementsAre("join"));
    member_->OnJoined(Joined{.policy = DeliverPolicy::kAll}, now_);
    After();
    Synced();
    After();
    member_->OnReleased(Released{}, now_);
    After();
    member_->OnRead(Batch{EntriesOf({1, 2, 3, 4})}, now_);
    EXPECT_THAT(After(), ElementsAre("send 1", "send 2"));
  }

  // The member ends up watching a topic on which nothing has happened.
  void StartIdle(SubscribeType type = SubscribeType::kShared) {
    settings_.subscribe_type = type;
    member_ = std::make_unique<Member>(settings_, "topic", daprd_);
    member_->Open(kFirst, {2, 1h, {}, now_}, now_, 1, now_);
    After();
    member_->OnJoined(Joined{.policy = DeliverPolicy::kAll}, now_);
    After();
    Synced({.cursor = EntryId{}});
    if (type == SubscribeType::kFailover) {
      After();
      member_->OnReleased(Released{}, now_);
    }
    EXPECT_THAT(After(), testing::Contains("read"));
    member_->OnRead(Batch{}, now_);
    EXPECT_THAT(After(), ElementsAre("watch"));
    EXPECT_THAT(After(5s), ElementsAre("sync"));
    Synced();
  }

  std::vector<std::string> After(Millis wait = 0ms) {
    member_->Advance(now_ += wait, 0);
    return transcript_.Drain(member_->commands());
  }
  void Synced(Standing standing = {}) {
    standing.policy = DeliverPolicy::kAll;
    standing.peers = standing.ready_peers = peers_;
    member_->OnSynced(transcript_.Latest<command::Sync>(), standing, now_);
  }
  void Say(std::uint64_t number, Answer::Kind kind) {
    member_->OnAnswer(kFirst, transcript_.sent.at(number).delivery, {kind, "cause"}, now_);
  }
  std::size_t Kept() { return transcript_.Latest<command::Release>().keep.size(); }

  Settings settings_;
  DaprdTraits daprd_;
  std::unique_ptr<Member> member_;
  std::int64_t peers_ = 0;
  Transcript transcript_;
  TimePoint now_ = TimePoint() + 1000h;
};

TEST_F(MemberTest, AFullMemberLooksForNewcomersAndGivesThemWhatItHasNotSent) {
  Start();
  EXPECT_THAT(After(500ms), ElementsAre("sync"));
  peers_ = 1;
  Synced();
  EXPECT_THAT(After(), ElementsAre("release"));
  EXPECT_EQ(Kept(), 2U);
  member_->OnReleased(Released{{}, {}, {0ms, true}}, now_);
  EXPECT_THAT(After(), IsEmpty());  // It does not take them back.
}

TEST_F(MemberTest, AnActiveMemberWhoseApplicationIsDownYieldsOnceAllIsHandedBack) {
  peers_ = 1;
  Start(SubscribeType::kFailover);
  Say(1, Answer::Kind::kUnreachable);
  Say(2, Answer::Kind::kUnreachable);
  EXPECT_THAT(After(), ElementsAre("paused", "release", "sync"));
  EXPECT_EQ(Kept(), 0U);
  member_->OnReleased(Released{}, now_);
  Synced();
  EXPECT_THAT(After(), ElementsAre("yield"));
  Synced({.standby = true});
  EXPECT_THAT(After(), ElementsAre("standing by", "release"));

  After(10s);
  EXPECT_TRUE(transcript_.Latest<command::Sync>().accepts_work);
}

TEST_F(MemberTest, AnIdleMemberParksAndTakesAShortLeaseBeforeItReads) {
  StartIdle();
  EXPECT_THAT(After(5s), ElementsAre("park"));
  EXPECT_EQ(transcript_.Latest<command::Sync>().park_for, 5min);
  Synced({.parked = true});
  EXPECT_THAT(After(59s), IsEmpty());
  EXPECT_THAT(After(181s), ElementsAre("park"));
  member_->OnWatched(News{EntryId{1, 0}}, now_);
  EXPECT_THAT(After(), IsEmpty());  // The lease may be a long one by now.
  Synced({.parked = true});
  EXPECT_THAT(After(), ElementsAre("sync"));
  Synced();
  EXPECT_THAT(After(), ElementsAre("read"));
}

TEST_F(MemberTest, AFailoverMemberNeverParks) {
  StartIdle(SubscribeType::kFailover);
  EXPECT_THAT(After(5s), ElementsAre("sync"));
}

TEST_F(MemberTest, AParkedLeaseIsNoLongerThanInactiveThreshold) {
  settings_.inactive_threshold = 1min;
  StartIdle();
  After(5s);
  EXPECT_EQ(transcript_.Latest<command::Sync>().park_for, 1min);
}

TEST_F(MemberTest, AfterALapseItLetsGoOfWhatItHadNotSent) {
  Start();
  After(11s);
  Synced({.lapsed = true});
  Say(1, Answer::Kind::kFailure);
  EXPECT_THAT(After(), ElementsAre("release", "park 1 failures 1"));
  EXPECT_FALSE(transcript_.recorded.at(1).surely_ours);
}

TEST_F(MemberTest, ACloseDuringAPauseInterruptsNothing) {
  Start();
  member_->SetPaused(true);
  member_->Leave(now_);
  Say(1, Answer::Kind::kClosed);
  member_->Close(kFirst, now_);
  EXPECT_THAT(After(), ElementsAre("leave"));
  member_->OnLeft(Left::kDone, now_);
  EXPECT_THAT(After(), ElementsAre("closed"));
}

TEST_F(MemberTest, ItRestoresAVanishedGroupBeforeItLeaves) {
  Start();
  member_->Leave(now_);
  member_->Close(kFirst, now_);
  EXPECT_THAT(After(), ElementsAre("note 1", "leave"));
  member_->OnLeft(Error{ErrorKind::kOutdated, ""}, now_);
  EXPECT_THAT(After(), ElementsAre("sync"));
  Synced({.restored = true});
  EXPECT_THAT(After(), ElementsAre("restore"));
  member_->OnRestored(Ok{}, now_);
  EXPECT_THAT(After(), ElementsAre("leave"));
}

TEST_F(MemberTest, LeavingEndsInTimeWithoutRedis) {
  Start();
  Say(1, Answer::Kind::kSuccess);
  member_->Leave(now_);
  EXPECT_THAT(After(), ElementsAre("ack 1", "xack"));
  EXPECT_THAT(After(1500ms), ElementsAre("leave"));
  EXPECT_THAT(After(1500ms), ElementsAre("warning", "closed"));
}

}  // namespace
}  // namespace redisstream
