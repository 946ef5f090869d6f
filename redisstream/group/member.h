#pragma once

#include "redisstream/group/dispatcher.h"
#include "redisstream/group/intake.h"
#include "redisstream/group/lease.h"
#include "redisstream/group/role.h"

namespace redisstream {

// How long a read blocks.
inline Millis BlockTime(const Settings& settings) {
  return std::min(settings.read_timeout, settings.lease / 3);
}

// One member of one group: the state machines of this folder, and what each means for the others.
// Events go in, and Advance turns them into commands. It does no I/O and reads no clock.
class Member {
 public:
  enum class State {
    kOpening,  // Until the first sync has answered.
    kOpen,
    kDraining,  // It sends and reads nothing more, and waits for its requests.
    kLeaving,
    kClosed,
  };

  // `settings` and `daprd` must outlive the member.
  Member(const Settings& settings, const std::string& topic, DaprdTraits& daprd);

  // `terms.start` is where the stream ended at `opened`, which Redis's clock read as
  // `opened_millis`. The first subscription makes the member join.
  void Open(SubscriberId id, Window::Terms terms, TimePoint opened, std::int64_t opened_millis,
            TimePoint now);
  void Close(SubscriberId id, TimePoint now);
  void OnAnswer(SubscriberId from, DeliveryId delivery, Answer answer, TimePoint now);

  // A paused member sends nothing more, and hands back what it has not sent.
  void SetPaused(bool paused) { paused_ = paused; }

  // Flushes acks, hands back the rest and leaves the group, in bounded time.
  void Leave(TimePoint now);

  // The replies to its commands.
  void OnJoined(const Result<Joined>& joined, TimePoint now);
  void OnSynced(const command::Sync& sync, const Result<Standing>& standing, TimePoint now);
  void OnLeft(const Result<Left>& left, TimePoint now);
  void OnRead(Result<Batch> batch, TimePoint now);
  void OnNoReader() { intake_.OnNoReader(); }
  void OnReaderRecalled() { intake_.Recover(); }
  void OnWatched(const Result<News>& news, TimePoint now);
  void OnTaken(Result<Taken> taken, TimePoint now);
  void OnJumped(const Result<EntryId>& tail);
  void OnReleased(const Result<Released>& released, TimePoint now);
  void OnRestored(const Status& status, TimePoint now);
  void OnRecorded(const command::Record& record, const Result<Recorded>& result, TimePoint now);
  void OnBuried(const command::Bury& bury, const Status& status, TimePoint now);
  void OnAcked(const Result<Acked>& acked, TimePoint now);

  // The gaps that a reply lists. Call this before the reply's own function.
  void OnGapsListed(const std::vector<Gap>& gaps) {
    ledger_.gaps().OnListed(gaps, lease_.state() == Lease::State::kJoining);
  }

  // Call this after each event, and then perform and clear `commands`. It returns when it must be
  // called again, at the latest. `memory_room` is how much memory() may grow.
  TimePoint Advance(TimePoint now, std::int64_t redis_millis, std::size_t memory_room = SIZE_MAX);
  Commands& commands() { return commands_; }

  // The bytes that its entries take, with those that it has asked Redis for.
  [[nodiscard]] std::size_t memory() const;

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] EntryId position() const { return position_; }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const Role& role() const { return role_; }
  [[nodiscard]] const Intake& intake() const { return intake_; }
  [[nodiscard]] Dispatcher::Load load(TimePoint now) const { return dispatcher_.load(now); }

 private:
  void AdoptStanding(const Standing& standing, TimePoint now);
  TimePoint Consume(TimePoint now, std::int64_t redis_millis);
  [[nodiscard]] Intake::Mode ModeFor(const Dispatcher::Load& load) const;
  [[nodiscard]] Intake::Demand DemandFor(Intake::Mode mode, const Dispatcher::Load& load,
                                         TimePoint now) const;
  TimePoint Renew(TimePoint now);
  TimePoint ShareUnsent(TimePoint now);
  TimePoint ContinueLeaving(TimePoint now);
  void FinishLeaving();
  void NoticeUnorderedKeys(const std::vector<Entry>& entries);
  [[nodiscard]] bool keyed() const { return settings_.subscribe_type == SubscribeType::kKeyShared; }
  [[nodiscard]] bool willing() const { return state_ <= State::kOpen && !paused_; }

  const Settings& settings_;
  Commands commands_;
  Policy policy_;
  Acks acks_{commands_};
  Recorder recorder_{commands_};
  Ledger ledger_{policy_, acks_, recorder_, commands_};
  Dispatcher dispatcher_;
  Intake intake_;
  Lease lease_;
  Role role_;

  State state_ = State::kOpening;
  bool paused_ = false;
  bool accepts_work_ = true;
  bool noticed_keys_ = false;
  std::size_t memory_room_ = 0;
  TimePoint deadline_ = kNever;  // Of the present step of leaving.
  TimePoint peer_joined_at_;     // When a sync last found more members that accept work.

  // Where to recreate the group: the newest entry that we know it to have read.
  EntryId position_;
  // These describe the time since the latest sync was sent.
  bool has_read_ = false;
  bool heard_wake_ = false;
  std::size_t known_pending_ = 0;  // The most entries that it can rightly find under our name.
};

}  // namespace redisstream
