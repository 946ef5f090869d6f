// The dispatcher and the ledger together: who gets an entry, and what each ending makes of it.
#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

using enum Answer::Kind;

class DispatcherTest : public GroupTest {
 protected:
  static constexpr std::int64_t kRedisNow = 100'000;

  void Open(SubscriberId id, std::size_t concurrency, std::uint64_t start = 0, bool alone = true) {
    dispatcher_.Open(id, {concurrency, 30s, {start, 0}, now_}, now_);
    dispatcher_.ConfirmStarts(now_, alone);
  }
  void Admit(std::initializer_list<std::uint64_t> numbers, int failures = 0, Millis idle = 0ms,
             int interruptions = 0) {
    for (Entry& entry : EntriesOf(numbers)) {
      entry.failures = failures;
      entry.idle = idle;
      entry.interruptions = interruptions;
      ledger_.Admit(std::move(entry), now_);
    }
  }
  void Say(std::uint64_t number, Answer::Kind kind) {
    const command::Send& send = transcript_.sent.at(number);
    dispatcher_.OnAnswer(send.to, send.delivery, {kind, "cause"}, now_);
  }
  void Confirm(std::uint64_t number) {
    const command::Record& record = transcript_.recorded.at(number);
    ASSERT_TRUE(recorder_.OnReply(record, true, now_));
    ledger_.OnRecorded(record, Recorded::kDone, now_);
  }
  void Buried(bool written) {
    ledger_.OnBuried(transcript_.Latest<command::Bury>(), written, now_);
  }

  std::vector<std::string> After(Millis wait = 0ms) {
    now_ += wait;
    dispatcher_.Advance({now_, kRedisNow, true, ready_peers_});
    recorder_.Advance(now_, true, false);
    return Said();
  }

  bool ready_peers_ = false;
  Dispatcher dispatcher_{policy_, ledger_, daprd_, commands_};
};

TEST_F(DispatcherTest, AnOrderedSubscriptionWaitsForARetry) {
  Open(kFirst, 1);
  Admit({1, 2});
  EXPECT_THAT(After(), ElementsAre("send 1"));
  Say(1, kFailure);
  EXPECT_THAT(After(), ElementsAre("keep 1 failures 1"));
  Confirm(1);
  EXPECT_THAT(After(999ms), ElementsAre("retried 1"));
  EXPECT_THAT(After(1ms), ElementsAre("send 1"));
  Say(1, kSuccess);
  EXPECT_THAT(After(), ElementsAre("ack 1", "send 2"));
}

TEST_F(DispatcherTest, AWaitSurvivesAMove) {
  Open(kFirst, 1);
  Admit({1}, 1, 400ms);
  EXPECT_THAT(After(599ms), IsEmpty());
  EXPECT_THAT(After(1ms), ElementsAre("send 1"));
}

TEST_F(DispatcherTest, AnEntryThatComesEarlyWaitsInRedisAndTakesNoRoom) {
  Open(kFirst, 5);
  Admit({1}, 1, 400ms);
  EXPECT_THAT(After(), ElementsAre("park 1 failures 1"));
  EXPECT_EQ(transcript_.recorded.at(1).wait, 600ms);
  Confirm(1);
  EXPECT_EQ(ledger_.read_ahead(), 0U);
}

TEST_F(DispatcherTest, OnASerialDaprdOnlyTheHungEntryIsChargedOnceForEachTimeout) {
  Open(kFirst, 2);
  Admit({1, 2, 3});
  EXPECT_THAT(After(), ElementsAre("send 1", "send 2"));
  EXPECT_THAT(After(30s), ElementsAre("stuck 1", "keep 1 failures 1"));
  EXPECT_THAT(After(30s), ElementsAre("stuck 1", "keep 1 failures 2"));
  Say(1, kSuccess);
  EXPECT_THAT(After(29s), ElementsAre("ack 1", "send 3"));
  EXPECT_THAT(After(1s), ElementsAre("stuck 2", "keep 2 failures 1"));
}

TEST_F(DispatcherTest, AFailureAfterItsTimeoutIsNotChargedAgain) {
  Open(kFirst, 2);
  Admit({1});
  After();
  After(30s);
  Say(1, kFailure);
  EXPECT_THAT(After(), ElementsAre("park 1 failures 1"));
}

TEST_F(DispatcherTest, AHungEntryEndsAsOneDeadLetterAndFreesItsSlot) {
  settings_.max_deliver = 2;
  Open(kFirst, 1);
  Admit({1, 2});
  After();
  After(30s);
  EXPECT_THAT(After(30s), ElementsAre("stuck 1", "keep 1 failures 2"));
  Confirm(1);
  EXPECT_THAT(After(), ElementsAre("bury 1"));
  Buried(true);
  EXPECT_THAT(After(), ElementsAre("dead 1", "send 2"));
  EXPECT_THAT(After(1h), IsEmpty());  // A serial daprd has only queued it.
}

