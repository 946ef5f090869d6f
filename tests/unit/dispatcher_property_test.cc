// Random runs of a dispatcher and its ledger against a model of Redis and daprd.
#include <deque>
#include <random>

#include "tests/unit/group_fixture.h"

namespace redisstream {
namespace {

class RandomRun : GroupParts {
 public:
  explicit RandomRun(unsigned seed) : random_(seed) {
    settings_.max_deliver = 1 + static_cast<std::int64_t>(Pick(4));
    settings_.back_off = {10ms, 200ms};
    settings_.stale_after = 1s;
    policy_.SetDurable(Pick(2) == 0);
  }

  void Step() {
    now_ += Millis(Pick(40));
    const std::size_t dice = Pick(100);
    if (dice < 20)
      Admit({++admitted_, 0});
    else if (dice < 30)
      Retake();
    else if (dice < 65)
      AnswerOne(static_cast<Answer::Kind>(Pick(2) == 0 ? 0 : Pick(7)));
    else if (dice < 90)
      ReplyToOne(Pick(4) != 0);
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
    for (int round = 0; round < 5000 && !(held_.empty() && waiting_.empty()); ++round) {
      now_ += 20ms;
      Retake();
      Advance(false);
      AnswerOne(Answer::Kind::kSuccess);
      ReplyToOne(true);
      Advance(false);
    }
    EXPECT_THAT(ledger_.entries(), IsEmpty());
    EXPECT_EQ(ledger_.read_ahead_bytes(), 0U);
    EXPECT_EQ(ended_.size(), admitted_);
  }

 private:
  struct Subscriber {
    std::size_t concurrency;
    std::vector<std::pair<command::Send, TimePoint>> unanswered{};
  };
  static constexpr Millis kTimeout = 300ms;

  std::size_t Pick(std::size_t below) { return random_() % below; }

  void Admit(EntryId id) {
    Entry entry = EntryOf(id.millis);
    entry.failures = failures_[id];
    entry.idle = 1s * entry.failures * Pick(2);
    entry.interruptions = static_cast<int>(Pick(4));
    held_.insert(id);
    ledger_.Admit(std::move(entry), now_);
  }

  void Retake() {
    if (!waiting_.empty()) Admit(waiting_.extract(waiting_.begin()).value());
  }

  void Open() {
    const auto id = SubscriberId{++opened_};
    const std::size_t concurrency = 1 + Pick(3) * 2;
    subscribers_.emplace(id, Subscriber{concurrency});
    dispatcher_.Open(id, {concurrency, kTimeout, {Pick(2) * admitted_, 0}, now_}, now_);
    dispatcher_.ConfirmStarts(now_, true);
  }

  void Close() {
    if (subscribers_.empty()) return;
    dispatcher_.Close(subscribers_.extract(subscribers_.begin()).key(), Pick(2) == 0, now_);
  }

  void Release() {
    for (const EntryId id : ledger_.unsent()) waiting_.insert(held_.extract(id));
    ledger_.ReturnUnsent();
    ledger_.OnReturned();
  }

  void AnswerOne(Answer::Kind kind) {
    if (subscribers_.empty()) return;
    auto& unanswered = std::next(subscribers_.begin(), static_cast<long>(Pick(subscribers_.size())))
                           ->second.unanswered;
    if (unanswered.empty()) return;
    const auto chosen = unanswered.begin() + static_cast<long>(Pick(unanswered.size()));
    const command::Send& send = chosen->first;
    if (kind == Answer::Kind::kSuccess) succeeded_.insert(send.entry->id);
    dispatcher_.OnAnswer(send.to, send.delivery, {kind, "cause"}, now_);
    unanswered.erase(chosen);
  }

  void ReplyToOne(bool ok) {
    if (requests_.empty()) return;
    const Command request = requests_.front();
    requests_.pop_front();
    if (const auto* bury = std::get_if<command::Bury>(&request))
      return ledger_.OnBuried(*bury, ok, now_);
    const auto& record = std::get<command::Record>(request);
    if (!recorder_.OnReply(record, ok, now_)) return;
    failures_[record.id] = record.failures;
    if (!record.keep) waiting_.insert(held_.extract(record.id));
    ledger_.OnRecorded(record, Recorded::kDone, now_);
  }

  void Advance(bool ready_peers) {
    dispatcher_.Advance({now_, 0, true, ready_peers});
    recorder_.Advance(now_, true, false);
    for (const Command& command : std::exchange(commands_, {}))
      std::visit([this](const auto& one) { this->Check(one); }, command);
    std::set<EntryId> in_ledger;
    for (const auto& [id, held] : ledger_.entries()) in_ledger.insert(id);
    ASSERT_EQ(in_ledger, held_);
  }

  // Only a delivery that has outlived its timeout can stop counting toward concurrency.
  void Check(const command::Send& send) {
    const EntryId id = send.entry->id;
    Subscriber& to = subscribers_.at(send.to);
    std::size_t recent = 0;
    for (const auto& [other, at] : to.unanswered) {
      EXPECT_NE(other.entry->id, id);
      recent += now_ < at + kTimeout ? 1U : 0U;
    }
    to.unanswered.emplace_back(send, now_);
    EXPECT_LT(recent, to.concurrency);
    EXPECT_FALSE(ended_.contains(id));
    EXPECT_LT(send.entry->failures, settings_.max_deliver);
    if (to.concurrency == 1 && policy_.durable()) {
      EXPECT_EQ(id, *held_.begin());
    }
  }

  // Only a late success may ack an entry that has already been given up.
  void Check(const command::Report& report) {
    if (!report.id || report.kind == EventKind::kStuck || report.kind == EventKind::kRetried)
      return;
    const EntryId id = *report.id;
    if (report.kind == EventKind::kAcked) {
      EXPECT_TRUE(succeeded_.contains(id));
      EXPECT_TRUE(acked_.insert(id).second);
    } else if (report.kind != EventKind::kDeadLettered) {
      EXPECT_FALSE(policy_.durable());
      EXPECT_FALSE(ended_.contains(id));
    }
    held_.erase(id);
    waiting_.erase(id);
    ended_.insert(id);
  }

  void Check(const command::Record& record) { requests_.emplace_back(record); }

  void Check(const command::Bury& bury) {
    EXPECT_FALSE(ended_.contains(bury.entry->id));
    EXPECT_GT(bury.entry->failures, 0);
    requests_.emplace_back(bury);
  }

  template <typename Other>
  static void Check(const Other&) {
    EXPECT_TRUE((std::is_same_v<Other, command::NoteInterruptions>));
  }

  std::mt19937 random_;
  Dispatcher dispatcher_{policy_, ledger_, daprd_, commands_};
  std::uint64_t admitted_ = 0;
  std::uint32_t opened_ = 0;
  std::map<SubscriberId, Subscriber> subscribers_;
  std::deque<Command> requests_;
  std::map<EntryId, int> failures_;
  std::set<EntryId> held_, waiting_, ended_, succeeded_, acked_;
};

TEST(DispatcherProperties, EachEntryEndsOnceWithinConcurrencyAndWithNoSecondCopy) {
  for (unsigned seed = 1; seed <= 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomRun run(seed);
    for (int step = 0; step < 400 && !HasFailure(); ++step) run.Step();
    run.Drain();
  }
}

}  // namespace
}  // namespace redisstream
