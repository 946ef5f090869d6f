// Which delivery carries `missed`, what a jump does, and which sibling is preferred.
#include "redisstream/model/annotations.h"
#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

using enum Answer::Kind;

class LiveDeliveryTest : public GroupTest {
 protected:
  LiveDeliveryTest() {
    policy_.SetDurable(false);
    settings_.annotate = true;
  }

  void Open(SubscriberId id, std::size_t concurrency, std::uint64_t start = 0) {
    dispatcher_.Open(id, {concurrency, 30s, {start, 0}, now_}, now_);
    dispatcher_.ConfirmStarts(now_, true);
  }
  void Admit(std::initializer_list<std::uint64_t> numbers) {
    for (Entry& entry : EntriesOf(numbers)) ledger_.Admit(std::move(entry), now_);
  }
  std::vector<std::string> After(Millis wait = 0ms) {
    dispatcher_.Advance({now_ += wait, redis_millis_, true, false});
    recorder_.Advance(now_, true, false);
    return Said();
  }
  std::vector<std::string> Say(std::uint64_t number, Answer::Kind kind) {
    const command::Send& send = transcript_.sent.at(number);
    dispatcher_.OnAnswer(send.to, send.delivery, {kind, "cause"}, now_);
    return After();
  }
  void Confirm(std::uint64_t number, Recorded result = Recorded::kDone) {
    const command::Record& record = transcript_.recorded.at(number);
    ASSERT_TRUE(recorder_.OnReply(record, true, now_));
    ledger_.OnRecorded(record, result, now_);
  }
  void List(std::int64_t serial, std::uint64_t after, std::uint64_t through, std::int64_t count,
            bool joining = false) {
    ledger_.gaps().OnListed({{serial, {after, 0}, {through, 0}, count}}, joining);
  }
  Annotations Told(std::uint64_t number) {
    return transcript_.sent.at(number).annotations.value_or(Annotations{-1, -1});
  }
  std::vector<int> Missed(std::initializer_list<std::uint64_t> numbers) {
    std::vector<int> counts;
    for (const std::uint64_t number : numbers) counts.push_back(Told(number).missed);
    return counts;
  }

  std::int64_t redis_millis_ = 100;
  Dispatcher dispatcher_{policy_, ledger_, daprd_, commands_};
};

TEST_F(LiveDeliveryTest, WithoutAnnotateADeliveryHasNoAnnotations) {
  settings_.annotate = false;
  Open(kFirst, 1);
  Admit({1});
  After();
  EXPECT_FALSE(transcript_.sent.at(1).annotations.has_value());
}

TEST_F(LiveDeliveryTest, LaggedEntriesAreMissedAndFilteredOnesAreNot) {
  settings_.max_lag = 50ms;
  settings_.no_local = true;
  Open(kFirst, 5);
  Admit({1, 2, 60, 62});
  ledger_.Admit({{61, 0}, {}, "group"}, now_);
  After();
  EXPECT_THAT(Missed({60, 62}), ElementsAre(2, 0));
}

TEST_F(LiveDeliveryTest, AGapAheadOfUnsentEntriesWaitsForItsPlaceAndIsHeardOnce) {
  Open(kFirst, 5);
  List(1, 0, 0, 99, true);
  Admit({1, 2});
  List(1, 0, 0, 99);
  List(2, 2, 7, 5);
  List(2, 2, 7, 5);
  Admit({8, 9});
  After();
  EXPECT_THAT(Missed({1, 2, 8, 9}), ElementsAre(0, 0, 5, 0));
}

TEST_F(LiveDeliveryTest, AMarkIsRepeatedUntilTheApplicationHasAnsweredForIt) {
  Open(kFirst, 1);
  List(1, 0, 3, 3);
  Admit({4});
  After();
  for (const Answer::Kind kind : {kUnseen, kCrashed, kClosed}) {
    Say(4, kind);
    EXPECT_THAT(After(100ms), ElementsAre("send 4"));
    EXPECT_EQ(Told(4).missed, 3);
    EXPECT_EQ(Told(4).attempt, 1);
  }
  Say(4, kFailure);
  Confirm(4);
  After(1s);
  EXPECT_EQ(Told(4).missed, 0);
  EXPECT_EQ(Told(4).attempt, 2);
}

TEST_F(LiveDeliveryTest, AnEntryWhoseDeadLetterIsWrittenLateIsMissedOnce) {
  settings_.max_deliver = 1;
  settings_.dead_letter_stream = "dead";
  Open(kFirst, 1);
  Admit({1, 2});
  After();
  Say(1, kFailure);
  for (const bool written : {false, true}) {
    Confirm(1);
    After();
    ledger_.OnBuried(transcript_.Latest<command::Bury>(), written, now_);
    After();
    if (!written) Confirm(1);
    After(1s);
  }
  EXPECT_EQ(Told(2).missed, 1);
}

TEST_F(LiveDeliveryTest, AnEntryTrimmedBeforeItsRetryIsMissedAndOneThatAPeerTookIsNot) {
  Open(kFirst, 1);
  Admit({1, 2, 3});
  After();
  Say(1, kFailure);
  Confirm(1, Recorded::kTrimmed);
  After();
  Say(2, kFailure);
  Confirm(2, Recorded::kNotOurs);
  After();
  EXPECT_THAT(Missed({2, 3}), ElementsAre(1, 0));
}

