#include "redisstream/group/ledger.h"

#include <algorithm>

#include "redisstream/model/invariant.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr std::size_t kMostUnburied = 1000;

// An entry that is due later than this waits in Redis, where it takes nobody's room.
constexpr Millis kLongestWaitInMemory = 100ms;

constexpr const char* kTrimmedWhileFailing = "trimmed from the stream before its retry";

Millis SinceFirstDelivery(const Ledger::Held& held, TimePoint now) {
  return held.first_sent == kNever ? 0ms : ToMillis(now - held.first_sent);
}

}  // namespace

// Redis's idle time runs from the last failure in a durable group, and from the first delivery in a
// live one. It returns null if the entry is held already, or ends on arrival.
Ledger::Held* Ledger::Insert(Entry entry, TimePoint now) {
  const EntryId id = entry.id;
  if (entries_.contains(id)) return nullptr;
  const TimePoint since = now - entry.idle;
  Held fresh{nullptr, entry.message.DeliverySize(policy_.topic()), now,
             since + policy_.RetryWait(entry.failures), entry.failures > 0 ? since : kNever};
  fresh.entry = std::make_shared<Entry>(std::move(entry));
  Held& held = entries_.emplace_hint(entries_.end(), id, std::move(fresh))->second;
  unsent_.insert(unsent_.end(), id);
  bytes_ += held.size;
  read_ahead_bytes_ += held.size;
  if (auto drop = policy_.OnArrival(*held.entry)) {
    ++dropped_in_a_row_;
    End(held, std::move(*drop), now);
    return nullptr;
  }
  return &held;
}

void Ledger::Admit(Entry entry, TimePoint now) {
  const Millis idle = entry.idle;
  Held* held = Insert(std::move(entry), now);
  if (held == nullptr || ordered_ || held->not_before <= now + kLongestWaitInMemory) return;
  Place(*held, State::kRecording);
  recorder_.Start({held->entry->id, held->entry->failures, idle,
                   std::chrono::ceil<Millis>(held->not_before - now), false});
}

void Ledger::AdmitToReturn(Entry entry, TimePoint now) {
  if (Held* held = Insert(std::move(entry), now)) Place(*held, State::kReturning);
}

bool Ledger::DropAtItsTurn(EntryId id, Millis unreachable, TimePoint now,
                           std::int64_t redis_millis) {
  Held& held = Expect(id, State::kUnsent);
  const auto earlier = unburied_.extract(id);
  auto drop = earlier ? policy_.GiveUp(earlier.mapped())
                      : policy_.AtItsTurn(*held.entry,
                                          {held.size, SinceFirstDelivery(held, now),
                                           id.AgeAt(redis_millis), ToMillis(now - held.held_since),
                                           unreachable, jumper_.HasPassed(id), redis_millis});
  if (!drop) return false;
  if (earlier) held.missed = true;
  // A retry is old because it failed, which does not show that the subscription is behind.
  if (drop->reason == EventKind::kLagged && policy_.jumps() && held.entry->failures == 0)
    jumper_.OnLagged(id);
  ++dropped_in_a_row_;
  End(held, std::move(*drop), now);
  return true;
}

void Ledger::Skip(EntryId id) {
  ++dropped_in_a_row_;
  End(Expect(id, State::kUnsent), {EventKind::kSkipped, "older than every open subscription"}, {});
}

void Ledger::Charge(EntryId id, TimePoint now) {
  Invariant(!going_alone_, "one entry goes alone at a time");
  Held& held = Expect(id, State::kUnsent);
  Place(held, State::kCharging);
  going_alone_ = id;
  command::Record record = RecordOf(held, now);
  ++record.failures;
  recorder_.Start(record);
}

void Ledger::OnSent(EntryId id, TimePoint now) {
  Held& held = Expect(id, going_alone_ == id ? State::kCharged : State::kUnsent);
  held.first_sent = std::min(held.first_sent, now);
  dropped_in_a_row_ = 0;
  Place(held, State::kSent);
}

void Ledger::Succeed(EntryId id) {
  if (const auto found = entries_.find(id); found != entries_.end()) Erase(found->second);
  commands_.emplace_back(command::Report{EventKind::kAcked, {}, id});
  acks_.Add(id);
}

void Ledger::Fail(EntryId id, const std::string& cause, bool last, TimePoint now) {
  Held& held = Expect(id, State::kSent);
  const int failures = ++held.entry->failures;
  const std::string told = cause.empty() ? "no cause was given" : cause;
  auto drop = last ? policy_.GiveUp(told)
                   : policy_.AfterFailure(*held.entry, SinceFirstDelivery(held, now), told);
  drop ? End(held, std::move(*drop), now) : Postpone(held, policy_.RetryWait(failures), told, now);
}

