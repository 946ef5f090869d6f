#include "redisstream/group/intake.h"

#include "redisstream/model/invariant.h"

namespace redisstream {
namespace {

// Little can have been trimmed ahead of a reader that was up to date this long ago.
constexpr Millis kPromptRead = 50ms;

// Some proxies answer a blocking read at once. Reads that find nothing are at least this far apart.
constexpr Millis kEmptyReadInterval = 100ms;

constexpr std::size_t kShortRead = 8;
constexpr std::size_t kGrowth = 4;
constexpr std::size_t kRestoredAtOnce = 500;

// There must be at least one entry.
std::size_t TypicalBytes(const std::vector<Entry>& entries) {
  std::size_t bytes = 0;
  for (const Entry& entry : entries) bytes += entry.message.DeliverySize("");
  return bytes / entries.size();
}

}  // namespace

void Intake::Recover() {
  ++epoch_;
  released_to_ = {};
  StopWatching();
  if (state_ == State::kReading) commands_.emplace_back(command::CancelRead{});
  state_ = state_ >= State::kReading ? State::kCancelling : State::kRecovering;
}

void Intake::Restore() {
  unrestored_ = ledger_.OnGroupRestored();
  Recover();
}

void Intake::SetWaiting(const Waiting& waiting, TimePoint now) {
  due_at_ = waiting.due ? now + *waiting.due : kNever;
  released_ = waiting.released;
}

// A watch never hears of entries that are older than it. So it starts afresh if the group has been
// moved back, or if the wake stream is a new one.
void Intake::OnSynced(std::optional<EntryId> cursor, EntryId last_wake) {
  if (last_wake < std::exchange(last_wake_, last_wake)) StopWatching();
  if (!cursor || *cursor >= read_to_) return;
  read_to_ = *cursor;
  caught_up_ = false;
  StopWatching();
}

void Intake::SkipRecovery(EntryId cursor) {
  Invariant(state_ == State::kRecovering && !script_epoch_, "only a recovery to come is skipped");
  state_ = State::kWaiting;
  accounted_to_ = read_to_ = cursor;
}

TimePoint Intake::Advance(Demand demand, TimePoint now) {
  if (read_mode_ != demand.mode) StopWatching();
  if (state_ == State::kReading && read_mode_ != demand.mode) Recover();
  if (state_ == State::kCancelling || script_epoch_ || !demand.lease_held) return kNever;
  if (now < retry_at_) return retry_at_;
  if (state_ == State::kRecovering) return ContinueRecovery(demand, now);
  if (demand.keyed) return AdvanceKeyed(std::move(demand), now);

  // A read must end within the lease, or it could take entries for a member that counts as dead.
  const bool may_read = state_ == State::kWaiting && now + block_ < demand.lease_end;
  if (may_read && now < read_not_before_) return read_not_before_;
  if (demand.mode == Mode::kProbe && released_) {
    // The entry may be one that cannot be sent yet, and that comes straight back.
    if (now < read_not_before_) return read_not_before_;
    read_not_before_ = now + kEmptyReadInterval;
    StartTake({1, 1, false, std::move(demand.except), false, true});
    return kNever;
  }
  if (demand.mode != Mode::kConsume) {
    if (may_read && (demand.mode == Mode::kStandBy || demand.mode == Mode::kProbe))
      ReadOrWatch(demand, now);
    return kNever;
  }
  if (demand.room == 0 || demand.free_bytes == 0) return kNever;

  const bool ordered = ledger_.ordered();
  const bool due = due_at_ != kNever && (ordered || due_at_ <= now);
  if (due && (released_ || ordered || !owe_read_ || !may_read)) {
    owe_read_ = true;
    StartTake({demand.room, demand.free_bytes, ordered, std::move(demand.except), demand.shares});
    return kNever;
  }
  if (may_read && (due || demand.room >= demand.least)) ReadOrWatch(demand, now);
  return due && state_ >= State::kWatching ? now : due_at_;
}

// A take is fenced, so unlike a read it need not end within the lease.
TimePoint Intake::AdvanceKeyed(Demand demand, TimePoint now) {
  if (demand.mode == Mode::kStop) return kNever;
  const bool probe = demand.mode == Mode::kProbe;
  const bool has_room =
      probe || (demand.mode == Mode::kConsume && demand.room > 0 && demand.free_bytes > 0);
  const bool reads = !caught_up_ && (probe || demand.room >= demand.least);
  TimePoint take_at = has_room && reads ? read_not_before_ : kNever;
  if (has_room && !probe) take_at = std::min(take_at, due_at_);
  if (probe && released_) take_at = read_not_before_;
  const TimePoint wake_at = demand.shares ? lines_.wake_at() : kNever;

  if (now < std::min(take_at, wake_at)) {
    if (has_room && caught_up_ && state_ == State::kWaiting) ReadOrWatch(demand, now);
    return std::min(take_at, wake_at);
  }
  // A take of nothing only wakes the others.
  command::Take take{0,
                     probe ? 1 : demand.free_bytes,
                     false,
                     std::move(demand.except),
                     demand.shares && lines_.MayWake(now),
                     probe};
  if (now >= take_at) {
    take.count = probe ? 1 : demand.room;
    if (!caught_up_) {
      take.count = CountFor(demand);
      take.read_after = read_to_;
      take.new_first = std::exchange(owe_read_, !owe_read_);
    }
    if (probe) read_not_before_ = now + kEmptyReadInterval;
  }
  keyed_take_ = take;
  StartTake(std::move(take));
  return kNever;
}

void Intake::StartTake(command::Take take) {
  script_epoch_ = epoch_;
  take_bytes_ = std::min(take.count * typical_bytes_, take.bytes + typical_bytes_);
  commands_.emplace_back(std::move(take));
}

// At the bound a watch would end at once, so the intake asks again after a while.
void Intake::NoteKeyedTake(const command::Take& take, const Taken& taken, TimePoint now) {
  retry_at_ = {};
  backoff_.Reset();
  lines_.OnTaken(taken, take.wake, now);
  last_batch_ = taken.entries.size();
  if (!take.read_after) return;
  read_to_ = taken.cursor.value_or(read_to_);
  caught_up_ = taken.stopped_by == Taken::Stop::kEnd;
  if (taken.stopped_by == Taken::Stop::kFull) read_not_before_ = now + kEmptyReadInterval;
  if (!lines_.NoteStop(taken.stopped_by)) return;
  commands_.emplace_back(command::Report{
      EventKind::kKeysFull, std::to_string(kMostBehindKeys) +
                                " entries wait behind their keys, so new ones are read "
                                "only as those are finished; inspect shows the keys"});
}

TimePoint Intake::ContinueRecovery(const Demand& demand, TimePoint now) {
  if (!unrestored_.empty()) {
    script_epoch_ = epoch_;
    const auto count = static_cast<std::ptrdiff_t>(std::min(unrestored_.size(), kRestoredAtOnce));
    commands_.emplace_back(command::Restore{{unrestored_.begin(), unrestored_.begin() + count}});
    return kNever;
  }
  if (demand.mode == Mode::kStop) return kNever;
  if (now < read_ends_at_) return read_ends_at_;
  script_epoch_ = epoch_;
  const bool wake = demand.mode != Mode::kConsume || demand.shares;
  commands_.emplace_back(command::Release{ledger_.Kept(), released_to_, wake});
  return kNever;
}

void Intake::ReadOrWatch(const Demand& demand, TimePoint now) {
  read_mode_ = demand.mode;
  owe_read_ = false;
  const bool standby = demand.mode == Mode::kStandBy;
  if (!standby && (!caught_up_ || busy_)) return Read(demand, now);
  state_ = State::kWatching;
  watching_since_ = now;
  command::Watch watch;
  if (!standby) watch.after = read_to_;
  if (demand.mode != Mode::kProbe) watch.wake_after = last_wake_;
  commands_.emplace_back(watch);
}

void Intake::StopWatching() {
  if (state_ != State::kWatching) return;
  state_ = State::kWaiting;
  commands_.emplace_back(command::Unwatch{});
}

bool Intake::OnWatched(const Result<News>& news, TimePoint now) {
  if (state_ != State::kWatching) return true;
  state_ = State::kWaiting;
  if (!news.ok()) return Fail(now);
  if (news->wake) last_wake_ = *news->wake;
  if (news->entry || !news->wake) {
    news_ = *news;
    caught_up_ = false;
  }
  return true;
}

std::optional<EntryId> Intake::QuietAfter(Millis span, TimePoint now) const {
  const bool quiet = state_ == State::kWatching && read_mode_ == Mode::kConsume && !script_epoch_ &&
                     now - watching_since_ >= span;
  return quiet ? std::optional(read_to_) : std::nullopt;
}

void Intake::Read(const Demand& demand, TimePoint now) {
  using Check = command::Read::Check;
  const bool was_full = !last_batch_ || *last_batch_ >= read_.count;
  const bool may_be_behind =
      was_full || now - read_returned_at_ > kPromptRead || (policy_.durable() && *last_batch_ > 0);
  Check check = Check::kNobody;
  if (ledger_.ordered()) check = policy_.failover() ? Check::kEveryone : Check::kOurs;
  read_ = {.count = CountFor(demand),
           .block = busy_ ? block_ : kOff,
           .wakeable = demand.mode != Mode::kProbe,
           .audit = may_be_behind || news_.has_value(),
           .find_tail = beaten_ && !busy_,
           .check = check,
           .after = accounted_to_};
  state_ = State::kReading;
  read_ends_at_ = now + read_.block;
  commands_.emplace_back(read_);
}

void Intake::OnNoReader() {
  Invariant(state_ >= State::kReading, "only a read that was asked for is refused");
  state_ = state_ == State::kCancelling ? State::kRecovering : State::kWaiting;
  read_ends_at_ = {};
  busy_ = false;
}

// A topic is busy from its second batch within one BLOCK, until a BLOCK passes with none. Entries
// that a peer took count too, or a member that only watches would never get its share.
void Intake::NoteProgress(const Batch& batch, TimePoint now) {
  const std::optional<News> news = std::exchange(news_, {});
  const bool empty = batch.entries.empty();
  const bool announced = news && news->entry;
  caught_up_ = batch.entries.size() < read_.count;
  if (!empty) {
    read_to_ = batch.entries.back().id;
  } else if (batch.tail) {
    read_to_ = *batch.tail;
  } else if (announced) {
    read_to_ = *news->entry;
  }
  if (!empty || announced) {
    beaten_ = empty;
    busy_ = now - std::exchange(last_entries_at_, now) < block_ && !policy_.annotates();
  } else if (!batch.woken) {
    busy_ = false;
  }
}

// Redis cannot limit a read in bytes, so the count follows what the last one brought.
std::size_t Intake::CountFor(const Demand& demand) const {
  if (demand.mode == Mode::kProbe) return 1;
  const std::size_t ramp = std::max(kShortRead, kGrowth * last_batch_.value_or(0));
  return std::clamp<std::size_t>(std::min(demand.free_bytes / typical_bytes_, ramp), 1,
                                 demand.room);
}

bool Intake::OnRead(Result<Batch> batch, TimePoint now) {
  Invariant(state_ >= State::kReading, "only a read that was sent gets a reply");
  const bool cancelled = state_ == State::kCancelling;
  state_ = cancelled ? State::kRecovering : State::kWaiting;
  read_returned_at_ = now;
  if (batch.ok() && batch->entries.empty() && !batch->woken && !cancelled)
    read_not_before_ = std::min(read_ends_at_, read_ends_at_ - read_.block + kEmptyReadInterval);
  // If Redis has not closed its side, it may serve the read until its BLOCK has run out.
  if (batch.ok() || cancelled || batch.error().kind != ErrorKind::kUnanswered) read_ends_at_ = {};
  if (!batch.ok()) {
    last_batch_.reset();
    return cancelled || Fail(now);
  }
  retry_at_ = {};
  backoff_.Reset();
  NoteProgress(*batch, now);

  std::vector<Entry>& entries = batch->entries;
  last_batch_ = entries.size();
  if (batch->first_pending && (entries.empty() || *batch->first_pending < entries.front().id))
    Recover();  // A stray read has taken entries that must come before these.
  if (entries.empty()) return true;

  typical_bytes_ = TypicalBytes(entries);
  Accept(std::move(entries), state_ == State::kWaiting, now);
  return true;
}

bool Intake::OnTaken(Result<Taken> taken, TimePoint now) {
  const bool current = EndScript();
  const auto keyed_take = std::exchange(keyed_take_, {});
  take_bytes_ = 0;
  if (!taken.ok()) return Fail(now);
  if (!taken->entries.empty()) typical_bytes_ = TypicalBytes(taken->entries);
  if (keyed_take) NoteKeyedTake(*keyed_take, *taken, now);
  SetWaiting(taken->waiting, now);
  Accept(std::move(taken->entries), current, now);
  return true;
}

bool Intake::OnReleased(const Result<Released>& released, TimePoint now) {
  const bool current = EndScript();
  if (!released.ok()) return Fail(now);
  SetWaiting(released->waiting, now);
  if (!current) return true;
  if (released->resume_after) {
    released_to_ = *released->resume_after;
  } else {
    state_ = State::kWaiting;
    accounted_to_ = read_to_ = released->cursor;
    caught_up_ = false;
    news_.reset();
    ledger_.OnReturned();
  }
  return true;
}

bool Intake::OnRestored(const Status& status, TimePoint now) {
  const bool current = EndScript();
  if (!status.ok()) return Fail(now);
  const auto count = static_cast<std::ptrdiff_t>(std::min(unrestored_.size(), kRestoredAtOnce));
  if (current) unrestored_.erase(unrestored_.begin(), unrestored_.begin() + count);
  return true;
}

void Intake::Accept(std::vector<Entry> entries, bool current, TimePoint now) {
  for (Entry& entry : entries) {
    if (!current) {
      ledger_.AdmitToReturn(std::move(entry), now);
      continue;
    }
    if (entry.bad_metadata) {
      commands_.emplace_back(command::Report{
          EventKind::kWarning, "the entry's metadata is no JSON object of strings, and is left out",
          entry.id});
    }
    accounted_to_ = std::max(accounted_to_, entry.id);
    ledger_.Admit(std::move(entry), now);
  }
}

// Returns whether the script was sent in this epoch.
bool Intake::EndScript() {
  Invariant(script_epoch_.has_value(), "only a script that was sent gets a reply");
  return std::exchange(script_epoch_, {}) == epoch_;
}

// The next read does not block, so that the recovery is known at once.
bool Intake::Fail(TimePoint now) {
  Recover();
  busy_ = false;
  retry_at_ = now + backoff_.Next();
  return false;
}

}  // namespace redisstream
