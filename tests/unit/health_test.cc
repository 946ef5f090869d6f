#include "redisstream/group/health.h"

#include <gtest/gtest.h>

namespace redisstream {
namespace {

class HealthTest : public testing::Test {
 protected:
  using enum Health::State;
  using enum Health::Allowance;

  void Hear(Answer::Kind kind) { health_.OnAnswer(kind, false, now_); }

  Health health_{2};
  TimePoint now_ = TimePoint() + 1000h;
};

TEST_F(HealthTest, ProbesBackOffToTwoSeconds) {
  Hear(Answer::Kind::kUnreachable);
  for (const int wait : {20, 40, 80, 160, 320, 640, 1280, 2000, 2000}) {
    now_ += Millis(wait);
    EXPECT_EQ(health_.AllowanceAt(now_ - 1ms, false), kNone) << wait;
    EXPECT_EQ(health_.AllowanceAt(now_, false), kProbe) << wait;
    health_.OnSent(now_);
    Hear(Answer::Kind::kUnreachable);
  }
  Hear(Answer::Kind::kFailure);
  EXPECT_EQ(health_.state(), kReady);
}

TEST_F(HealthTest, APauseIsOrdinaryForASecond) {
  Hear(Answer::Kind::kUnseen);
  now_ += 999ms;
  Hear(Answer::Kind::kClosed);
  EXPECT_TRUE(health_.accepts_work());
  now_ += 1ms;
  Hear(Answer::Kind::kUnseen);
  EXPECT_EQ(health_.state(), kUnreachable);
}

TEST_F(HealthTest, AFailingSubscriptionIsHeldBackOnlyIfAnotherCanDoBetter) {
  for (const auto kind : {Answer::Kind::kFailure, Answer::Kind::kSuccess, Answer::Kind::kFailure})
    Hear(kind);
  EXPECT_EQ(health_.state(), kReady);
  Hear(Answer::Kind::kFailure);
  EXPECT_EQ(health_.AllowanceAt(now_, true), kNone);
  EXPECT_EQ(health_.AllowanceAt(now_, false), kAll);
}

TEST_F(HealthTest, AMessageThatBreaksConnectionsDoesNotMakeTheApplicationUnreachable) {
  for (int crash = 0; crash < 10; ++crash) {
    Hear(Answer::Kind::kCrashed);
    health_.OnSent(now_ += 1s);
  }
  Hear(Answer::Kind::kCrashed);
  EXPECT_EQ(health_.state(), kPaused);
  EXPECT_EQ(health_.probe_at(), now_ + 20ms);
}

TEST_F(HealthTest, AnyAnswerEndsBeingStuck) {
  health_.OnStuck(false, now_);
  EXPECT_EQ(health_.AllowanceAt(now_ + 1h, true), kNone);
  Hear(Answer::Kind::kFailure);
  EXPECT_EQ(health_.state(), kReady);
}

}  // namespace
}  // namespace redisstream