void Ledger::Retry(EntryId id, TimePoint now) {
  Held& held = Expect(id, State::kSent);
  Postpone(held, policy_.RetryWait(held.entry->failures), std::move(held.cause), now);
}

void Ledger::TimeOut(EntryId id, const std::string& cause, bool moves_on, TimePoint now) {
  Held& held = Expect(id, State::kSent);
  if (going_alone_ == id) going_alone_.reset();
  const int failures = ++held.entry->failures;
  if (auto drop = policy_.AfterTimeout(*held.entry, SinceFirstDelivery(held, now), cause))
    return End(held, std::move(*drop), now);
  held.cause = cause;
  command::Record record = RecordOf(held, now);
  if (moves_on) {
    Place(held, State::kRecording);
    record.wait = policy_.RetryWait(failures);
    held.not_before = now + record.wait;
    record.keep = ordered_;
    record.wake = true;
  }
  recorder_.Start(record);
}

// An entry that was charged beforehand gets that attempt back.
void Ledger::Unsend(EntryId id, TimePoint now) {
  Held& held = entries_.at(id);
  Invariant(held.state == State::kSent || held.state == State::kCharged,
            "only an entry that was on its way can be unsent");
  ++held.refusals;
  if (held.entry->failures == 0) held.first_sent = kNever;
  if (going_alone_ != id) return Place(held, State::kUnsent);
  Place(held, State::kRecording);
  recorder_.Start(RecordOf(held, now));
}

void Ledger::Interrupt(EntryId id, TimePoint now) {
  if (going_alone_ == id)
    return Fail(id, "its subscriber ended while it had this message", false, now);
  Held& held = Expect(id, State::kSent);
  commands_.emplace_back(command::NoteInterruptions{id, ++held.entry->interruptions});
  Unsend(id, now);
}

// The attempts are recorded before a dead letter is written: that proves the entry ours, and a
// crash cannot reset them.
void Ledger::End(Held& held, Drop drop, TimePoint now) {
  const EntryId id = held.entry->id;
  if (drop.reason != EventKind::kFiltered) NoteMissed(held);
  if (drop.dead_letter_stream.empty()) {
    commands_.emplace_back(command::Report{drop.reason, std::move(drop.cause), id});
    acks_.Add(id);
    return Erase(held);
  }
  Place(held, State::kRecording);
  held.cause = std::move(drop.cause);
  held.dead_letter_stream = std::move(drop.dead_letter_stream);
  recorder_.Start(RecordOf(held, now));
}

// An entry whose dead letter cannot be written ends more than once, and is one gap all the same.
void Ledger::NoteMissed(Held& held) {
  if (!std::exchange(held.missed, true)) gaps_.OnDropped(held.entry->id);
}

void Ledger::Postpone(Held& held, Millis wait, std::string cause, TimePoint now) {
  Place(held, State::kRecording);
  held.not_before = now + wait;
  held.cause = std::move(cause);
  command::Record record = RecordOf(held, now);
  record.wait = wait;
  record.keep = ordered_;
  recorder_.Start(record);
}

command::Record Ledger::RecordOf(const Held& held, TimePoint now) const {
  return {.id = held.entry->id,
          .failures = held.entry->failures,
          .idle = policy_.durable() ? 0ms : SinceFirstDelivery(held, now),
          .wait = 0ms,
          .keep = true,
          .surely_ours = !held.disowned};
}

void Ledger::OnRecorded(const command::Record& record, Recorded result, TimePoint now) {
  Held& held = entries_.at(record.id);
  const bool trimmed = result == Recorded::kTrimmed;
  if (result != Recorded::kNotOurs && !held.dead_letter_stream.empty()) {
    held.only_copy = trimmed;
    Place(held, State::kBurying);
    commands_.emplace_back(command::Bury{held.entry, std::exchange(held.dead_letter_stream, {}),
                                         std::exchange(held.cause, {})});
    return;
  }
  if (result == Recorded::kDone && !held.cause.empty()) {
    commands_.emplace_back(
        command::Report{EventKind::kRetried, std::exchange(held.cause, {}), record.id});
  }
  // After the record of a timeout that left the entry with its delivery, there is nothing to do.
  if (held.state != State::kRecording && held.state != State::kCharging) return;
  if (trimmed) {
    commands_.emplace_back(command::Report{EventKind::kTrimmed, kTrimmedWhileFailing, record.id});
    NoteMissed(held);
  } else if (result == Recorded::kNotOurs && !held.missed) {
    gaps_.OnLetGo(record.id);
  }
  if (result != Recorded::kDone || !record.keep) return Erase(held);
  held.held_since = std::max(now, held.not_before);
  Place(held, held.state == State::kCharging ? State::kCharged : State::kUnsent);
}

