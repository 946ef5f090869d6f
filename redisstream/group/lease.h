#pragma once

#include "redisstream/group/commands.h"
#include "redisstream/group/replies.h"
#include "redisstream/model/backoff.h"

namespace redisstream {

// A member's place in its group: joining, a sync at a little under half of each lease, and leaving.
// One of its requests is in flight at a time.
//
// A member with nothing to do parks: it takes a long lease, under which it may hold no entry.
class Lease {
 public:
  enum class State {
    kNew,
    kJoining,
    kSweeping,  // Abandoned entries are left to deal with, and they go before any new one.
    kHeld,      // We know how the group stands.
    kParked,    // The lease is a long one, or may be: a sync that asks for that is in flight.
    kInDoubt,  // A request has failed. Only a sync that is sent after it can say what became of us.
    kLeaving,
    kLeft,
  };

  // Both must outlive the lease.
  Lease(const Settings& settings, Commands& commands);

  // The stream ended at `start` when the first subscription opened. That was at `opened`, which
  // Redis's clock read as `opened_millis`.
  void Open(EntryId start, TimePoint opened, std::int64_t opened_millis, TimePoint now);

  void OnJoined(const Result<Joined>& joined, TimePoint now);
  void OnSynced(const Result<Standing>& standing, TimePoint now);
  void OnLeft(const Result<Left>& left, TimePoint now);

  void SyncBy(TimePoint when) { wanted_at_ = std::min(wanted_at_, when); }
  void Doubt();

  // It does not wait for a request in flight, whose reply will then be ignored.
  void Leave(bool needs_group);

  // `sync` has the member's part filled in. Returns when it must be called again, at the latest.
  TimePoint Advance(TimePoint now, command::Sync sync);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool busy() const { return busy_; }
  [[nodiscard]] bool held() const { return state_ == State::kHeld; }
  [[nodiscard]] bool parked() const { return state_ == State::kParked; }
  [[nodiscard]] bool ending() const { return state_ >= State::kLeaving; }

  // Until then, by our clock, no other member takes us for dead.
  [[nodiscard]] TimePoint end() const { return end_; }

  // When the latest request was sent.
  [[nodiscard]] TimePoint asked_at() const { return asked_at_; }
  [[nodiscard]] const Standing& standing() const { return standing_; }

 private:
  // A reading of Redis's clock, made between two of ours.
  struct Reading {
    std::int64_t millis = 0;
    TimePoint asked;
    TimePoint answered;
  };

  void OnFailure(TimePoint now);
  void OnContact(std::int64_t redis_millis, DeliverPolicy policy, TimePoint now);
  [[nodiscard]] TimePoint NextSync(TimePoint now) const;

  const Settings& settings_;
  Commands& commands_;
  const Millis park_for_;  // kOff if this member never parks.
  State state_ = State::kNew;
  bool busy_ = false;
  bool doubted_meanwhile_ = false;  // Since the request in flight was sent.
  bool claiming_ = false;           // That request also claims from foreign consumers.
  std::int64_t quick_syncs_ = 0;    // How many more may skip the thorough part.
  command::Join join_{};
  command::Leave leave_{};
  std::optional<DeliverPolicy> policy_;
  Standing standing_;
  Reading reading_;
  TimePoint asked_at_;
  TimePoint end_;
  TimePoint due_at_;
  TimePoint wanted_at_ = kNever;
  TimePoint retry_at_;
  TimePoint claim_at_;
  // An outage, or a step of Redis's clock, lapses every lease. So we take nobody for dead before
  // this time, which is a lease after it. It is kNever during the outage.
  TimePoint judge_from_;
  Backoff backoff_;
};

}  // namespace redisstream