TEST_F(DispatcherTest, OnceDaprdHasAnsweredOutOfOrderEveryDeliveryIsOnTheClock) {
  Open(kFirst, 3);
  Admit({1, 2, 3});
  After();
  Say(3, kSuccess);
  EXPECT_THAT(After(30s),
              ElementsAre("ack 3", "stuck 1", "stuck 2", "keep 1 failures 1", "keep 2 failures 1"));
  EXPECT_TRUE(dispatcher_.load(now_).accepts_work);
}

TEST_F(DispatcherTest, AClosingDaprdsRefusalsSayNothingAboutItsOrder) {
  Open(kFirst, 3);
  Admit({1, 2});
  After();
  Say(2, kUnseen);
  EXPECT_FALSE(daprd_.parallel);
}

TEST_F(DispatcherTest, AnEntryThatComesBackGetsNoSecondCopy) {
  daprd_.parallel = ready_peers_ = true;
  Open(kFirst, 5);
  Admit({1});
  After();
  EXPECT_THAT(After(30s), ElementsAre("stuck 1", "park 1 failures 1"));
  EXPECT_THAT(dispatcher_.JustTimedOut(), ElementsAre(EntryId{1, 0}));
  Confirm(1);
  After(30s);
  EXPECT_THAT(dispatcher_.JustTimedOut(), IsEmpty());
  Admit({1}, 1, 30s);
  EXPECT_THAT(After(), IsEmpty());
  EXPECT_THAT(After(30s), ElementsAre("stuck 1", "park 1 failures 2"));
}

TEST_F(DispatcherTest, AStuckSubscriptionGivesUpItsEntriesOnlyToSomebody) {
  Open(kFirst, 2);
  Admit({1, 2});
  After();
  After(30s);
  EXPECT_FALSE(ledger_.ReturnUnsent());
  ready_peers_ = true;
  After();
  EXPECT_TRUE(ledger_.ReturnUnsent());
  Say(2, kFailure);
  EXPECT_THAT(After(), IsEmpty());
}

TEST_F(DispatcherTest, AStuckSubscriptionIsProbedOnceAndTheProbeIsFree) {
  ready_peers_ = true;
  Open(kFirst, 5);
  Admit({1});
  After();
  After(30s);
  Admit({2, 3});
  EXPECT_THAT(After(), ElementsAre("send 2"));
  EXPECT_THAT(After(30s), IsEmpty());
  EXPECT_THAT(ledger_.unsent(), ElementsAre(EntryId{2, 0}, EntryId{3, 0}));
}

TEST_F(DispatcherTest, AnUnseenDeliveryIsNoAttemptAndGoesToASibling) {
  settings_.max_deliver = 1;
  Open(kFirst, 5);
  Admit({1});
  After();
  Open(kSecond, 5);
  Say(1, kUnseen);
  EXPECT_THAT(After(), ElementsAre("send-second 1"));
}

TEST_F(DispatcherTest, AnUnreachableApplicationIsProbedWithOneEntryAtATime) {
  Open(kFirst, 2);
  Admit({1, 2, 3});
  After();
  Say(1, kUnreachable);
  Say(2, kUnreachable);
  EXPECT_THAT(After(), ElementsAre("paused"));
  EXPECT_THAT(After(20ms), ElementsAre("send 3"));  // It has had the least trouble.
  EXPECT_EQ(dispatcher_.load(now_).unreachable, 1U);
  Say(3, kSuccess);
  EXPECT_THAT(After(), ElementsAre("resumed", "ack 3", "send 1", "send 2"));
}

TEST_F(DispatcherTest, AFailingSubscriptionIsProbedOnlyWithEntriesThatHaveNotFailed) {
  settings_.max_deliver = 3;
  ready_peers_ = true;
  Open(kFirst, 2);
  Admit({1, 2});
  After();
  Say(1, kFailure);
  Say(2, kFailure);
  After();
  EXPECT_FALSE(dispatcher_.load(now_).accepts_work);
  Admit({3}, 1, 1h);
  Admit({4, 5});
  EXPECT_THAT(After(20ms), ElementsAre("send 4"));
}

TEST_F(DispatcherTest, OneBadEntryDoesNotMakeAnOrderedSubscriptionFailing) {
  Open(kFirst, 1);
  Admit({1});
  for (int attempt = 0; attempt < 10; ++attempt) {
    After(1s);
    Say(1, kFailure);
    After();
    Confirm(1);
  }
  EXPECT_TRUE(dispatcher_.load(now_).accepts_work);
}