// If the letter was not written, the entry waits like any other, and is given up at its next turn.
void Ledger::OnBuried(const command::Bury& bury, bool written, TimePoint now) {
  const EntryId id = bury.entry->id;
  if (written) {
    commands_.emplace_back(command::Report{
        EventKind::kDeadLettered, "moved to " + Quoted(bury.stream) + ": " + bury.cause, id});
  }
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.state != State::kBurying) return;
  Held& held = found->second;
  if (written) {
    acks_.Add(id);
    acks_.Hurry();
    Erase(held);
  } else if (held.only_copy) {
    End(held, {EventKind::kTrimmed, kTrimmedWhileFailing}, now);
  } else {
    if (unburied_.size() == kMostUnburied) unburied_.erase(unburied_.begin());
    unburied_[id] = bury.cause;
    Postpone(held, kDeadLetterRetry, "", now);
  }
}

bool Ledger::ReturnUnsent() {
  const bool any = !unsent_.empty();
  while (!unsent_.empty()) Place(entries_.at(*unsent_.begin()), State::kReturning);
  return any;
}

// The oldest entry may be waiting for something that it would have to wait for anywhere.
bool Ledger::IsSharable(const Held& held, TimePoint now) const {
  const bool waits = held.not_before > now || Policy::MustGoAlone(*held.entry);
  return !held.only_copy && !(waits && held.entry->id == *unsent_.begin());
}

TimePoint Ledger::SharableSince(TimePoint now) const {
  for (const EntryId id : unsent_) {
    if (const Held& held = entries_.at(id); IsSharable(held, now)) return held.held_since;
  }
  return kNever;
}

bool Ledger::ShareUnsent(TimePoint now) {
  std::vector<Held*> shared;
  for (const EntryId id : unsent_) {
    if (Held& held = entries_.at(id); IsSharable(held, now)) shared.push_back(&held);
  }
  for (Held* held : shared) Place(*held, State::kReturning);
  return !shared.empty();
}

void Ledger::OnReturned() {
  for (auto next = entries_.begin(); next != entries_.end();) {
    Held& held = next++->second;
    if (held.state != State::kReturning) continue;
    gaps_.OnLetGo(held.entry->id);
    Erase(held);
  }
}

bool Ledger::HasAny(State state) const {
  return std::ranges::any_of(entries_,
                             [&](const auto& pair) { return pair.second.state == state; });
}

void Ledger::Disown() {
  for (auto& [id, held] : entries_) held.disowned = true;
  recorder_.Disown();
}

std::vector<command::Restore::Item> Ledger::OnGroupRestored() {
  std::vector<command::Restore::Item> items;
  items.reserve(entries_.size());
  for (auto& [id, held] : entries_) {
    if (held.state == State::kReturning) Place(held, State::kUnsent);
    held.only_copy = held.state != State::kBurying || held.only_copy;
    items.push_back({id, held.entry->failures});
  }
  return items;
}

void Ledger::OnStreamLost(EntryId cursor) {
  std::vector<EntryId> ids;
  ids.reserve(entries_.size());
  for (const auto& [id, held] : entries_) ids.push_back(id);
  gaps_.OnStreamLost(cursor, ids);
  jumper_.ForgetTail();
}

const Ledger::Held* Ledger::Find(EntryId id) const {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<EntryId> Ledger::Kept() const {
  std::vector<EntryId> ids(acks_.unconfirmed().begin(), acks_.unconfirmed().end());
  for (const auto& [id, held] : entries_) {
    if (held.state != State::kReturning) ids.push_back(id);
  }
  return ids;
}

Ledger::Held& Ledger::Expect(EntryId id, State state) {
  const auto found = entries_.find(id);
  Invariant(found != entries_.end() && found->second.state == state,
            "an entry is in the state that its next step starts from");
  return found->second;
}

// The one place where an entry's state changes, and the totals with it.
void Ledger::Place(Held& held, State state) {
  const EntryId id = held.entry->id;
  if (held.state == State::kUnsent) unsent_.erase(id);
  if (held.state == State::kSent) {
    --sent_;
    read_ahead_bytes_ += held.size;
  }
  held.state = state;
  if (state == State::kUnsent) unsent_.insert(id);
  if (state == State::kSent) {
    ++sent_;
    read_ahead_bytes_ -= held.size;
  }
  if (going_alone_ == id && state != State::kCharged && state != State::kSent) going_alone_.reset();
}

void Ledger::Erase(Held& held) {
  const EntryId id = held.entry->id;
  Place(held, State::kReturning);
  bytes_ -= held.size;
  read_ahead_bytes_ -= held.size;
  recorder_.Cancel(id);
  entries_.erase(id);
}

}  // namespace redisstream
