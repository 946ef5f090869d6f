#include "redisstream/redis/round_trip.h"

#include <gtest/gtest.h>

namespace redisstream {
namespace {

constexpr TimePoint kFirstAsked{1h};

TEST(RoundTrip, ANearServerIsWorthGatheringForEvenIfSomeAnswersAreSlow) {
  RoundTrip trip;
  trip.Add(kFirstAsked, kFirstAsked + 80us);
  trip.Add(kFirstAsked, kFirstAsked + 30ms);
  trip.Add(kFirstAsked, kFirstAsked + 5s);
  EXPECT_TRUE(trip.WorthGathering(0ms));
}

TEST(RoundTrip, ADistantServerIsOnlyOnceItsAnswerIsOverdue) {
  RoundTrip trip;
  trip.Add(kFirstAsked, kFirstAsked + 20ms);
  EXPECT_FALSE(trip.WorthGathering(0ms));
  EXPECT_FALSE(trip.WorthGathering(25ms));
  EXPECT_TRUE(trip.WorthGathering(41ms));
}

TEST(RoundTrip, AServerThatMovesAwayIsNoticedInTwoPeriods) {
  RoundTrip trip;
  trip.Add(kFirstAsked, kFirstAsked + 80us);
  for (const Millis later : {1100ms, 2200ms})
    trip.Add(kFirstAsked + later, kFirstAsked + later + 20ms);
  EXPECT_FALSE(trip.WorthGathering(0ms));
}

}  // namespace
}  // namespace redisstream
