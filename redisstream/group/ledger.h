#pragma once

#include <map>
#include <set>
#include <vector>

#include "redisstream/group/acks.h"
#include "redisstream/group/gaps.h"
#include "redisstream/group/jumper.h"
#include "redisstream/group/policy.h"
#include "redisstream/group/recorder.h"
#include "redisstream/group/replies.h"

namespace redisstream {

// The entries that one member holds, and what becomes of each. All are pending under the member's
// name. One leaves the ledger when it is acked, parked in Redis, or handed back to the group.
class Ledger {
 public:
  enum class State {
    kUnsent,
    kCharging,  // It must go alone, and its next attempt is being recorded beforehand.
    kCharged,   // That is done, and it must be sent now or refunded.
    kSent,
    kRecording,  // Its attempts are being written. Then it is parked, unsent again, or buried.
    kBurying,    // Its dead letter is being written.
    kReturning,  // It is being handed back.
  };
  struct Held {
    std::shared_ptr<Entry> entry;
    std::size_t size;  // As a delivery.
    TimePoint held_since;
    TimePoint not_before;
    TimePoint first_sent;  // kNever until then.
    State state = State::kUnsent;
    int refusals = 0;                  // Deliveries that did not reach the application.
    bool disowned = false;             // Our lease has lapsed since we got it.
    bool only_copy = false;            // Its group has vanished since, and perhaps the stream too.
    bool missed = false;               // It has been counted as a gap.
    std::string cause{};               // Of the failure that is being recorded.
    std::string dead_letter_stream{};  // Set while it is being given up.
  };

  // All four must outlive the ledger.
  Ledger(const Policy& policy, Acks& acks, Recorder& recorder, Commands& commands)
      : policy_(policy), acks_(acks), recorder_(recorder), commands_(commands) {}

  // An ordered member waits out a retry itself, so that it can hold later entries back.
  void SetOrdered(bool ordered) { ordered_ = ordered; }
  [[nodiscard]] bool ordered() const { return ordered_; }

  void Admit(Entry entry, TimePoint now);

  // For an entry that came while others were being handed back, and must not overtake them.
  void AdmitToReturn(Entry entry, TimePoint now);

  // Steps of an unsent entry. DropAtItsTurn returns whether the entry ends instead of being sent.
  bool DropAtItsTurn(EntryId id, Millis unreachable, TimePoint now, std::int64_t redis_millis);
  void Skip(EntryId id);
  void Charge(EntryId id, TimePoint now);
  void OnSent(EntryId id, TimePoint now);

  // A success counts however late it comes, wherever the entry is by then.
  void Succeed(EntryId id);

  // The other ways in which a delivery ends. With `last`, no attempt follows.
  void Fail(EntryId id, const std::string& cause, bool last, TimePoint now);
  void Retry(EntryId id, TimePoint now);      // It failed, after its timeout had been charged.
  void Unsend(EntryId id, TimePoint now);     // The application never saw it.
  void Interrupt(EntryId id, TimePoint now);  // The application may have seen it, and has gone.

  // Charges an attempt. Unless it `moves_on` or was the last, the entry stays with its delivery.
  void TimeOut(EntryId id, const std::string& cause, bool moves_on, TimePoint now);

  void OnRecorded(const command::Record& record, Recorded result, TimePoint now);
  void OnBuried(const command::Bury& bury, bool written, TimePoint now);

  // Starts handing unsent entries back, and returns whether there were any. ShareUnsent keeps
  // those that no other member could make better use of.
  bool ReturnUnsent();
  bool ShareUnsent(TimePoint now);
  void OnReturned();

  void Disown();

  // What the subscriptions have missed, and the jump that a lagging entry may call for.
  Gaps& gaps() { return gaps_; }
  Jumper& jumper() { return jumper_; }

  // Redis no longer has the stream as we knew it, and the group goes on after `cursor`.
  void OnStreamLost(EntryId cursor);

  // The group was recreated with nothing pending. Returns the entries to make pending again.
  std::vector<command::Restore::Item> OnGroupRestored();

  [[nodiscard]] const std::map<EntryId, Held>& entries() const { return entries_; }
  [[nodiscard]] const std::set<EntryId>& unsent() const { return unsent_; }
  [[nodiscard]] const Held* Find(EntryId id) const;
  [[nodiscard]] bool HasAny(State state) const;

  // The entry that is going alone, from its charge until its delivery ends or times out.
  [[nodiscard]] std::optional<EntryId> going_alone() const { return going_alone_; }

  // Since when ShareUnsent has had something to share. kNever if it has nothing.
  [[nodiscard]] TimePoint SharableSince(TimePoint now) const;

  // The entries that must stay pending under our name, unconfirmed acks included.
  [[nodiscard]] std::vector<EntryId> Kept() const;

  // How many entries are held and not with daprd, and their size.
  [[nodiscard]] std::size_t read_ahead() const { return entries_.size() - sent_; }
  [[nodiscard]] std::size_t read_ahead_bytes() const { return read_ahead_bytes_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }  // Of all that are held.
  [[nodiscard]] std::size_t dropped_in_a_row() const { return dropped_in_a_row_; }

 private:
  Held* Insert(Entry entry, TimePoint now);
  Held& Expect(EntryId id, State state);
  void Place(Held& held, State state);
  void Erase(Held& held);
  void End(Held& held, Drop drop, TimePoint now);
  void NoteMissed(Held& held);
  void Postpone(Held& held, Millis wait, std::string cause, TimePoint now);
  [[nodiscard]] command::Record RecordOf(const Held& held, TimePoint now) const;
  [[nodiscard]] bool IsSharable(const Held& held, TimePoint now) const;

  const Policy& policy_;
  Acks& acks_;
  Recorder& recorder_;
  Commands& commands_;
  Gaps gaps_{policy_};
  Jumper jumper_;
  bool ordered_ = false;
  std::map<EntryId, Held> entries_;
  std::set<EntryId> unsent_;
  std::optional<EntryId> going_alone_;
  std::map<EntryId, std::string> unburied_;  // Why some entries that await a dead letter ended.
  std::size_t sent_ = 0;
  std::size_t bytes_ = 0;
  std::size_t read_ahead_bytes_ = 0;
  std::size_t dropped_in_a_row_ = 0;
};

}  // namespace redisstream