TEST_F(DispatcherTest, OnlyAnUnexpectedCloseIsAnInterruption) {
  Open(kFirst, 5);
  Admit({1});
  After();
  dispatcher_.Close(kFirst, true, now_);
  Open(kSecond, 5);
  EXPECT_THAT(After(), ElementsAre("send-second 1"));
  dispatcher_.Close(kSecond, false, now_);
  EXPECT_THAT(After(), ElementsAre("note 1"));
}

TEST_F(DispatcherTest, AfterThreeInterruptionsAnEntryGoesAloneAndIsChargedBeforehand) {
  Open(kFirst, 5);
  Admit({1});
  After();
  Admit({2}, 0, 0ms, 3);
  Admit({3});
  EXPECT_THAT(After(), IsEmpty());
  Say(1, kSuccess);
  EXPECT_THAT(After(49ms), ElementsAre("ack 1"));
  EXPECT_THAT(After(1ms), ElementsAre("keep 2 failures 1"));
  Confirm(2);
  EXPECT_THAT(After(), ElementsAre("send 2"));
  Say(2, kCrashed);
  EXPECT_THAT(After(20ms), ElementsAre("send 3", "park 2 failures 1"));
}

TEST_F(DispatcherTest, AChargeIsRefundedIfTheApplicationNeverSawTheEntry) {
  Open(kFirst, 5);
  Admit({1}, 0, 0ms, 3);
  After();
  Confirm(1);
  After();
  dispatcher_.Close(kFirst, true, now_);
  EXPECT_THAT(After(), ElementsAre("keep 1 failures 0"));
}

TEST_F(DispatcherTest, RepeatedAndUnknownAnswersDoNothing) {
  Open(kFirst, 5);
  Admit({1});
  After();
  Say(1, kSuccess);
  Say(1, kFailure);
  dispatcher_.OnAnswer(kFirst, DeliveryId{77}, {}, now_);
  dispatcher_.OnAnswer(kSecond, transcript_.sent.at(1).delivery, {}, now_);
  EXPECT_THAT(After(), ElementsAre("ack 1"));
}

TEST_F(DispatcherTest, AnEntryWhoseDeadLetterFailsIsBuriedAgainAndNotDelivered) {
  Open(kFirst, 1);
  Admit({1, 2});
  After();
  Say(1, kExhausted);
  After();
  Confirm(1);
  EXPECT_THAT(After(), ElementsAre("bury 1"));
  Buried(false);
  EXPECT_THAT(After(), ElementsAre("keep 1 failures 1"));
  Confirm(1);
  After(1s);
  Confirm(1);
  EXPECT_THAT(After(), ElementsAre("bury 1"));
  Buried(true);
  EXPECT_THAT(After(), ElementsAre("dead 1", "send 2"));
}

TEST_F(DispatcherTest, UnderLiveAnOldEntryGoesToAnOlderSiblingOrIsSkipped) {
  policy_.SetDurable(false);
  Open(kFirst, 1);
  Open(kSecond, 5, 2);
  Admit({1, 2, 3});
  EXPECT_THAT(After(), ElementsAre("send 1", "send-second 3"));
  dispatcher_.Close(kFirst, true, now_);
  EXPECT_THAT(After(), ElementsAre("skip 1", "skip 2"));
}

TEST_F(DispatcherTest, UnderLiveAnOldEntryWaitsForAnUnreachableOlderSiblingUntilItIsStale) {
  policy_.SetDurable(false);
  Open(kFirst, 1);
  Admit({1, 2});
  After();
  Say(1, kUnreachable);
  Open(kSecond, 5, 2);
  EXPECT_THAT(After(), ElementsAre("paused"));
  EXPECT_THAT(After(5001ms), ElementsAre("stale 1", "stale 2"));
}

TEST_F(DispatcherTest, UnderLiveAFailingSubscriptionStillGetsWhatOnlyItMayHave) {
  policy_.SetDurable(false);
  settings_.max_deliver = 1;
  Open(kFirst, 2);
  Admit({1, 2, 3, 4});
  After();
  Open(kSecond, 5, 4);
  Say(1, kFailure);
  Say(2, kFailure);
  EXPECT_THAT(After(), ElementsAre("drop 1", "drop 2", "send 3", "send 4"));
}

TEST_F(DispatcherTest, UnderLiveAnotherChanceDoesNotRestartTheWaitForTheApplication) {
  policy_.SetDurable(false);
  Open(kFirst, 1);
  Admit({1});
  After();
  Say(1, kUnreachable);
  After();
  dispatcher_.GiveAnotherChance(3s, now_ += 3s);
  EXPECT_THAT(After(2001ms), ElementsAre("stale 1"));
}

