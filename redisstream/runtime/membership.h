#pragma once

#include <functional>

#include "redisstream/store/group_store.h"

namespace redisstream {

// Joins a group, keeps the lease, and keeps track of how the group stands.
class Membership {
 public:
  struct Handlers {
    std::function<void(const Joined&)> joined;
    std::function<GroupStore::SyncTerms()> terms;  // Gives the position, `fit` and `yield`.
    std::function<void(const Standing&)> synced;
  };

  Membership(Backend& backend, GroupStore& store, const Settings& settings, Handlers handlers);

  // `start` is where the stream ended at `opened`.
  void Join(EntryId start, TimePoint opened);

  // Looks at the group again now. After a failure, nothing is settled until that has succeeded.
  void Refresh(bool after_failure);

  // Ends the visits, and the calls of the handlers. The lease runs on.
  void Stop();

  [[nodiscard]] bool started() const { return opened_ != kNever; }
  [[nodiscard]] bool settled() const { return settled_; }
  [[nodiscard]] TimePoint lease_end() const { return lease_end_; }
  [[nodiscard]] const Standing& standing() const { return standing_; }
  [[nodiscard]] const std::string& fault() const { return fault_.cause(); }

 private:
  void TryToJoin();
  void OnJoined(const Joined& joined);
  void Sync();
  void OnSynced(const Standing& standing, TimePoint asked);
  void ReportChanges(const Standing& standing) const;
  void Fail(std::string_view doing, const Error& error);

  Backend& backend_;
  GroupStore& store_;
  const Settings& settings_;
  Handlers handlers_;
  const std::string name_;
  EntryId start_;
  TimePoint opened_ = kNever;
  bool joined_ = false;
  bool busy_ = false;  // A call is in flight, or waits to be repeated.
  bool again_ = false;
  bool settled_ = false;
  bool cut_off_ = false;  // Redis was out of reach, perhaps for the other members too.
  TimePoint patient_until_;
  TimePoint lease_end_;
  TimePoint claim_at_;
  Standing standing_;
  Backoff backoff_;
  FaultState fault_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
