// What becomes of an entry when something happens to it.
#include "redisstream/group/ledger.h"

#include "redisstream/group/policy.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr std::size_t kMostUnburied = 1000;

}  // namespace

void Ledger::Open(SubscriberId id, const Window::Terms& terms) {
  windows_.try_emplace(id, id, terms);
}

void Ledger::Close(SubscriberId id) {
  const auto found = windows_.find(id);
  if (found == windows_.end()) return;
  Recall(found->second);
  windows_.erase(found);
}

// Redis's idle time runs from the last failure in a durable group, and from the first delivery in a
// live one.
void Ledger::Admit(Entry entry, TimePoint now) {
  const EntryId id = entry.id;
  if (entries_.contains(id)) return;
  if (!settings_.tags.Matches(Trim(Lookup(entry.message.metadata, "tag"))) ||
      (settings_.no_local && entry.origin == settings_.group)) {
    actions_.emplace_back(Ack{id, EventKind::kFiltered, "not selected by tags or noLocal"});
    return;
  }
  const TimePoint since = now - entry.idle;
  Held held{nullptr, entry.message.DeliverySize(topic_),
            since + RetryWait(settings_, entry.failures), entry.failures > 0 ? since : kNever};
  held.entry = std::make_shared<Entry>(std::move(entry));
  Place(entries_.emplace(id, std::move(held)).first->second, State::kUnsent);
}

void Ledger::OnAnswer(SubscriberId from, DeliveryId delivery, const Answer& answer, TimePoint now) {
  const auto window = windows_.find(from);
  if (window == windows_.end()) return;
  const bool unseen = answer.kind == Answer::Kind::kUnseen;
  const auto slot = window->second.Remove(delivery, unseen, now);
  if (!slot || slot->finished) return;
  if (answer.kind == Answer::Kind::kSuccess) return Succeed(slot->entry);
  if (!slot->counts) return;
  Held& held = entries_.at(slot->entry);
  unseen ? Place(held, State::kUnsent) : Fail(held, answer, now);
}

// A success counts however late it comes, wherever the entry is by then.
void Ledger::Succeed(EntryId id) {
  for (auto& [subscriber, window] : windows_) {
    for (Window::Slot& slot : window.slots()) {
      if (slot.entry != id) continue;
      slot.counts = false;
      slot.finished = true;
    }
  }
  if (const auto found = entries_.find(id); found != entries_.end()) Erase(found->second);
  actions_.emplace_back(Ack{id, EventKind::kAcked});
}

void Ledger::Fail(Held& held, const Answer& answer, TimePoint now) {
  const int failures = ++held.entry->failures;
  const std::string cause = answer.cause.empty() ? "no cause was given" : answer.cause;
  if (answer.kind == Answer::Kind::kExhausted || OutOfAttempts(settings_, failures)) {
    return GiveUp(held, EventKind::kGivenUp, cause);
  }
  const Millis wait = RetryWait(settings_, failures);
  if (!durable_ && now + wait > held.first_sent + settings_.stale_after) {
    return GiveUp(held, EventKind::kStale, cause);
  }
  Postpone(held, wait, cause, now);
}

void Ledger::GiveUp(Held& held, EventKind how, std::string cause) {
  if (DeadLetterStream(settings_, topic_, durable_).empty())
    return Finish(held, how, std::move(cause));
  Place(held, State::kSettling);
  held.given_up_for = cause;
  actions_.emplace_back(Bury{*held.entry, std::move(cause)});
}

void Ledger::Postpone(Held& held, Millis wait, std::string cause, TimePoint now) {
  Place(held, State::kSettling);
  held.not_before = now + wait;
  const Millis idle = durable_ || held.first_sent == kNever ? 0ms : ToMillis(now - held.first_sent);
  actions_.emplace_back(
      Defer{held.entry->id, held.entry->failures, idle, wait, load().ordered, std::move(cause)});
}

void Ledger::Settled(EntryId id, Outcome outcome, TimePoint now) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.state != State::kSettling) return;
  Held& held = found->second;
  switch (outcome) {
    case Outcome::kGone:
      return Erase(held);
    case Outcome::kKept:
      return Place(held, State::kUnsent);
    case Outcome::kUnburied:
      if (unburied_.size() == kMostUnburied) unburied_.erase(unburied_.begin());
      unburied_[id] = held.given_up_for;
      return Postpone(held, kDeadLetterRetry, "", now);
  }
}

bool Ledger::DropUnsent() {
  const bool any = !unsent_.empty();
  while (!unsent_.empty()) Erase(entries_.at(*unsent_.begin()));
  return any;
}

void Ledger::Recall(Window& window) {
  for (Window::Slot& slot : window.slots()) {
    if (std::exchange(slot.counts, false)) Place(entries_.at(slot.entry), State::kUnsent);
  }
}

void Ledger::Finish(Held& held, EventKind how, std::string cause) {
  actions_.emplace_back(Ack{held.entry->id, how, std::move(cause)});
  Erase(held);
}

void Ledger::Erase(Held& held) {
  Place(held, State::kNowhere);
  entries_.erase(EntryId(held.entry->id));
}

// The one place where an entry's state changes, and the totals with it.
void Ledger::Place(Held& held, State state) {
  const auto ahead = [](State of) { return of == State::kUnsent || of == State::kSettling; };
  if (held.state == State::kUnsent) unsent_.erase(held.entry->id);
  if (held.state == State::kSettling) --settling_;
  if (ahead(held.state)) bytes_ -= held.size;
  held.state = state;
  if (state == State::kUnsent) unsent_.insert(unsent_.end(), held.entry->id);
  if (state == State::kSettling) ++settling_;
  if (ahead(state)) bytes_ += held.size;
}

std::vector<EntryId> Ledger::Ids() const {
  std::vector<EntryId> ids;
  ids.reserve(entries_.size());
  for (const auto& [id, held] : entries_) ids.push_back(id);
  return ids;
}

Ledger::Load Ledger::load() const {
  Load load;
  for (const auto& [id, window] : windows_) {
    ++load.subscribers;
    load.stuck += window.stuck() ? 1U : 0U;
    load.concurrency += window.terms().concurrency;
    load.in_flight += window.size();
    load.ordered = load.ordered || window.ordered();
  }
  return load;
}

}  // namespace redisstream