TEST_F(DispatcherTest, ACloseOnASerialDaprdInterruptsOnlyTheOldestDelivery) {
  Open(kFirst, 5);
  Admit({1, 2});
  After();
  dispatcher_.Close(kFirst, false, now_);
  EXPECT_THAT(After(), ElementsAre("note 1"));
}

TEST_F(DispatcherTest, ConnectionsThatBreakForOneProbeAfterAnotherInterruptNothing) {
  Open(kFirst, 2);
  Admit({1});
  After();
  Say(1, kCrashed);
  Admit({2});
  EXPECT_THAT(After(20ms), ElementsAre("note 1", "send 2"));
  Say(2, kCrashed);
  EXPECT_THAT(After(), IsEmpty());
}

TEST_F(DispatcherTest, TwoEntriesThatBreakConnectionsDoNotExcuseEachOtherForEver) {
  Open(kFirst, 2);
  Admit({1, 2});
  for (int probe = 0; probe < 40 && !ledger_.going_alone(); ++probe) {
    After(2s);
    for (const std::uint64_t number : {1U, 2U}) Say(number, kCrashed);
  }
  EXPECT_TRUE(ledger_.going_alone());
}

TEST_F(DispatcherTest, UnderLiveAStartAheadOfTheClockDoesNotApplyToANewStream) {
  policy_.SetDurable(false);
  Open(kFirst, 5, 2 * kRedisNow);
  Admit({2 * kRedisNow});
  ledger_.OnGroupRestored();
  dispatcher_.OnGroupRestored(kRedisNow);
  Admit({kRedisNow});
  EXPECT_THAT(After(), ElementsAre("skip 200000", "send 100000"));
}

TEST_F(DispatcherTest, UnderLiveASubscriptionToANewStreamGetsNothingOfTheOldOne) {
  policy_.SetDurable(false);
  Admit({1});
  Open(kFirst, 5, 0);
  ledger_.OnGroupRestored();
  Admit({2});
  EXPECT_THAT(After(), ElementsAre("skip 1", "send 2"));
}

TEST_F(DispatcherTest, UnderLiveASubscriptionThatOpensInASharedGroupSkipsNothing) {
  policy_.SetDurable(false);
  dispatcher_.Open(kFirst, {5, 30s, {2, 0}, now_}, now_);
  Admit({1, 3});
  dispatcher_.ConfirmStarts(now_ - 1ms, true);
  EXPECT_THAT(After(), IsEmpty());
  dispatcher_.ConfirmStarts(now_, false);
  EXPECT_THAT(After(), ElementsAre("send 1", "send 3"));
}

TEST_F(DispatcherTest, UnderLiveAReplayedEntryIsNeitherSkippedNorLagged) {
  policy_.SetDurable(false);
  settings_.max_lag = 100ms;
  dispatcher_.SetGroupStart({5, 0});
  Open(kFirst, 1, 5);
  Entry replayed = EntryOf(2);
  replayed.replayed = true;
  Admit({1});
  ledger_.Admit(replayed, now_);
  EXPECT_THAT(After(), ElementsAre("skip 1", "send 2"));
}

TEST_F(DispatcherTest, UnderLiveRetriesEndAtStaleAfter) {
  policy_.SetDurable(false);
  Open(kFirst, 5);
  Admit({1, 2});
  After();
  After(4s);
  Say(1, kFailure);
  EXPECT_THAT(After(1ms), ElementsAre("park 1 failures 1"));
  Say(2, kFailure);
  Admit({3}, 1, 5001ms);
  EXPECT_THAT(After(), ElementsAre("stale 2", "stale 3"));
}

TEST_F(DispatcherTest, UnderLiveNoBacklogWaitsForAnApplicationThatIsDown) {
  policy_.SetDurable(false);
  Open(kFirst, 1);
  Admit({1});
  After();
  Say(1, kUnreachable);
  After();
  now_ += 5001ms;
  Admit({2, kRedisNow});
  EXPECT_THAT(After(), ElementsAre("stale 1", "stale 2", "send 100000"));
}

TEST_F(DispatcherTest, MaxLagAppliesUnderLiveAlone) {
  settings_.max_lag = 100ms;
  Open(kFirst, 5);
  Admit({1});
  EXPECT_THAT(After(), ElementsAre("send 1"));
  policy_.SetDurable(false);
  Admit({99'899, 99'900, 500'000});
  EXPECT_THAT(After(), ElementsAre("lag 99899", "send 99900", "send 500000"));
}

}  // namespace
}  // namespace redisstream
