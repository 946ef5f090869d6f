// Random runs of a ledger against a model of Redis and daprd.
#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "redisstream/group/ledger.h"

namespace redisstream {
namespace {

class World {
 public:
  explicit World(unsigned seed) : random_(seed) {
    settings_.group = "group";
    settings_.max_deliver = 1 + static_cast<std::int64_t>(Pick(4));
    settings_.back_off = {10ms, 200ms};
    settings_.stale_after = 1s;
    ledger_.SetDurable(Pick(2) == 0);
  }

  void Step() {
    now_ += Millis(Pick(40));
    const std::size_t dice = Pick(100);
    if (dice < 20)
      AdmitNew();
    else if (dice < 30)
      Retake();
    else if (dice < 70)
      AnswerOne(static_cast<Answer::Kind>(Pick(4) % 2 == 0 ? 0 : Pick(4)));
    else if (dice < 90)
      SettleOne(Pick(4) == 0);
    else if (dice < 95)
      Open();
    else if (dice < 98)
      Close();
    else
      Release();
    Advance(Pick(10) == 0);
  }

  // With a healthy subscriber and a healthy Redis, everything must come to an end.
  void Drain() {
    while (!subscribers_.empty()) Close();
    Open();
    for (int round = 0; round < 5000 && (ledger_.size() > 0 || !waiting_.empty()); ++round) {
      now_ += 20ms;
      Retake();
      Advance(false);
      AnswerOne(Answer::Kind::kSuccess);
      Advance(false);
      SettleOne(false);
    }
    EXPECT_EQ(ledger_.size(), 0U);
    EXPECT_EQ(ledger_.read_ahead_bytes(), 0U);
    EXPECT_EQ(ended_.size(), admitted_);
  }

 private:
  struct Subscriber {
    std::size_t concurrency;
    std::vector<Send> unanswered{};
  };

  std::size_t Pick(std::size_t below) { return random_() % below; }

  void AdmitNew() {
    const EntryId id{++admitted_, 0};
    held_.insert(id);
    ledger_.Admit({id, {"data", {}}, ""}, now_);
  }

  void Retake() {
    if (waiting_.empty()) return;
    const EntryId id = waiting_.extract(waiting_.begin()).value();
    held_.insert(id);
    ledger_.Admit({id, {"data", {}}, "", false, failures_[id]}, now_);
  }

  void Open() {
    const auto id = SubscriberId{++opened_};
    const std::size_t concurrency = 1 + Pick(3) * 2;
    subscribers_.emplace(id, Subscriber{concurrency});
    ledger_.Open(id, {concurrency, 300ms, {Pick(2) * admitted_, 0}, now_});
  }

  void Close() {
    if (!subscribers_.empty()) ledger_.Close(subscribers_.extract(subscribers_.begin()).key());
  }

  void Release() {
    ledger_.DropUnsent();
    const std::vector<EntryId> kept = ledger_.Ids();
    for (const EntryId id : std::exchange(held_, {kept.begin(), kept.end()})) {
      if (!held_.contains(id)) waiting_.insert(id);
    }
  }

  void AnswerOne(Answer::Kind kind) {
    if (subscribers_.empty()) return;
    auto& unanswered = std::next(subscribers_.begin(), static_cast<long>(Pick(subscribers_.size())))
                           ->second.unanswered;
    if (unanswered.empty()) return;
    const auto send = unanswered.begin() + static_cast<long>(Pick(unanswered.size()));
    if (kind == Answer::Kind::kSuccess) succeeded_.insert(send->entry->id);
    ledger_.OnAnswer(send->to, send->delivery, {kind, "cause"}, now_);
    unanswered.erase(send);
  }

  void SettleOne(bool burial_fails) {
    if (settling_.empty()) return;
    const auto [id, outcome, buries] = settling_.front();
    settling_.pop_front();
    if (buries && burial_fails) return ledger_.Settled(id, Ledger::Outcome::kUnburied, now_);
    if (outcome == Ledger::Outcome::kGone && held_.erase(id) == 1)
      (buries ? ended_ : waiting_).insert(id);
    ledger_.Settled(id, outcome, now_);
  }

  void Advance(bool fit_peers) {
    ledger_.Advance({now_, 0, true, fit_peers});
    for (const Action& action : ledger_.TakeActions())
      std::visit([this](const auto& one) { Check(one); }, action);
    ASSERT_EQ(ledger_.Ids(), std::vector(held_.begin(), held_.end()));
  }

  void Check(const Send& send) {
    const EntryId id = send.entry->id;
    Subscriber& to = subscribers_.at(send.to);
    to.unanswered.push_back(send);
    EXPECT_LE(to.unanswered.size(), to.concurrency);
    EXPECT_FALSE(ended_.contains(id));
    EXPECT_LT(send.entry->failures, settings_.max_deliver);
    if (to.concurrency == 1 && ledger_.durable()) {
      EXPECT_EQ(id, *held_.begin());
    }
  }

  // Only a late success may ack an entry that has already been given up.
  void Check(const Ack& ack) {
    if (ack.how == EventKind::kAcked) {
      EXPECT_TRUE(succeeded_.contains(ack.id));
      EXPECT_TRUE(acked_.insert(ack.id).second);
    } else {
      EXPECT_FALSE(ledger_.durable());
      EXPECT_FALSE(ended_.contains(ack.id));
    }
    held_.erase(ack.id);
    waiting_.erase(ack.id);
    ended_.insert(ack.id);
  }

  void Check(const Defer& defer) {
    failures_[defer.id] = defer.failures;
    settling_.push_back(
        {defer.id, defer.keep ? Ledger::Outcome::kKept : Ledger::Outcome::kGone, false});
  }

  void Check(const Bury& bury) {
    EXPECT_FALSE(ended_.contains(bury.entry.id));
    EXPECT_GT(bury.entry.failures, 0);
    settling_.push_back({bury.entry.id, Ledger::Outcome::kGone, true});
  }

  void Check(const Stuck& stuck) const { EXPECT_LE(stuck.id.millis, admitted_); }

  struct Settling {
    EntryId id;
    Ledger::Outcome outcome;
    bool buries;
  };

  std::mt19937 random_;
  DeliverySettings settings_;
  Ledger ledger_{settings_, "topic"};
  TimePoint now_ = TimePoint() + 1000h;
  std::uint64_t admitted_ = 0;
  std::uint32_t opened_ = 0;
  std::map<SubscriberId, Subscriber> subscribers_;
  std::deque<Settling> settling_;
  std::map<EntryId, int> failures_;
  std::set<EntryId> held_, waiting_, ended_, succeeded_, acked_;
};

TEST(LedgerProperties, EachEntryEndsOnceAndWithinConcurrency) {
  for (unsigned seed = 1; seed <= 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    World world(seed);
    for (int step = 0; step < 400 && !HasFailure(); ++step) world.Step();
    world.Drain();
  }
}

}  // namespace
}  // namespace redisstream
