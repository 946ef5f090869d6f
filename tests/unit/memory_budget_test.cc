#include "redisstream/runtime/memory_budget.h"

#include <gmock/gmock.h>

#include <deque>
#include <string>
#include <vector>

namespace redisstream {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class MemoryBudgetTest : public testing::Test {
 protected:
  using Account = MemoryBudget::Account;
  using Share = MemoryBudget::Share;
  using enum MemoryBudget::Use;
  static constexpr std::size_t kMi = std::size_t{1} << 20;

  static void Fill(Share& share) {
    while (share.Room() > 0) share.Hold(share.held() + share.Room());
  }

  // Topics that take all they may, and never give it back.
  void Stall(Account& account, int topics) {
    for (int i = 0; i < topics; ++i) Fill(shares_.emplace_back(account));
  }

  // A reader that has found the budget spent. It takes a mebibyte when it is woken.
  Share& Waiter(Account& account, const std::string& name) {
    const std::size_t index = shares_.size();
    Share& share = shares_.emplace_back(account, [this, name, index] {
      woken_.push_back(name);
      shares_[index].Hold(kMi);
    });
    share.WaitIfSpent();
    return share;
  }

  void RunPosted() {
    for (const auto& handler : std::exchange(posted_, {})) handler();
  }

  std::vector<std::function<void()>> posted_;
  std::vector<std::string> woken_;
  MemoryBudget budget_{128 * kMi, [this](auto handler) { posted_.push_back(std::move(handler)); }};
  Account reads_{budget_, kReading};
  Account other_reads_{budget_, kReading};
  Account third_reads_{budget_, kReading};
  Account publishes_{budget_, kPublishing};
  Account other_publishes_{budget_, kPublishing};
  std::deque<Share> shares_;
};

TEST_F(MemoryBudgetTest, AllUsesTogetherStayWithinIt) {
  for (Account* account : {&reads_, &publishes_, &other_reads_, &other_publishes_})
    Stall(*account, 2000);
  EXPECT_EQ(budget_.held(kReading) + budget_.held(kPublishing), 128 * kMi);
  shares_.clear();
  EXPECT_EQ(budget_.held(kReading) + budget_.held(kPublishing), 0);
}

TEST_F(MemoryBudgetTest, NeitherUseStopsTheOther) {
  Stall(publishes_, 2000);
  Stall(other_publishes_, 2000);
  EXPECT_EQ(Share(reads_).RoomForOne(), 32 * kMi);
  shares_.clear();
  shares_.emplace_back(reads_).Hold(500 * kMi);
  EXPECT_EQ(Share(publishes_).RoomForOne(), 32 * kMi);
}

TEST_F(MemoryBudgetTest, QuietTopicsHoldNoShare) {
  for (int i = 0; i < 10'000; ++i) {
    shares_.emplace_back(reads_).Hold(1);
    shares_.back().Hold(0);
  }
  Share busy(reads_);
  Fill(busy);
  EXPECT_EQ(busy.held(), 72 * kMi);
}

TEST_F(MemoryBudgetTest, InstancesShareEvenlyAndThenTheirTopics) {
  for (Account* account : {&reads_, &reads_, &reads_, &other_reads_})
    Fill(shares_.emplace_back(*account));
  for (int round = 0; round < 50; ++round) {
    for (Share& share : shares_) {
      share.Hold(share.held() - std::min(share.held(), 2 * kMi));
      Fill(share);
    }
  }
  EXPECT_EQ(shares_[0].held(), 12 * kMi);
  EXPECT_EQ(shares_[2].held(), 12 * kMi);
  EXPECT_EQ(shares_[3].held(), 36 * kMi);
}

TEST_F(MemoryBudgetTest, StalledTopicsLeaveRoomForAnother) {
  Stall(reads_, 100);
  EXPECT_GT(Share(reads_).Room(), 0);
}

TEST_F(MemoryBudgetTest, AStalledInstanceLeavesRoomForAnother) {
  Stall(publishes_, 10'000);
  EXPECT_EQ(Share(publishes_).RoomForOne(), 0);
  EXPECT_EQ(Share(other_publishes_).RoomForOne(), 12 * kMi);
}

TEST_F(MemoryBudgetTest, ThoseThatWaitAreWokenInTurnAsFarAsThereIsRoom) {
  Share hog(third_reads_);
  hog.Hold(96 * kMi);
  Waiter(reads_, "first");
  Waiter(reads_, "second");
  Waiter(other_reads_, "of another instance");
  RunPosted();
  EXPECT_THAT(woken_, IsEmpty());

  hog.Hold(94 * kMi);
  EXPECT_EQ(Share(reads_).Room(), 0) << "a newcomer must not go first";
  RunPosted();
  EXPECT_THAT(woken_, ElementsAre("first", "of another instance"));
  hog.Hold(0);
  RunPosted();
  EXPECT_THAT(woken_, ElementsAre("first", "of another instance", "second"));
  EXPECT_GT(Share(reads_).Room(), 0);
}

TEST_F(MemoryBudgetTest, ReadingResumesWhenPublishesEnd) {
  Share flood(publishes_);
  flood.Hold(96 * kMi);
  Share backlog(other_reads_);
  backlog.Hold(32 * kMi);
  Waiter(reads_, "reader");
  flood.Hold(0);
  RunPosted();
  EXPECT_THAT(woken_, ElementsAre("reader"));
}

TEST_F(MemoryBudgetTest, OnlyTheFirstHalfMayBeKeptByReadsThatBlock) {
  shares_.emplace_back(other_reads_).Hold(40 * kMi);
  Share reader(reads_);
  reader.Hold(8 * kMi);
  EXPECT_TRUE(reader.MayBlock());
  reader.Hold(8 * kMi + 1);
  EXPECT_FALSE(reader.MayBlock());
}

TEST_F(MemoryBudgetTest, ReadsThatStillBlockAreRecalledOnceWhenAnyShareHasToWait) {
  std::vector<std::string> recalled;
  for (const std::string name : {"blocks", "has returned", "is gone"})
    shares_.emplace_back(other_reads_).Block([&recalled, name] { recalled.push_back(name); });
  shares_.pop_back();
  shares_.back().Unblock();
  Waiter(reads_, "has room");
  RunPosted();
  EXPECT_THAT(recalled, IsEmpty());

  shares_.emplace_back(third_reads_).Hold(96 * kMi);
  Waiter(reads_, "first");
  Waiter(reads_, "second");
  RunPosted();
  EXPECT_THAT(recalled, ElementsAre("blocks"));
}

TEST_F(MemoryBudgetTest, AShareThatIsGoneIsNotWoken) {
  Share hog(other_reads_);
  hog.Hold(96 * kMi);
  Waiter(reads_, "stays");
  Waiter(reads_, "goes");
  hog.Hold(0);
  shares_.pop_back();
  RunPosted();
  EXPECT_THAT(woken_, ElementsAre("stays"));
}

}  // namespace
}  // namespace redisstream
