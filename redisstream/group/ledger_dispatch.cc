// Which subscription gets which entry, and when.
#include "redisstream/group/ledger.h"
#include "redisstream/group/policy.h"
#include "redisstream/model/values.h"

namespace redisstream {

TimePoint Ledger::Advance(const Moment& moment) {
  for (auto& [id, window] : windows_) {
    if (window.Deadline() > moment.now) continue;
    const Window::Slot slot = window.TimeOut(moment.now);
    actions_.emplace_back(Stuck{slot.entry});
    if (!slot.counts) continue;
    const std::string cause = "no answer in " + FormatDuration(window.terms().timeout);
    Fail(entries_.at(slot.entry), {Answer::Kind::kFailure, cause}, moment.now);
  }

  // A stuck subscription goes on getting entries only while nobody else could take them.
  const Load before = load();
  const bool any_healthy = before.stuck < before.subscribers;
  const bool relieved = any_healthy || moment.fit_peers;
  for (auto& [id, window] : windows_) {
    if (window.stuck() && relieved) Recall(window);
  }
  SkipWhatNobodyMayHave(any_healthy);

  TimePoint wake = kNever;
  auto turn = windows_.upper_bound(served_last_);
  for (std::size_t declined = 0; moment.may_send && declined < windows_.size(); ++turn) {
    if (turn == windows_.end()) turn = windows_.begin();
    const bool benched = turn->second.stuck() && relieved;
    declined = !benched && SendOne(turn->first, turn->second, moment, wake) ? 0 : declined + 1;
  }
  for (const auto& [id, window] : windows_) wake = std::min(wake, window.Deadline());
  return wake;
}

void Ledger::SkipWhatNobodyMayHave(bool any_healthy) {
  if (durable_ || windows_.empty()) return;
  EntryId floor{UINT64_MAX, UINT64_MAX};
  for (const auto& [id, window] : windows_) {
    if (!window.stuck() || !any_healthy) floor = std::min(floor, window.terms().floor);
  }
  while (!unsent_.empty() && *unsent_.begin() <= std::max(floor, floor_)) {
    Finish(entries_.at(*unsent_.begin()), EventKind::kSkipped,
           "older than every open subscription");
  }
}

bool Ledger::SendOne(SubscriberId id, Window& window, const Moment& moment, TimePoint& wake) {
  if (window.full() || unsent_.empty()) return false;
  if (window.resume_at() > moment.now) {
    wake = std::min(wake, window.resume_at());
    return false;
  }
  while (Held* held = NextFor(window, moment.now, wake)) {
    if (DropAtItsTurn(*held, moment)) continue;
    held->first_sent = std::min(held->first_sent, moment.now);
    Place(*held, State::kSent);
    actions_.emplace_back(Send{id, window.Add(held->entry->id, moment.now), held->entry});
    served_last_ = id;
    return true;
  }
  return false;
}

// An ordered subscription waits for the oldest unfinished entry, wherever that is.
Ledger::Held* Ledger::NextFor(const Window& window, TimePoint now, TimePoint& wake) {
  const EntryId floor = durable_ ? EntryId{} : window.terms().floor;
  const auto if_due = [&](Held& held) -> Held* {
    if (held.not_before <= now) return &held;
    wake = std::min(wake, held.not_before);
    return nullptr;
  };
  if (window.ordered()) {
    const auto oldest = entries_.upper_bound(floor);
    return oldest != entries_.end() && oldest->second.state == State::kUnsent
               ? if_due(oldest->second)
               : nullptr;
  }
  for (auto id = unsent_.upper_bound(floor); id != unsent_.end(); ++id) {
    if (Held* held = if_due(entries_.at(*id))) return held;
  }
  return nullptr;
}

bool Ledger::DropAtItsTurn(Held& held, const Moment& moment) {
  const Entry& entry = *held.entry;
  const auto age = static_cast<double>(moment.redis_millis) - static_cast<double>(entry.id.millis);
  if (auto earlier = unburied_.extract(entry.id)) {
    GiveUp(held, EventKind::kGivenUp, std::move(earlier.mapped()));
  } else if (held.size > static_cast<std::size_t>(settings_.max_message_bytes)) {
    GiveUp(held, EventKind::kGivenUp,
           std::to_string(held.size) + " bytes is more than maxMessageBytes");
  } else if (OutOfAttempts(settings_, entry.failures)) {
    GiveUp(held, EventKind::kGivenUp, "no attempts are left");
  } else if (!durable_ && entry.failures > 0 &&
             moment.now - held.first_sent > settings_.stale_after) {
    GiveUp(held, EventKind::kStale, "its retry came later than staleAfter");
  } else if (!durable_ && settings_.max_lag != kOff &&
             age > static_cast<double>(settings_.max_lag.count())) {
    Finish(held, EventKind::kLagged, "older than maxLag");
  } else {
    return false;
  }
  return true;
}

}  // namespace redisstream
