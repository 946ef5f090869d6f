#pragma once

#include "redisstream/group/ledger.h"
#include "redisstream/group/lines.h"
#include "redisstream/group/replies.h"
#include "redisstream/model/backoff.h"

namespace redisstream {

// Brings entries into the ledger: first those that wait in Redis, then new ones.
//
// Once it has read all there is, it waits in one of two ways. On a busy topic it blocks in a read.
// On a quiet one, or if no reader is free, it watches, and then reads without blocking.
// Under `annotate` it always watches. So it does under key_shared, where its takes do the reading.
//
// An entry can be pending under our name without being in the ledger: a reply was lost, a read
// that we gave up reached Redis late, or the ledger is handing it back. Recovering releases all
// such entries to the group, from where they are taken in order like any that wait.
class Intake {
 public:
  enum class State {
    kRecovering,
    kWaiting,   // For room, for the lease, or for something to be due.
    kWatching,  // Waiting entries can be taken meanwhile, and also during a read.
    kReading,
    kCancelling,  // Recovery has to wait until that read can take nothing more.
  };
  enum class Mode {
    kConsume,
    kProbe,    // Get one entry that has never failed, and leave the rest to other members.
    kStandBy,  // Only wait to be woken.
    kIdle,     // Take nothing.
    kStop,     // The same, and leaving the group will release what we hold.
  };
  struct Demand {
    Mode mode;
    bool lease_held;
    TimePoint lease_end;
    std::size_t room;
    std::size_t least;  // Less room than this is not worth a read.
    std::size_t free_bytes;
    bool shares = false;            // Other members take entries too.
    std::vector<EntryId> except{};  // Waiting entries to leave to other members.
    bool keyed = false;             // The member is key_shared.
  };

  // `block` is how long a read blocks. The references must outlive the intake.
  Intake(const Policy& policy, Ledger& ledger, Commands& commands, Millis block)
      : policy_(policy), ledger_(ledger), commands_(commands), block_(block) {}

  // Starts recovering afresh. Entries in replies to earlier requests are handed back.
  void Recover();

  // The group was recreated, so the ledger's entries must first be made pending again.
  void Restore();

  void SetWaiting(const Waiting& waiting, TimePoint now);

  // What a sync has found. `cursor` is unset unless that is where the group stands now.
  void OnSynced(std::optional<EntryId> cursor, EntryId last_wake);

  // For a new member that has nothing pending under its name, and so nothing to recover.
  void SkipRecovery(EntryId cursor);

  void ExpectRetryAt(TimePoint when) { due_at_ = std::min(due_at_, when); }

  // Each returns false if the request has failed in a way that puts the lease in doubt.
  bool OnRead(Result<Batch> batch, TimePoint now);
  bool OnTaken(Result<Taken> taken, TimePoint now);
  bool OnReleased(const Result<Released>& released, TimePoint now);
  bool OnRestored(const Status& status, TimePoint now);

  // The read was not sent, as it would block, and no reader or no memory is free for that.
  void OnNoReader();
  bool OnWatched(const Result<News>& news, TimePoint now);

  // Starts whatever the demand calls for. Returns when it must be called again, at the latest.
  TimePoint Advance(Demand demand, TimePoint now);

  Lines& lines() { return lines_; }
  [[nodiscard]] const Lines& lines() const { return lines_; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool idle() const { return state_ == State::kWaiting && !script_epoch_; }

  // How many bytes of entries the requests in flight are likely to bring.
  [[nodiscard]] std::size_t awaited_bytes() const {
    return take_bytes_ + (state_ >= State::kReading ? read_.count * typical_bytes_ : 0);
  }

  // The stream's last entry, if it has been watched for at least `span` with no news.
  [[nodiscard]] std::optional<EntryId> QuietAfter(Millis span, TimePoint now) const;

  // Whether the member can leave: nothing is in flight, and all that it holds is pending.
  [[nodiscard]] bool stopped() const {
    return state_ <= State::kWaiting && !script_epoch_ && unrestored_.empty();
  }

 private:
  TimePoint ContinueRecovery(const Demand& demand, TimePoint now);
  TimePoint AdvanceKeyed(Demand demand, TimePoint now);
  void StartTake(command::Take take);
  void NoteKeyedTake(const command::Take& take, const Taken& taken, TimePoint now);
  void ReadOrWatch(const Demand& demand, TimePoint now);
  void Read(const Demand& demand, TimePoint now);
  void NoteProgress(const Batch& batch, TimePoint now);
  void StopWatching();
  [[nodiscard]] std::size_t CountFor(const Demand& demand) const;
  void Accept(std::vector<Entry> entries, bool current, TimePoint now);
  bool EndScript();
  bool Fail(TimePoint now);

  const Policy& policy_;
  Ledger& ledger_;
  Commands& commands_;
  const Millis block_;
  State state_ = State::kRecovering;  // A restart may have left entries under our name.

  // Each Recover starts an epoch. One script is in flight at a time, and carries that of its start.
  std::uint64_t epoch_ = 0;
  std::optional<std::uint64_t> script_epoch_;
  EntryId released_to_;  // How far this recovery has come.
  std::vector<command::Restore::Item> unrestored_;

  command::Read read_{};          // The latest.
  Mode read_mode_ = Mode::kIdle;  // Of the latest read or watch.
  TimePoint read_ends_at_;        // When its BLOCK runs out.
  TimePoint read_returned_at_;
  TimePoint read_not_before_;
  std::optional<std::size_t> last_batch_;  // Unset after a failure.
  std::size_t typical_bytes_ = std::size_t{1} << 20;
  std::size_t take_bytes_ = 0;  // What the take in flight is likely to bring.
  EntryId accounted_to_;        // No entry up to here is pending under our name unknown to us.

  bool caught_up_ = false;     // The group has read all that we know the stream to hold.
  bool busy_ = false;          // Entries come so often that the next read should block.
  std::optional<News> news_;   // What ended the last watch, until a read has followed it up.
  bool beaten_ = false;        // That read found nothing: a peer had been quicker.
  EntryId read_to_;            // The group has read every entry up to here.
  EntryId last_wake_;          // A sync has followed every wake up to here, or will.
  TimePoint last_entries_at_;  // When the stream was last seen to have grown.
  TimePoint watching_since_;

  Lines lines_;
  std::optional<command::Take> keyed_take_;  // The one in flight.

  TimePoint due_at_ = kNever;  // When the first waiting entry is due.
  bool released_ = false;      // Waiting entries must come before any new one.
  bool owe_read_ = false;      // Retries take turns with new entries.
  TimePoint retry_at_;
  Backoff backoff_{20ms, 2s};
};

}  // namespace redisstream
