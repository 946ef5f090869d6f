// Each check is given a history that breaks it, and the nearest one that does not.
#include "tests/sim/checks/checks.h"

#include <gtest/gtest.h>

#include <set>

#include "tests/sim/text.h"

namespace redisstream::sim {
namespace {

using End = Delivery::End;

constexpr std::int64_t kEpoch = 1'800'000'000'000;

TimePoint T(Clock::duration since_start) { return kStart + since_start; }

// A history of one topic, written by hand. Pod 0 has subscription 0 open from the start.
class Story {
 public:
  explicit Story(Topic::Kind kind) {
    history.topics.push_back({"topic", kind, kind == Topic::Kind::kOrdered ? 1U : 2U});
    history.max_deliver = 2;
    history.clock.push_back({kStart, kEpoch, 0ms});
    history.end = T(1h);
    Open(0, 0s);
  }

  std::size_t Open(std::size_t pod, Clock::duration when) {
    const std::string member = Cat("pod", pod);
    history.subscriptions.push_back({0, pod, member, history.topics[0].GroupOf(member), T(when)});
    return history.subscriptions.size() - 1;
  }

  void Close(std::size_t subscription, Clock::duration when) {
    history.subscriptions[subscription].closing = T(when);
    history.subscriptions[subscription].closed = T(when);
  }

  std::size_t Store(Clock::duration when, int key = 0) {
    const std::int64_t millis = kEpoch + ToMillis(when).count();
    std::vector<std::size_t>& stored = history.topics[0].stored;
    history.messages.push_back({.pod = 9,
                                .key = key,
                                .published = T(when),
                                .outcome = Publication::Outcome::kConfirmed,
                                .answered = T(when),
                                .id = {static_cast<std::uint64_t>(millis), stored.size()},
                                .position = stored.size(),
                                .stored = T(when),
                                .stored_by_redis = millis});
    return stored.emplace_back(history.messages.size() - 1);
  }

  void HandOut(std::size_t message, std::size_t pod, Clock::duration when) {
    history.messages[message].handouts.push_back({pod, T(when)});
  }

  void Send(std::size_t message, std::size_t to, Clock::duration when, End end = End::kSuccess,
            Clock::duration takes = 10ms) {
    HandOut(message, history.subscriptions[to].pod, when);
    history.Add({message, to, history.messages[message].id, T(when), T(when), end != End::kUnseen,
                 T(when + takes), end});
  }

  // Puts `missed` on the latest delivery.
  void Mark(int missed) { history.deliveries.back().missed = missed; }

  void Count(std::int64_t count, Drop::Kind kind = Drop::Kind::kOther) {
    history.drops.push_back({0, history.subscriptions[0].group, T(30min), count, kind});
  }

  void Bury(std::size_t message, int attempts) {
    history.messages[message].letters.push_back({T(10min), attempts});
    Count(1);
  }

  void Hit(Trouble::Kind kind, std::optional<std::size_t> pod, Clock::duration from,
           Clock::duration until) {
    history.troubles.push_back({kind, pod, {T(from), T(until)}});
  }

  // The names of the checks that fail.
  [[nodiscard]] std::string Broken() const {
    std::set<std::string_view> checks;
    for (const Violation& violation : Check(history)) checks.insert(violation.check);
    std::string names;
    for (const std::string_view name : checks) names += Cat(names.empty() ? "" : ", ", name);
    return names;
  }

