#include "redisstream/group/ledger.h"

#include <gmock/gmock.h>

namespace redisstream {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr SubscriberId kFirst{1};
constexpr SubscriberId kSecond{2};
constexpr std::int64_t kRedisNow = 1000;

// Entries are numbered by their IDs' milliseconds, and actions are written out as short texts.
class LedgerTest : public testing::Test {
 protected:
  LedgerTest() {
    settings_.group = "group";
    settings_.back_off = {1s};
    ledger_.SetDurable(true);
  }

  void Open(SubscriberId id, std::size_t concurrency, std::uint64_t floor = 0) {
    ledger_.Open(id, {concurrency, 30s, {floor, 0}, now_});
  }
  void Admit(std::initializer_list<std::uint64_t> numbers, int failures = 0, Millis idle = 0ms) {
    for (const std::uint64_t n : numbers)
      ledger_.Admit({{n, 0}, {"data", {}}, "", false, failures, idle}, now_);
  }
  void Say(std::uint64_t number, Answer::Kind kind) {
    const Send& send = sent_.at(number);
    ledger_.OnAnswer(send.to, send.delivery, {kind, "cause"}, now_);
  }
  void Settle(std::uint64_t number, Ledger::Outcome outcome) {
    ledger_.Settled({number, 0}, outcome, now_);
  }

  std::vector<std::string> After(Millis wait = 0ms, bool fit_peers = false) {
    now_ += wait;
    ledger_.Advance({now_, kRedisNow, true, fit_peers});
    std::vector<std::string> texts;
    for (const Action& action : ledger_.TakeActions()) {
      texts.push_back(std::visit([this](const auto& one) { return this->Text(one); }, action));
    }
    return texts;
  }

  DeliverySettings settings_;
  Ledger ledger_{settings_, "topic"};
  TimePoint now_ = TimePoint() + 1000h;
  std::map<std::uint64_t, Send> sent_;

