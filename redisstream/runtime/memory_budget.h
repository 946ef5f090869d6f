#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <utility>

#include "redisstream/io/loop.h"

namespace redisstream {

// The memory that one process may fill with messages, and the rules for sharing it. An instance has
// an Account for each use, and a topic has a Share of that. What holds nothing counts for nothing.
//
// Either use may take three quarters of the budget, so that neither can stop the other. Of what a
// use may take:
// - the first half goes to whoever asks;
// - up to three quarters, it is divided evenly among accounts, and then among their shares;
// - the rest is for shares that hold little, so that stalled topics do not stop the others;
// - the last eighth is not for an account that holds all the rest.
class MemoryBudget {
 public:
  enum class Use { kReading, kPublishing };
  class Account;
  class Share;

  static constexpr std::size_t kDefault = std::size_t{128} << 20;

  // `post` runs a function later, on the loop. The budget must outlive its accounts.
  using Post = std::function<void(std::function<void()>)>;
  MemoryBudget(std::size_t bytes, Post post) : bytes_(bytes), post_(std::move(post)) {}
  MemoryBudget(std::size_t bytes, Loop& loop)
      : MemoryBudget(bytes, std::bind_front(&Loop::Post, &loop)) {}

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t most_for_one_use() const { return bytes_ / 4 * 3; }
  [[nodiscard]] std::size_t held(Use use) const { return pools_.at(Index(use)).held; }

 private:
  struct Pool {
    std::size_t held = 0;
    std::size_t accounts = 0;  // That hold something.
  };
  enum class Waking { kNo, kSoon, kNow };
  using Recalls = std::list<std::pair<Share*, std::function<void()>>>;

  static std::size_t Index(Use use) { return static_cast<std::size_t>(use); }
  [[nodiscard]] std::size_t LimitOf(Use use) const;
  void OnReleased();
  void WakeInTurn();
  void RecallBlocked();

  const std::size_t bytes_;
  Post post_;
  std::array<Pool, 2> pools_{};
  std::list<Account*> waiting_;  // Those with shares that wait, in the order of their turns.
  Waking waking_ = Waking::kNo;
  Recalls recalls_;  // Of the reads that block.
  Lifetime lifetime_;
};

// It must outlive its shares.
class MemoryBudget::Account {
 public:
  Account(MemoryBudget& budget, Use use) : budget_(budget), use_(use) {}
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;
  ~Account() { budget_.waiting_.remove(this); }

  [[nodiscard]] const MemoryBudget& budget() const { return budget_; }

  // Whether one of its shares waits for room.
  [[nodiscard]] bool waits() const { return !waiting_.empty(); }

 private:
  friend MemoryBudget;
  friend Share;

  // What all its shares together may add now.
  [[nodiscard]] std::size_t Room() const;
  [[nodiscard]] Pool& pool() const { return budget_.pools_.at(Index(use_)); }

  MemoryBudget& budget_;
  const Use use_;
  std::size_t held_ = 0;
  std::size_t shares_ = 0;  // That hold something.
  std::list<Share*> waiting_;
};

class MemoryBudget::Share {
 public:
  // `wake` is needed only for WaitIfSpent. It must not destroy an account.
  explicit Share(Account& account, std::function<void()> wake = {})
      : account_(account), wake_(std::move(wake)) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share();

  // What it may add now, in pieces of any size.
  [[nodiscard]] std::size_t Room() const;

  // The largest thing that cannot be divided which it may add now. That can be more than its fair
  // part if it holds nothing, or a large message could never pass.
  [[nodiscard]] std::size_t RoomForOne() const { return held_ == 0 ? account_.Room() : Room(); }

  // Says what it holds in all. This is never refused, since a read can bring more than expected.
  void Hold(std::size_t bytes);
  [[nodiscard]] std::size_t held() const { return held_; }

  // A read that blocks keeps room for entries that may never come. So it may start only while at
  // most half is taken, and `recall` must end it: that is called once any share has to wait.
  [[nodiscard]] bool MayBlock() const;
  void Block(std::function<void()> recall);
  void Unblock();

  // If others have left it no room, `wake` is called once there is some and its turn has come.
  // A share that is held back only by what it holds itself is not woken.
  void WaitIfSpent();

 private:
  friend MemoryBudget;

  Account& account_;
  std::function<void()> wake_;
  std::size_t held_ = 0;
  std::optional<std::list<Share*>::iterator> place_;  // Among those that wait.
  std::optional<Recalls::iterator> recall_;
};

}  // namespace redisstream