  History history;
};

TEST(Lost, AnEntryMustBeHandledOrDeadLettered) {
  Story story(Topic::Kind::kQueue);
  const std::size_t message = story.Store(1s);
  story.Send(message, 0, 1s, End::kFailure);
  story.Count(1);
  EXPECT_EQ(story.Broken(), "lost");
  story.Send(message, 0, 2s);
  EXPECT_EQ(story.Broken(), "");
}

TEST(Lost, AConfirmedMessageMustBeStored) {
  Story story(Topic::Kind::kQueue);
  story.history.messages.push_back({.outcome = Publication::Outcome::kConfirmed});
  EXPECT_EQ(story.Broken(), "lost");
  story.history.messages[0].outcome = Publication::Outcome::kUnknown;
  EXPECT_EQ(story.Broken(), "");
}

TEST(Lost, ALimitMayRemoveAnUnhandledEntryAndTrimAckedMayNot) {
  Story story(Topic::Kind::kQueue);
  story.history.messages[story.Store(1s)].trimmed = T(40s);
  story.history.retention = Retention::kTrimAcked;
  EXPECT_EQ(story.Broken(), "lost");
  story.history.retention = Retention::kTimeToLive;
  EXPECT_EQ(story.Broken(), "");
  story.history.messages[0].trimmed = T(20s);
  EXPECT_EQ(story.Broken(), "retention");
}

TEST(Retention, MaxLengthKeepsThatManyEntries) {
  Story story(Topic::Kind::kQueue);
  story.history.retention = Retention::kMaxLength;
  for (std::size_t i = 0; i <= kMaxLength; ++i) story.Send(story.Store(1s * i), 0, 1s * i);
  story.history.messages[0].trimmed = T(20min);
  EXPECT_EQ(story.Broken(), "");
  story.history.messages[1].trimmed = T(20min);
  EXPECT_EQ(story.Broken(), "retention");
}

TEST(Invented, EachWayIsCaught) {
  Story story(Topic::Kind::kQueue);
  story.Send(story.Store(1s), 0, 1s);
  Story refused = story;
  refused.history.messages[0].outcome = Publication::Outcome::kRefused;
  Story other_id = story;
  ++other_id.history.deliveries[0].id.sequence;
  Story unknown = story;
  unknown.history.inventions.emplace_back("what");
  EXPECT_EQ(story.Broken(), "");
  for (const Story& bad : {refused, other_id, unknown}) EXPECT_EQ(bad.Broken(), "invented");
}

TEST(Once, ASecondCopyNeedsLostDataOrTheEndOfTheWindow) {
  for (const auto& [again, broken] : {std::pair(120s, "stored twice"), std::pair(121s, "")}) {
    Story story(Topic::Kind::kQueue);
    for (const auto when : {1s, again}) story.Send(story.Store(when), 0, when);
    story.history.messages[0].copies = {1};
    EXPECT_EQ(story.Broken(), broken);
    story.Hit(Trouble::Kind::kRedisWiped, {}, 2s, 3s);
    EXPECT_EQ(story.Broken(), "");
  }
}

TEST(Once, ASecondDeadLetterNeedsAConfirmedFirstWhoseAckMayHaveFailed) {
  Story story(Topic::Kind::kQueue);
  const std::size_t message = story.Store(1s);
  for (const auto when : {1s, 2s}) story.Send(message, 0, when, End::kFailure);
  for (int i = 0; i < 2; ++i) story.Bury(message, 2);
  Story lost_reply = story;
  story.history.messages[0].letters[1].after_reply = true;
  EXPECT_EQ(story.Broken(), "buried twice");
  for (Story* killed : {&story, &lost_reply}) killed->Hit(Trouble::Kind::kKill, 0, 10min, 10min);
  EXPECT_EQ(story.Broken(), "");
  EXPECT_EQ(lost_reply.Broken(), "buried twice");
}

// Pod 0 has a message of key 1 from second 1 to 100, and pod 1 is sent a later one.
Story WhileOneRuns(int key, Clock::duration when) {
  Story story(Topic::Kind::kQueue);
  story.Send(story.Store(1s, 1), 0, 1s, End::kSuccess, 99s);
  story.Send(story.Store(1s, key), story.Open(1, 0s), when);
  return story;
}

TEST(Keys, OnlyATimeoutOrALapsedLeaseLetsAKeyRunTwice) {
  EXPECT_EQ(WhileOneRuns(2, 30s).Broken(), "");
  EXPECT_EQ(WhileOneRuns(1, 61s).Broken(), "");
  Story story = WhileOneRuns(1, 60s);
  story.Hit(Trouble::Kind::kNetwork, 0, 10s, 11s);
  story.Hit(Trouble::Kind::kFreeze, 1, 20s, 40s);
  EXPECT_EQ(story.Broken(), "key overlap");
  story.Hit(Trouble::Kind::kFreeze, 0, 20s, 40s);
  EXPECT_EQ(story.Broken(), "");
}

TEST(Keys, OnlyLostDataLetsAMessageBeSentAfterALaterOne) {
  Story story(Topic::Kind::kQueue);
  const std::size_t first = story.Store(1s, 1);
  story.Send(first, 0, 1s, End::kFailure);
  story.Send(story.Store(1s, 1), 0, 20s);
  story.Send(first, 0, 21s);
  story.Hit(Trouble::Kind::kFreeze, 0, 2s, 19s);
  EXPECT_EQ(story.Broken(), "key order");
  story.history.messages[first].wiped = T(10s);
  EXPECT_EQ(story.Broken(), "");
}

// The second message fails for good, and those after it come 20 s apart with these marks.
std::string WithMarks(std::size_t concurrency, const std::vector<int>& marks) {
  Story story(Topic::Kind::kBroadcast);
  story.history.topics[0].annotated = true;
  story.history.topics[0].concurrency = concurrency;
  story.Send(story.Store(1s), 0, 1s);
  story.Send(story.Store(2s), 0, 2s, End::kFailure);
  story.Count(1);
  Clock::duration when = 0s;
  for (const int mark : marks) {
    when += 20s;
    story.Send(story.Store(when), 0, when);
    story.Mark(mark);
  }
  return story.Broken();
}

TEST(Marks, AloneAndInOrderTheVeryNextDeliveryHasTheCount) {
  EXPECT_EQ(WithMarks(1, {1, 0}), "");
  EXPECT_EQ(WithMarks(1, {0}), "unmarked gap");
  EXPECT_EQ(WithMarks(1, {2}), "false mark");
  EXPECT_EQ(WithMarks(1, {1, 1}), "false mark");
}

TEST(Marks, SideBySideTheMarkMayComeLaterButMustComeOnce) {
  EXPECT_EQ(WithMarks(2, {0, 1, 0, 0}), "");
  EXPECT_EQ(WithMarks(2, {0, 0, 0, 0}), "unmarked gap");
  EXPECT_EQ(WithMarks(2, {0, 1, 1}), "false mark");
}

TEST(Order, TheNextMessageWaitsForARetry) {
  Story story(Topic::Kind::kOrdered);
  const std::size_t first = story.Store(1s);
  const std::size_t second = story.Store(1s);
  story.Send(first, 0, 2s, End::kFailure);
  Story overtaken = story;
  overtaken.Send(second, 0, 3s);
  overtaken.Send(first, 0, 4s);
  EXPECT_EQ(overtaken.Broken(), "order");
  story.Send(first, 0, 3s);
  story.Send(second, 0, 4s);
  story.Send(first, 0, 5s);
  EXPECT_EQ(story.Broken(), "");
}

TEST(Order, AForwardStepExcusesOnlyAProcessThatStartsJustAfterIt) {
  Story story(Topic::Kind::kOrdered);
  const std::size_t first = story.Store(1s);
  story.Send(story.Store(1s), 0, 25s);
  story.Send(first, 0, 26s);
  story.history.clock.push_back({T(20s), kEpoch + 50'000, 30s});
  story.history.process_starts = {T(19s)};
  EXPECT_EQ(story.Broken(), "order");
  story.history.process_starts = {T(21s)};
  EXPECT_EQ(story.Broken(), "");
}

TEST(Window, AHungMessageIsNotSentAgainToTheSameSubscription) {
  Story story(Topic::Kind::kQueue);
  const std::size_t message = story.Store(1s);
  story.Send(message, 0, 1s, End::kSuccess, 100s);
  story.Send(message, story.Open(1, 0s), 61s);
  EXPECT_EQ(story.Broken(), "");
  story.Send(message, 0, 62s);
  EXPECT_EQ(story.Broken(), "second copy");
}

TEST(Window, OnlyATimeoutFreesASlot) {
  Story story(Topic::Kind::kQueue);
  for (int i = 0; i < 2; ++i) story.Send(story.Store(1s), 0, 1s, End::kSuccess, 100s);
  Story later = story;
  later.Send(later.Store(1s), 0, 61s);
  EXPECT_EQ(later.Broken(), "");
  story.Send(story.Store(1s), 0, 60s);
  EXPECT_EQ(story.Broken(), "concurrency");
}

std::string AfterTwoAttempts(const std::vector<End>& ends, Clock::duration each_takes = 10ms) {
  Story story(Topic::Kind::kQueue);
  const std::size_t message = story.Store(1s);
  Clock::duration when = 1s;
  for (const End end : ends) story.Send(message, 0, when += each_takes, end, each_takes);
  story.Bury(message, 2);
  return story.Broken();
}

TEST(Attempts, OnlyFailuresAndTimeoutsAreCharged) {
  EXPECT_EQ(AfterTwoAttempts({End::kFailure, End::kFailure}), "");
  EXPECT_EQ(AfterTwoAttempts({End::kFailure, End::kUnseen}), "attempts");
  EXPECT_EQ(AfterTwoAttempts({End::kClosed}, 120s), "");
  EXPECT_EQ(AfterTwoAttempts({End::kClosed}, 119s), "attempts");
  EXPECT_EQ(AfterTwoAttempts({End::kUnseen}, 120s), "attempts");
}

TEST(Attempts, ThreeInterruptionsAreFreeAndSoIsEveryCleanShutdown) {
  EXPECT_EQ(AfterTwoAttempts(std::vector(4, End::kCrashed)), "attempts");
  EXPECT_EQ(AfterTwoAttempts(std::vector(5, End::kCrashed)), "");
  EXPECT_EQ(AfterTwoAttempts(std::vector(9, End::kDrained)), "attempts");
}

TEST(Attempts, AMessageGetsAllOfThem) {
  Story story(Topic::Kind::kQueue);
  const std::size_t message = story.Store(1s);
  story.Send(message, 0, 1s, End::kFailure);
  story.Bury(message, 1);
  EXPECT_EQ(story.Broken(), "attempts");
}

TEST(Replay, ANewSiblingGetsNothingOld) {
  Story story(Topic::Kind::kBroadcast);
  story.Send(story.Store(1s), story.Open(0, 2s), 3s);
  EXPECT_EQ(story.Broken(), "replay");
}

TEST(Replay, AMemberMayGetTheBacklogOfOneThatIsStillThere) {
  Story story(Topic::Kind::kSharedLive);
  story.Send(story.Store(1s), story.Open(1, 5s), 5s);
  EXPECT_EQ(story.Broken(), "");
  story.Close(0, 2s);
  EXPECT_EQ(story.Broken(), "replay");
  story.Hit(Trouble::Kind::kKill, 0, 2s, 2s);
  EXPECT_EQ(story.Broken(), "");
  story.history.subscriptions[0].opened = T(1500ms);
  EXPECT_EQ(story.Broken(), "replay");
}

// Pod 0 handles the first and the third message. The second is counted as dropped.
Story WithAHole(Topic::Kind kind) {
  Story story(kind);
  story.Send(story.Store(1s), 0, 1s);
  story.Store(2s);
  story.Send(story.Store(20s), 0, 20s);
  story.Count(1);
  return story;
}

TEST(Gap, CountingItIsNoExcuseButClosingSoonIs) {
  Story story = WithAHole(Topic::Kind::kBroadcast);
  EXPECT_EQ(story.Broken(), "gap");
  story.Hit(Trouble::Kind::kNetwork, 0, 2s, 19s);
  EXPECT_EQ(story.Broken(), "gap");
  story.Close(0, 40s);
  EXPECT_EQ(story.Broken(), "gap");
  story.Close(0, 21s);
  EXPECT_EQ(story.Broken(), "");
}

TEST(Gap, WhatADeadMemberHeldMayBeDropped) {
  Story story = WithAHole(Topic::Kind::kSharedLive);
  story.Close(story.Open(1, 0s), 3s);
  story.HandOut(1, 1, 2s);
  EXPECT_EQ(story.Broken(), "gap");
  story.Hit(Trouble::Kind::kKill, 1, 3s, 3s);
  EXPECT_EQ(story.Broken(), "");
}

TEST(Gap, AnEntryGoesStaleOnlyIfTheApplicationIsAwayForStaleAfter) {
  for (const auto& [back, broken] : {std::pair(6s, "gap"), std::pair(8s, "")}) {
    Story story(Topic::Kind::kBroadcast);
    story.Send(story.Store(2s), 0, 2s, End::kUnseen);
    story.Send(story.Store(back), 0, back);
    story.Count(1);
    EXPECT_EQ(story.Broken(), broken);
  }
}

TEST(Gap, TrimAckedWaitsForAMemberUnlessItIsLongGone) {
  Story story = WithAHole(Topic::Kind::kBroadcast);
  story.history.retention = Retention::kTrimAcked;
  story.history.messages[1].trimmed = T(18s);
  EXPECT_EQ(story.Broken(), "gap");
  story.Hit(Trouble::Kind::kNetwork, 0, 2s, 19s);
  EXPECT_EQ(story.Broken(), "");
}

TEST(Gap, IdsAheadOfTheClockExcuseOnlyAnOpeningThatCouldNotReachRedis) {
  Story story = WithAHole(Topic::Kind::kBroadcast);
  Story ahead = story;
  ahead.history.messages[1].stored_by_redis -= 1000;
  EXPECT_EQ(ahead.Broken(), "gap");
  for (Story* cut_off : {&story, &ahead}) cut_off->Hit(Trouble::Kind::kNetwork, 0, 0s, 3s);
  EXPECT_EQ(story.Broken(), "gap");
  EXPECT_EQ(ahead.Broken(), "");
}

TEST(Gap, AnEntryMayBeOlderThanMaxLagOrJumpedOver) {
  Story story = WithAHole(Topic::Kind::kBroadcast);
  story.history.topics[0].max_lag = 18s;
  EXPECT_EQ(story.Broken(), "");
  story.history.topics[0].max_lag = 19s;
  story.history.jumps.push_back({0, "pod0", T(1s)});
  EXPECT_EQ(story.Broken(), "gap");
  story.history.jumps.push_back({0, "pod0", T(3s)});
  EXPECT_EQ(story.Broken(), "");
}

TEST(Counted, EachDropIsCounted) {
  Story story(Topic::Kind::kBroadcast);
  story.Send(story.Store(1s), 0, 1s);
  story.Send(story.Store(2s), 0, 2s, End::kFailure);
  EXPECT_EQ(story.Broken(), "counted");
  story.Count(1);
  EXPECT_EQ(story.Broken(), "");
}

TEST(Counted, WhatWasHandledIsNotReportedAsTrimmed) {
  Story story(Topic::Kind::kQueue);
  story.history.retention = Retention::kTrimAcked;
  story.Send(story.Store(1s), 0, 1s);
  story.history.messages[0].trimmed = T(20s);
  EXPECT_EQ(story.Broken(), "");
  story.Count(1, Drop::Kind::kTrimmed);
  EXPECT_EQ(story.Broken(), "false loss");
}

TEST(Progress, NothingStaysPendingAndNewMessagesFlow) {
  Story story(Topic::Kind::kBroadcast);
  story.Send(story.Store(1s), 0, 1s, End::kFailure);
  story.Count(1);
  EXPECT_EQ(story.Broken(), "");
  Story pending = story;
  pending.history.leftovers.push_back({0, "pod0", 1, story.history.messages[0].id});
  EXPECT_EQ(pending.Broken(), "progress");
  Story indexed = story;
  indexed.history.leftovers.push_back({0, "pod0", 0, {}, "lines"});
  EXPECT_EQ(indexed.Broken(), "litter");
  story.history.calm = T(1s);
  EXPECT_EQ(story.Broken(), "progress");
}

TEST(Awake, AfterTheFaultsEachGroupReadsAtOnce) {
  for (const auto& [read, broken] : {std::pair(61s, ""), std::pair(62s, "asleep")}) {
    Story story(Topic::Kind::kBroadcast);
    story.history.calm = T(60s);
    story.Send(story.Store(60s), 0, read);
    EXPECT_EQ(story.Broken(), broken);
  }
}

TEST(Replay, AMemberThatDiedParkedIsThereUntilAnEntryIsALeaseOld) {
  for (const auto& [opened, broken] : {std::pair(69s, ""), std::pair(71s, "replay")}) {
    Story story(Topic::Kind::kSharedLive);
    story.Close(0, 20s);
    story.Hit(Trouble::Kind::kKill, 0, 20s, 20s);
    const std::size_t message = story.Store(60s);
    story.Send(message, story.Open(1, opened), opened);
    EXPECT_EQ(story.Broken(), broken);
  }
}

TEST(Delay, AMessageArrivesUnlessRedisLosesIt) {
  Story story(Topic::Kind::kQueue);
  story.history.messages.push_back({.delay = 5s,
                                    .published = T(1s),
                                    .outcome = Publication::Outcome::kConfirmed,
                                    .answered = T(1s)});
  EXPECT_EQ(story.Broken(), "progress");
  story.Hit(Trouble::Kind::kRedisWiped, {}, 2s, 3s);
  EXPECT_EQ(story.Broken(), "");
}

TEST(Delay, AMessageIsNotEarly) {
  Story story(Topic::Kind::kQueue);
  story.Send(story.Store(6s), 0, 6s);
  Publication& message = story.history.messages[0];
  message.published = T(1s);
  message.answered = T(1s);
  message.delay = 5s;
  EXPECT_EQ(story.Broken(), "");
  message.delay = 5001ms;
  EXPECT_EQ(story.Broken(), "early");
}

}  // namespace
}  // namespace redisstream::sim