TEST_F(LiveDeliveryTest, EachSiblingIsToldOfWhatWasDroppedSinceItOpened) {
  Open(kFirst, 1);
  Open(kSecond, 2, 5);
  List(1, 0, 5, 5);
  List(2, 5, 8, 3);
  Admit({9, 10, 11});
  EXPECT_THAT(After(1s), ElementsAre("send 9", "send-second 10", "send-second 11"));
  EXPECT_THAT(Missed({9, 10, 11}), ElementsAre(8, 3, 0));
}

TEST_F(LiveDeliveryTest, ASiblingThatOpenedInsideAGapGetsALowerBound) {
  Open(kSecond, 1, 5);
  List(1, 0, 8, 8);
  Admit({3, 9});
  EXPECT_THAT(After(), ElementsAre("skip 3", "send-second 9"));
  EXPECT_EQ(Told(9).missed, 1);
}

TEST_F(LiveDeliveryTest, ALostStreamIsMarkedAfterWhatIsHeldEvenIfIdsStartLower) {
  Open(kFirst, 1);
  Admit({50, 51});
  ledger_.OnStreamLost({});
  After();
  Say(50, kSuccess);
  Say(51, kSuccess);
  Admit({1});
  After();
  EXPECT_THAT(Missed({50, 51, 1}), ElementsAre(0, 0, 1));
}

TEST_F(LiveDeliveryTest, ManyGapsKeepTheirSum) {
  Open(kFirst, 1);
  for (std::uint64_t number = 1; number <= 3000; ++number) ledger_.gaps().OnDropped({number, 0});
  Admit({4000});
  After();
  EXPECT_EQ(Told(4000).missed, 3000);
}

TEST_F(LiveDeliveryTest, AnEntryWithNoRoomForAnnotationsIsGivenUp) {
  settings_.max_message_bytes =
      static_cast<std::int64_t>(EntryOf(1).message.DeliverySize("topic") + kAnnotationBytes);
  Open(kFirst, 5);
  ledger_.Admit({{1, 0}, {"data+", {}}, ""}, now_);
  Admit({2});
  EXPECT_THAT(After(), ElementsAre("drop 1", "send 2"));
  EXPECT_EQ(Told(2).missed, 1);
}

TEST_F(LiveDeliveryTest, AJumpSendsNothingUntilRedisAnswersAndMakesOneGap) {
  settings_.max_lag = 50ms;
  settings_.max_lag_action = MaxLagAction::kJump;
  Jumper& jumper = ledger_.jumper();
  Open(kFirst, 5);
  Admit({1, 2, 60});
  EXPECT_THAT(After(), ElementsAre("lag 1"));
  EXPECT_FALSE(jumper.Start(false));
  EXPECT_TRUE(jumper.Start(true));
  jumper.OnReply({});
  EXPECT_THAT(After(), IsEmpty());
  EXPECT_TRUE(jumper.Start(true));

  List(1, 61, 90, 29);
  jumper.OnReply(EntryId{90, 0});
  EXPECT_THAT(After(), ElementsAre("lag 2", "lag 60"));
  Admit({61, 91, 92});  // A read that was under way brings 61.
  EXPECT_THAT(After(), ElementsAre("lag 61", "send 91", "send 92"));
  EXPECT_THAT(Missed({91, 92}), ElementsAre(33, 0));
  EXPECT_FALSE(jumper.Start(true));
}

TEST_F(LiveDeliveryTest, ARetryThatIsTooOldCausesNoJump) {
  settings_.max_lag = 50ms;
  settings_.max_lag_action = MaxLagAction::kJump;
  settings_.back_off = {0ms};
  Open(kFirst, 5);
  Entry retry = EntryOf(1);
  retry.failures = 1;
  ledger_.Admit(retry, now_);
  Admit({60});
  EXPECT_THAT(After(), ElementsAre("lag 1", "send 60"));
  EXPECT_TRUE(ledger_.jumper().idle());
}

TEST_F(LiveDeliveryTest, ANewcomerGetsAllThatIsNewWhileItsSiblingMayBeClosing) {
  Open(kFirst, 10);
  After(1min);
  dispatcher_.Open(kSecond, {2, 30s, {1, 0}, now_ + 10ms}, now_);
  Admit({1, 2, 3, 4});
  EXPECT_THAT(After(), ElementsAre("send 1"));
  dispatcher_.ConfirmStarts(now_, true);
  EXPECT_THAT(After(10ms), ElementsAre("send-second 2", "send-second 3"));
  EXPECT_THAT(After(990ms), ElementsAre("send 4"));
}

TEST_F(LiveDeliveryTest, ASiblingWithAnUnansweredEntryIsNotPreferredToANewerOne) {
  Open(kFirst, 10);
  Open(kSecond, 10);
  After(1min);
  Admit({1});
  EXPECT_THAT(After(), ElementsAre("send 1"));
  for (const std::uint64_t number : {2U, 3U, 4U}) {
    Admit({number});
    EXPECT_THAT(After(), ElementsAre("send-second " + std::to_string(number)));
    Say(number, kSuccess);
  }
}

}  // namespace
}  // namespace redisstream
