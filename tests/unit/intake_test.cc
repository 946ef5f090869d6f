#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

class IntakeTest : public GroupTest {
 protected:
  using enum Intake::Mode;

  IntakeTest() {
    EXPECT_THAT(After(), ElementsAre("release"));
    intake_.OnReleased(Released{{}, {4, 0}}, now_);
  }

  std::vector<std::string> After(Millis wait = 0ms, Intake::Mode mode = kConsume) {
    now_ += wait;
    intake_.Advance({mode, true, now_ + 10s, 10, 5, 1U << 30U}, now_);
    return Said();
  }

  // Two batches in a row make the topic busy, so the next read blocks.
  void MakeBusy() {
    After();
    intake_.OnRead(Batch{EntriesOf({2})}, now_);
    EXPECT_THAT(After(), ElementsAre("watch"));
    intake_.OnWatched(News{EntryId{3, 0}}, now_);
    EXPECT_THAT(After(), ElementsAre("read"));
    intake_.OnRead(Batch{EntriesOf({3})}, now_);
    EXPECT_THAT(After(), ElementsAre("block"));
  }
  std::optional<EntryId> WatchedAfter() { return transcript_.Latest<command::Watch>().after; }

  Intake intake_{policy_, ledger_, commands_, 2s};
};

TEST_F(IntakeTest, ReleasedEntriesComeBeforeNewOnesAndRetriesTakeTurnsWithThem) {
  intake_.SetWaiting({0ms, true}, now_);
  EXPECT_THAT(After(), ElementsAre("take"));
  intake_.OnTaken(Taken{EntriesOf({1}), {0ms, true}}, now_);
  EXPECT_THAT(After(), ElementsAre("take"));
  intake_.OnTaken(Taken{EntriesOf({2}), {0ms, false}}, now_);
  EXPECT_THAT(After(), ElementsAre("read"));
  EXPECT_THAT(After(), ElementsAre("take"));
}

TEST_F(IntakeTest, AfterALostReadItWaitsOutTheBlockAndThenRecovers) {
  MakeBusy();
  EXPECT_FALSE(intake_.OnRead(kLost, now_));
  EXPECT_THAT(After(1999ms), IsEmpty());
  EXPECT_THAT(After(1ms), ElementsAre("release"));
}

TEST_F(IntakeTest, AServerThatDoesNotBlockIsNotAskedInALoop) {
  MakeBusy();
  intake_.OnRead(Batch{}, now_);
  EXPECT_THAT(After(99ms), IsEmpty());
  EXPECT_THAT(After(1ms), ElementsAre("watch"));
}

TEST_F(IntakeTest, AQuietTopicIsWatchedFromTheLastEntryRead) {
  EXPECT_THAT(After(), ElementsAre("read"));
  intake_.OnRead(Batch{}, now_);
  EXPECT_THAT(After(), ElementsAre("watch"));
  EXPECT_EQ(WatchedAfter(), (EntryId{4, 0}));
  for (const std::uint64_t number : {5U, 6U}) {
    EXPECT_THAT(After(3s), IsEmpty());
    intake_.OnWatched(News{EntryId{number, 0}}, now_);
    EXPECT_THAT(After(), ElementsAre("read"));
    EXPECT_TRUE(transcript_.Latest<command::Read>().audit);
    intake_.OnRead(Batch{EntriesOf({number})}, now_);
    EXPECT_THAT(After(), ElementsAre("watch"));
    EXPECT_EQ(WatchedAfter(), (EntryId{number, 0}));
  }
}

TEST_F(IntakeTest, ABusyTopicIsWatchedIfNoReaderIsFreeAndOnceItFallsQuiet) {
  MakeBusy();
  intake_.OnNoReader();
  EXPECT_THAT(After(), ElementsAre("watch"));
  intake_.OnWatched(News{EntryId{4, 0}}, now_);
  After();
  intake_.OnRead(Batch{EntriesOf({4})}, now_);
  EXPECT_THAT(After(), ElementsAre("block"));
  intake_.OnRead(Batch{}, now_ += 2s);
  EXPECT_THAT(After(), ElementsAre("watch"));
}

TEST_F(IntakeTest, AMemberThatPeersBeatToEachEntryAsksForAReaderOrElseWatchesFromTheTail) {
  After();
  intake_.OnRead(Batch{}, now_);
  for (const std::uint64_t number : {5U, 6U}) {
    EXPECT_THAT(After(), ElementsAre("watch"));
    intake_.OnWatched(News{EntryId{number, 0}}, now_);
    After();
    EXPECT_EQ(transcript_.Latest<command::Read>().find_tail, number == 6);
    intake_.OnRead(number == 6 ? Batch{{}, false, {}, EntryId{90, 0}} : Batch{}, now_);
  }
  EXPECT_THAT(After(), ElementsAre("block"));
  intake_.OnNoReader();
  EXPECT_THAT(After(), ElementsAre("watch"));
  EXPECT_EQ(WatchedAfter(), (EntryId{90, 0}));
}

