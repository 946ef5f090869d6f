#include "redisstream/upkeep/visit_plan.h"

#include <gmock/gmock.h>

#include <set>

namespace redisstream {
namespace {

class VisitPlanTest : public testing::Test {
 protected:
  void List(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) topics_.push_back({std::to_string(i), "news.random"});
  }

  std::set<std::string> Round() {
    std::set<std::string> visited;
    for (const Registration& topic : topics_) {
      if (plan_.ShouldVisit(topic, now_)) visited.insert(topic.topic);
    }
    plan_.EndRound();
    now_ += 10s;
    return visited;
  }

  std::size_t VisitsTo(const std::string& topic, int rounds) {
    std::size_t visits = 0;
    for (int i = 0; i < rounds; ++i) visits += Round().count(topic);
    return visits;
  }

  VisitPlan plan_;
  std::vector<Registration> topics_;
  TimePoint now_{1h};
};

TEST_F(VisitPlanTest, FewTopicsAreAllVisitedInEachRound) {
  List(200);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(Round().size(), 200);
}

TEST_F(VisitPlanTest, ManyQuietTopicsTakeEvenTurns) {
  List(10'000);
  EXPECT_EQ(Round().size(), 2'000);
  std::set<std::string> all;
  for (int i = 0; i < 50; ++i) {
    std::set<std::string> visited = Round();
    EXPECT_EQ(visited.size(), 200);
    all.merge(visited);
  }
  EXPECT_EQ(all.size(), 10'000);
}

TEST_F(VisitPlanTest, EvenVeryManyAreReachedInAHundredIntervals) {
  List(100'000);  // A round takes ten intervals to list these.
  Round();
  EXPECT_EQ(Round().size(), 10'000);
}

TEST_F(VisitPlanTest, NewsBringsOneVisitAndARenewalNone) {
  List(2'000);
  Round();
  topics_[0].stamp = "news.renewed";
  EXPECT_EQ(VisitsTo("0", 2), 0);
  topics_[0].stamp = "more-news.random";
  EXPECT_EQ(VisitsTo("0", 1), 1);
  EXPECT_EQ(VisitsTo("0", 3), 0);
}

TEST_F(VisitPlanTest, AVisitComesWhenItWasAskedFor) {
  List(2'000);
  Round();
  plan_.VisitAgainAt("0", now_ + 15s);
  EXPECT_EQ(VisitsTo("0", 2), 0);
  EXPECT_EQ(VisitsTo("0", 1), 1);
}

TEST_F(VisitPlanTest, AQuietTopicWithManyGroupsTakesFewerTurns) {
  List(1);
  Round();
  plan_.SetGroupCount("0", 1'000);
  EXPECT_EQ(VisitsTo("0", 10), 2);
}

TEST_F(VisitPlanTest, AnUnlistedTopicIsForgotten) {
  List(2);
  Round();
  topics_.pop_back();
  Round();
  EXPECT_TRUE(plan_.Has("0"));
  EXPECT_FALSE(plan_.Has("1"));
}

}  // namespace
}  // namespace redisstream
