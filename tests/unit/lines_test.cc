// A key_shared member: what it asks of Redis, and when.
#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

using testing::Contains;
using testing::Not;
using Stop = Taken::Stop;

constexpr Waiting kFreed{0ms, true};

class KeyedMemberTest : public testing::Test {
 protected:
  // The member ends up with its first take in flight.
  void Start(std::size_t concurrency, std::int64_t peers) {
    settings_.group = "group";
    settings_.subscribe_type = SubscribeType::kKeyShared;
    member_ = std::make_unique<Member>(settings_, "topic", daprd_);
    member_->Open(kFirst, {concurrency, 1h, {}, now_}, now_, 1, now_);
    After();
    member_->OnJoined(Joined{.policy = DeliverPolicy::kAll}, now_);
    After();
    const Standing standing{
        .policy = DeliverPolicy::kAll, .peers = peers, .ready_peers = peers, .cursor = EntryId{}};
    member_->OnSynced(transcript_.Latest<command::Sync>(), standing, now_);
    EXPECT_THAT(After(), ElementsAre("opened", "take"));
  }

  std::vector<std::string> After(Millis wait = 0ms) {
    member_->Advance(now_ += wait, 0);
    return transcript_.Drain(member_->commands());
  }
  void Say(std::uint64_t number, Answer::Kind kind = Answer::Kind::kSuccess) {
    member_->OnAnswer(kFirst, transcript_.sent.at(number).delivery, {kind, "cause"}, now_);
  }
  const command::Take& LatestTake() { return transcript_.Latest<command::Take>(); }

  Settings settings_;
  DaprdTraits daprd_;
  std::unique_ptr<Member> member_;
  Transcript transcript_;
  TimePoint now_ = TimePoint() + 1000h;
};

TEST_F(KeyedMemberTest, ItWatchesFromTheCursorOnceItIsCaughtUp) {
  Start(2, 0);
  EXPECT_EQ(LatestTake().read_after, EntryId{});
  member_->OnTaken(Taken{{}, {}, Stop::kLimit, EntryId{200, 0}}, now_);
  EXPECT_THAT(After(), ElementsAre("take"));
  member_->OnTaken(Taken{{}, {}, Stop::kEnd, EntryId{300, 0}}, now_);
  EXPECT_THAT(After(), ElementsAre("watch"));
  EXPECT_EQ(transcript_.Latest<command::Watch>().after, (EntryId{300, 0}));
  member_->OnWatched(News{.entry = EntryId{301, 0}}, now_);
  EXPECT_THAT(After(), ElementsAre("take"));
}

TEST_F(KeyedMemberTest, OnlyAnAckThatFreesAnEntryGoesAtOnce) {
  Start(2, 0);
  member_->OnTaken(Taken{EntriesOf({1, 2}), {}, Stop::kEnd, EntryId{3, 0}, {{2, 0}}}, now_);
  After();
  Say(1);
  EXPECT_THAT(After(), ElementsAre("ack 1"));
  Say(2);
  EXPECT_THAT(After(), ElementsAre("ack 2", "xack"));
  member_->OnAcked(Acked{kFreed}, now_);
  EXPECT_THAT(After(), ElementsAre("take"));
  EXPECT_EQ(LatestTake().read_after, std::nullopt);
}

TEST_F(KeyedMemberTest, WithAConcurrencyOfOneAFailedEntryIsParkedAndOtherKeysGoOn) {
  Start(1, 0);
  member_->OnTaken(Taken{EntriesOf({1, 2}), {}, Stop::kEnd}, now_);
  After();
  Say(1, Answer::Kind::kFailure);
  EXPECT_THAT(After(), ElementsAre("send 2", "park 1 failures 1"));
}

TEST_F(KeyedMemberTest, BesidePeersItReadsAheadOnlyWhileKeysArePlentiful) {
  Start(2, 1);
  EXPECT_EQ(LatestTake().count, 2U);
  member_->OnTaken(Taken{EntriesOf({1, 2}), {}, Stop::kRoom}, now_);
  EXPECT_THAT(After(), ElementsAre("send 1", "send 2", "take"));
  member_->OnTaken(Taken{{}, {}, Stop::kLimit}, now_);
  EXPECT_THAT(After(), IsEmpty());
}

TEST_F(KeyedMemberTest, ItTellsPeersOfWhatItFreesAndCannotTakeButNotOften) {
  Start(2, 1);
  member_->OnTaken(Taken{EntriesOf({1, 2}), {}, Stop::kEnd, {}, {{1, 0}, {2, 0}}}, now_);
  After();
  member_->SetPaused(true);
  Say(1);
  After();
  member_->OnSynced(transcript_.Latest<command::Sync>(),
                    Standing{.policy = DeliverPolicy::kAll, .peers = 1, .ready_peers = 1}, now_);
  member_->OnAcked(Acked{kFreed}, now_);
  EXPECT_THAT(After(), ElementsAre("take"));
  EXPECT_EQ(LatestTake().count, 0U);
  EXPECT_TRUE(LatestTake().wake);
  member_->OnTaken(Taken{{}, kFreed}, now_);

  Say(2);
  After();
  member_->OnAcked(Acked{kFreed}, now_);
  EXPECT_THAT(After(249ms), IsEmpty());
  EXPECT_THAT(After(1ms), ElementsAre("take"));
  member_->OnTaken(Taken{{}, kFreed}, now_);
  EXPECT_THAT(After(1s), IsEmpty());
}

TEST_F(KeyedMemberTest, AtTheBoundItPollsAndReportsOnceUntilItHasCaughtUp) {
  Start(2, 0);
  member_->OnTaken(Taken{{}, {}, Stop::kFull}, now_);
  EXPECT_THAT(After(), ElementsAre("keys full"));
  EXPECT_THAT(After(100ms), ElementsAre("take"));
  member_->OnTaken(Taken{{}, {}, Stop::kFull}, now_);
  EXPECT_THAT(After(100ms), Not(Contains("keys full")));
  member_->OnTaken(Taken{{}, {}, Stop::kEnd}, now_);
  After();
  member_->OnWatched(News{.entry = EntryId{1, 0}}, now_);
  After();
  member_->OnTaken(Taken{{}, {}, Stop::kFull}, now_);
  EXPECT_THAT(After(), ElementsAre("keys full"));
}

}  // namespace
}  // namespace redisstream