TEST_F(IntakeTest, AGroupThatWasMovedBackIsReadAgainWithNoNewEntry) {
  After();
  intake_.OnRead(Batch{}, now_);
  After();
  intake_.OnSynced(EntryId{4, 0}, {});
  EXPECT_THAT(After(), IsEmpty());
  intake_.OnSynced(EntryId{1, 0}, {});
  EXPECT_THAT(After(), ElementsAre("unwatch", "read"));
}

TEST_F(IntakeTest, AfterAFailedWatchItRecoversAndReads) {
  After();
  intake_.OnRead(Batch{}, now_);
  After();
  EXPECT_FALSE(intake_.OnWatched(kLost, now_));
  EXPECT_THAT(After(20ms), ElementsAre("release"));
  intake_.OnReleased(Released{}, now_);
  EXPECT_THAT(After(), ElementsAre("read"));
}

TEST_F(IntakeTest, AStandbyWatchesOnlyForAWake) {
  intake_.OnSynced({}, {7, 0});
  EXPECT_THAT(After(0ms, kStandBy), ElementsAre("listen"));
  EXPECT_EQ(transcript_.Latest<command::Watch>().wake_after, (EntryId{7, 0}));
  EXPECT_THAT(After(0ms, kStop), ElementsAre("unwatch"));
  EXPECT_TRUE(intake_.stopped());
}

TEST_F(IntakeTest, WhatACancelledReadBringsIsHandedBack) {
  After();
  EXPECT_THAT(After(0ms, kIdle), ElementsAre("cancel"));
  intake_.OnRead(Batch{EntriesOf({5})}, now_);
  EXPECT_THAT(After(0ms, kIdle), ElementsAre("release"));
  EXPECT_THAT(transcript_.Latest<command::Release>().keep, IsEmpty());
  intake_.OnReleased(Released{}, now_);
  EXPECT_THAT(ledger_.entries(), IsEmpty());
}

TEST_F(IntakeTest, AReplyFromAnEarlierEpochEndsNoRecovery) {
  intake_.Recover();
  After();
  intake_.Recover();
  intake_.OnReleased(Released{}, now_);
  EXPECT_THAT(After(), ElementsAre("release"));
}

TEST_F(IntakeTest, AnOrderedReadDoesNotOvertakeWhatAStrayReadTook) {
  ledger_.SetOrdered(true);
  After();
  EXPECT_EQ(transcript_.Latest<command::Read>().check, command::Read::Check::kOurs);
  EXPECT_EQ(transcript_.Latest<command::Read>().after, (EntryId{4, 0}));
  intake_.OnRead(Batch{EntriesOf({5}), false, EntryId{5, 0}}, now_);
  After();
  intake_.OnWatched(News{EntryId{6, 0}}, now_);
  EXPECT_THAT(After(), ElementsAre("read"));
  intake_.OnRead(Batch{EntriesOf({9}), false, EntryId{6, 0}}, now_);
  EXPECT_THAT(After(), ElementsAre("release"));
  EXPECT_THAT(ledger_.unsent(), ElementsAre(EntryId{5, 0}));
}

TEST_F(IntakeTest, AProbeIsOneEntryThatWasHandedBackOrElseANewOne) {
  intake_.SetWaiting({0ms, true}, now_);
  EXPECT_THAT(After(0ms, kProbe), ElementsAre("take"));
  EXPECT_TRUE(transcript_.Latest<command::Take>().probe);
  intake_.OnTaken(Taken{{}, {0ms, true}}, now_);
  EXPECT_THAT(After(99ms, kProbe), IsEmpty());
  intake_.SetWaiting({0ms, false}, now_);
  EXPECT_THAT(After(1ms, kProbe), ElementsAre("read"));
  EXPECT_EQ(transcript_.Latest<command::Read>().count, 1U);
  EXPECT_FALSE(transcript_.Latest<command::Read>().wakeable);
}

TEST_F(IntakeTest, EntriesOnTheirWayBackAreRestoredWithTheRest) {
  After();
  intake_.OnRead(Batch{EntriesOf({5, 6})}, now_);
  ledger_.ReturnUnsent();
  intake_.Restore();
  EXPECT_THAT(After(0ms, kStop), ElementsAre("restore"));
  EXPECT_EQ(transcript_.Latest<command::Restore>().entries.size(), 2U);
  EXPECT_FALSE(intake_.stopped());
  intake_.OnRestored(Ok{}, now_);
  EXPECT_TRUE(intake_.stopped());
}

}  // namespace
}  // namespace redisstream
