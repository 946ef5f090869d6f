#include "redisstream/runtime/memory_budget.h"

#include <algorithm>
#include <utility>

namespace redisstream {
namespace {

// A share holds little while it has less than one such part of its use's limit.
constexpr std::size_t kLittleParts = 1024;

std::size_t LeftOf(std::size_t limit, std::size_t held) { return limit - std::min(limit, held); }

// Keeps a count of holders right as one of them goes from `before` to `after`.
void CountHolder(std::size_t& holders, std::size_t before, std::size_t after) {
  if (before == 0 && after > 0) ++holders;
  if (before > 0 && after == 0) --holders;
}

}  // namespace

// A read that brought far more than expected does not take publishing's quarter away.
std::size_t MemoryBudget::LimitOf(Use use) const {
  const std::size_t other = held(use == Use::kReading ? Use::kPublishing : Use::kReading);
  return std::min(most_for_one_use(), bytes_ - std::min(other, most_for_one_use()));
}

void MemoryBudget::OnReleased() {
  if (waiting_.empty() || waking_ != Waking::kNo) return;
  waking_ = Waking::kSoon;
  post_(lifetime_.Bind([this] { WakeInTurn(); }));
}

// Accounts take turns, and each wakes the share that has waited longest. A share that is woken
// takes what it needs at once, so only as many are woken as there is room for.
void MemoryBudget::WakeInTurn() {
  waking_ = Waking::kNow;
  while (true) {
    waiting_.remove_if([](const Account* account) { return account->waiting_.empty(); });
    const auto next = std::find_if(waiting_.begin(), waiting_.end(),
                                   [](const Account* account) { return account->Room() > 0; });
    if (next == waiting_.end()) break;
    waiting_.splice(waiting_.end(), waiting_, next);
    Share& share = *(*next)->waiting_.front();
    (*next)->waiting_.pop_front();
    share.place_.reset();
    const std::function<void()> wake = share.wake_;  // It may destroy the share.
    wake();
  }
  waking_ = Waking::kNo;
}

void MemoryBudget::RecallBlocked() {
  while (!recalls_.empty()) {
    const auto [share, recall] = recalls_.front();
    share->Unblock();
    recall();
  }
}

std::size_t MemoryBudget::Account::Room() const {
  // Otherwise the reader that has just released memory would take it again, ahead of those waiting.
  if (use_ == Use::kReading && budget_.waking_ == Waking::kSoon) return 0;
  const std::size_t limit = budget_.LimitOf(use_);
  const std::size_t free = LeftOf(limit, pool().held);
  return held_ == 0 ? free : std::min(free, LeftOf(limit / 8 * 7, held_));
}

MemoryBudget::Share::~Share() {
  if (place_) account_.waiting_.erase(*place_);
  Unblock();
  Hold(0);
}

std::size_t MemoryBudget::Share::Room() const {
  const Pool& pool = account_.pool();
  const std::size_t limit = account_.budget_.LimitOf(account_.use_);
  const std::size_t divided = limit / 4 * 3;
  const std::size_t even = divided / (pool.accounts + (account_.held_ == 0 ? 1 : 0)) /
                           (account_.shares_ + (held_ == 0 ? 1 : 0));
  const std::size_t fair = std::max({LeftOf(limit / 2, pool.held),
                                     std::min(LeftOf(even, held_), LeftOf(divided, pool.held)),
                                     LeftOf(limit / kLittleParts, held_)});
  return std::min(fair, account_.Room());
}

bool MemoryBudget::Share::MayBlock() const {
  return account_.pool().held <= account_.budget_.LimitOf(account_.use_) / 2;
}

void MemoryBudget::Share::Block(std::function<void()> recall) {
  Unblock();
  Recalls& recalls = account_.budget_.recalls_;
  recall_ = recalls.emplace(recalls.end(), this, std::move(recall));
}

void MemoryBudget::Share::Unblock() {
  if (recall_) account_.budget_.recalls_.erase(*recall_);
  recall_.reset();
}

void MemoryBudget::Share::Hold(std::size_t bytes) {
  const std::size_t before = std::exchange(held_, bytes);
  const std::size_t account_before = std::exchange(account_.held_, account_.held_ - before + bytes);
  Pool& pool = account_.pool();
  pool.held = pool.held - before + bytes;
  CountHolder(account_.shares_, before, bytes);
  CountHolder(pool.accounts, account_before, account_.held_);
  if (bytes < before) account_.budget_.OnReleased();
}

void MemoryBudget::Share::WaitIfSpent() {
  if (place_ || account_.Room() > 0) return;
  MemoryBudget& budget = account_.budget_;
  if (!budget.recalls_.empty())
    budget.post_(budget.lifetime_.Bind([&budget] { budget.RecallBlocked(); }));
  std::list<Account*>& accounts = budget.waiting_;
  if (std::find(accounts.begin(), accounts.end(), &account_) == accounts.end())
    accounts.push_back(&account_);
  place_ = account_.waiting_.insert(account_.waiting_.end(), this);
}

}  // namespace redisstream