 private:
  static std::string Text(const char* verb, EntryId id) { return verb + std::to_string(id.millis); }
  std::string Text(const Send& send) {
    sent_[send.entry->id.millis] = send;
    return Text(send.to == kFirst ? "send " : "send-second ", send.entry->id);
  }
  static std::string Text(const Ack& ack) {
    static const std::map<EventKind, const char*> verbs{
        {EventKind::kAcked, "ack "},    {EventKind::kSkipped, "skip "},
        {EventKind::kStale, "stale "},  {EventKind::kLagged, "lag "},
        {EventKind::kGivenUp, "drop "}, {EventKind::kFiltered, "filter "}};
    return Text(verbs.at(ack.how), ack.id);
  }
  static std::string Text(const Defer& defer) {
    return Text(defer.keep ? "keep " : "park ", defer.id);
  }
  static std::string Text(const Bury& bury) { return Text("bury ", bury.entry.id); }
  static std::string Text(const Stuck& stuck) { return Text("stuck ", stuck.id); }
};

using enum Answer::Kind;
using enum Ledger::Outcome;

TEST_F(LedgerTest, AnOrderedSubscriptionWaitsForARetry) {
  Open(kFirst, 1);
  Admit({1, 2});
  EXPECT_THAT(After(), ElementsAre("send 1"));
  Say(1, kFailure);
  EXPECT_THAT(After(), ElementsAre("keep 1"));
  Settle(1, kKept);
  EXPECT_THAT(After(999ms), IsEmpty());
  EXPECT_THAT(After(1ms), ElementsAre("send 1"));
  Say(1, kSuccess);
  EXPECT_THAT(After(), ElementsAre("ack 1", "send 2"));
}

TEST_F(LedgerTest, AWaitSurvivesAMove) {
  Open(kFirst, 1);
  Admit({1}, 1, 400ms);
  EXPECT_THAT(After(599ms), IsEmpty());
  EXPECT_THAT(After(1ms), ElementsAre("send 1"));
}

TEST_F(LedgerTest, EntriesQueuedBehindAHungOneAreNotCharged) {
  Open(kFirst, 2);
  Admit({1, 2, 3});
  EXPECT_THAT(After(), ElementsAre("send 1", "send 2"));
  EXPECT_THAT(After(30s), ElementsAre("stuck 1", "park 1"));
  Settle(1, kGone);
  EXPECT_THAT(After(1h), IsEmpty());
  Say(1, kSuccess);
  EXPECT_THAT(After(29s), ElementsAre("ack 1", "send 3"));
  EXPECT_THAT(After(1s), ElementsAre("stuck 2", "park 2"));
}

TEST_F(LedgerTest, TheClockMovesPastAHungEntryOnceAnswersOvertakeIt) {
  Open(kFirst, 3);
  Admit({1, 2, 3});
  After();
  Say(3, kSuccess);
  EXPECT_THAT(After(30s), ElementsAre("ack 3", "stuck 1", "park 1"));
  EXPECT_THAT(After(30s), ElementsAre("stuck 2", "park 2"));
}

TEST_F(LedgerTest, AStuckSubscriptionGivesUpItsEntriesOnlyToSomebody) {
  Open(kFirst, 2);
  Admit({1, 2});
  After();
  After(30s);
  EXPECT_FALSE(ledger_.DropUnsent());
  After(0ms, true);
  EXPECT_TRUE(ledger_.DropUnsent());
  Say(2, kFailure);
  EXPECT_THAT(After(), IsEmpty());
}

TEST_F(LedgerTest, OneHungEntryDoesNotMakeABusySubscriptionStuck) {
  Open(kFirst, 3);
  Admit({1, 2, 3});
  After();
  After(29s);
  Say(2, kSuccess);
  EXPECT_THAT(After(1s, true), ElementsAre("ack 2", "stuck 1", "park 1"));
  EXPECT_FALSE(ledger_.DropUnsent());
}

TEST_F(LedgerTest, AnUnseenDeliveryIsNoAttemptAndGoesToASibling) {
  settings_.max_deliver = 1;
  Open(kFirst, 5);
  Admit({1});
  After();
  Open(kSecond, 5);
  Say(1, kUnseen);
  EXPECT_THAT(After(), ElementsAre("send-second 1"));
}

TEST_F(LedgerTest, RepeatedAndUnknownAnswersDoNothing) {
  Open(kFirst, 5);
  Admit({1});
  After();
  Say(1, kSuccess);
  Say(1, kFailure);
  ledger_.OnAnswer(kFirst, DeliveryId{77}, {}, now_);
  ledger_.OnAnswer(kSecond, sent_.at(1).delivery, {}, now_);
  EXPECT_THAT(After(), ElementsAre("ack 1"));
}

TEST_F(LedgerTest, AnEntryWhoseDeadLetterFailsIsBuriedAgainAndNotDelivered) {
  settings_.max_deliver = 1;
  Open(kFirst, 1);
  Admit({1, 2});
  After();
  Say(1, kFailure);
  EXPECT_THAT(After(), ElementsAre("bury 1"));
  Settle(1, kUnburied);
  EXPECT_THAT(After(), ElementsAre("keep 1"));
  Settle(1, kKept);
  EXPECT_THAT(After(1s), ElementsAre("bury 1"));
  Settle(1, kGone);
  EXPECT_THAT(After(), ElementsAre("send 2"));
}

TEST_F(LedgerTest, AnExhaustedPolicyGivesUpAtOnce) {
  Open(kFirst, 1);
  Admit({1});
  After();
  Say(1, kExhausted);
  EXPECT_THAT(After(), ElementsAre("bury 1"));
}

TEST_F(LedgerTest, UnderLiveAnOldEntryGoesToAnOlderSiblingOrIsSkipped) {
  ledger_.SetDurable(false);
  Open(kFirst, 1);
  Open(kSecond, 5, 2);
  Admit({1, 2, 3});
  EXPECT_THAT(After(), ElementsAre("send 1", "send-second 3"));
  ledger_.Close(kFirst);
  EXPECT_THAT(After(), ElementsAre("skip 1", "skip 2"));
}

TEST_F(LedgerTest, UnderLiveRetriesEndAtStaleAfter) {
  ledger_.SetDurable(false);
  Open(kFirst, 5);
  Admit({1, 2});
  After();
  After(4s);
  Say(1, kFailure);
  EXPECT_THAT(After(1ms), ElementsAre("park 1"));
  Say(2, kFailure);
  Admit({3}, 1, 5001ms);
  EXPECT_THAT(After(), ElementsAre("stale 2", "stale 3"));
}

TEST_F(LedgerTest, MaxLagAppliesUnderLiveAlone) {
  settings_.max_lag = 100ms;
  Open(kFirst, 5);
  Admit({1});
  EXPECT_THAT(After(), ElementsAre("send 1"));
  ledger_.SetDurable(false);
  Admit({899, 900, 5000});
  EXPECT_THAT(After(), ElementsAre("lag 899", "send 900", "send 5000"));
}

TEST(Answer, TellsClosingStreamsFromFailuresAndLeavesBodiesOut) {
  EXPECT_EQ(Answer::FromError("stream closed").kind, kUnseen);
  EXPECT_EQ(Answer::FromError("subscription is closed").kind, kUnseen);
  EXPECT_EQ(Answer::FromError("no streamer subscribed to pubsub \"p\" topic \"t\"").kind, kUnseen);
  EXPECT_EQ(Answer::FromError("pubsub retries exhausted: x").kind, kExhausted);
  const Answer answer =
      Answer::FromError("error, topic: t, body: stream closed. status code returned: 500");
  EXPECT_EQ(answer.kind, kFailure);
  EXPECT_EQ(answer.cause, "error, topic: t. status code returned: 500");
}

}  // namespace
}  // namespace redisstream
