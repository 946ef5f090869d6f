#include "redisstream/group/dispatcher.h"

#include <algorithm>
#include <utility>

#include "redisstream/model/values.h"

namespace redisstream {
namespace {

// A subscriber that closes on purpose often does so straight after an answer. An entry that goes
// alone waits this long, so that such a close is not charged to it.
constexpr Millis kQuietBeforeAlone = 50ms;

// Beyond this many for one entry, two bad entries would go on excusing each other for ever.
constexpr int kMostExcusedCrashes = 10;

// An application that reopens a topic closes the old subscription at about the same time, and daprd
// takes 0.4 s more to tell us.
constexpr Millis kReopeningTime = 1s;

}  // namespace

void Dispatcher::Open(SubscriberId id, const Window::Terms& terms, TimePoint now) {
  const auto& held = ledger_.entries();
  const EntryId newest_held = held.empty() ? EntryId{} : held.rbegin()->first;
  const bool has_start = std::max(terms.start, newest_held) != EntryId{};
  subscriptions_.try_emplace(id, Subscription{.window = Window(id, terms, daprd_),
                                              .health = Health(policy_.FailuresInARow()),
                                              .unconfirmed_since = has_start ? now : kNever,
                                              .newcomer_until = now + kReopeningTime,
                                              .old_stream_start = newest_held});
  ledger_.gaps().Open(id, terms.start);
  UpdateOrdered();
}

void Dispatcher::SetGroupStart(EntryId start) {
  group_start_ = start;
  ledger_.gaps().SetGroupStart(start);
}

void Dispatcher::ConfirmStarts(TimePoint as_of, bool alone) {
  for (auto& [id, subscription] : subscriptions_) {
    if (subscription.unconfirmed_since > as_of) continue;
    subscription.unconfirmed_since = kNever;
    if (alone) subscription.start = subscription.window.terms().start;
    if (!alone) subscription.old_stream_start = {};
  }
}

void Dispatcher::OnGroupRestored(std::int64_t redis_millis) {
  group_start_ = {};
  for (auto& [id, subscription] : subscriptions_) {
    subscription.old_stream_start = std::max(subscription.old_stream_start, subscription.start);
    if (std::cmp_greater(subscription.start.millis, redis_millis)) subscription.start = {};
  }
}

void Dispatcher::Close(SubscriberId id, bool expected, TimePoint now) {
  const auto node = subscriptions_.extract(id);
  if (node.empty()) return;
  ledger_.gaps().Close(id);
  const auto& slots = node.mapped().window.slots();
  for (const Slot& slot : slots) {
    if (slot.state != Slot::State::kAwaited) continue;
    const bool may_be_seen =
        daprd_.parallel || &slot == &slots.front() || ledger_.going_alone() == slot.entry;
    may_be_seen && !expected ? ledger_.Interrupt(slot.entry, now) : ledger_.Unsend(slot.entry, now);
  }
  UpdateOrdered();
}

void Dispatcher::UpdateOrdered() {
  ledger_.SetOrdered(std::ranges::any_of(
      subscriptions_, [](const auto& pair) { return pair.second.window.ordered(); }));
}

void Dispatcher::OnAnswer(SubscriberId from, DeliveryId delivery, Answer answer, TimePoint now) {
  const auto found = subscriptions_.find(from);
  if (found == subscriptions_.end()) return;
  const auto slot = found->second.window.Remove(delivery, answer.from_app(), now);
  if (!slot) return;
  ledger_.gaps().OnAnswered(from, delivery, answer.from_app());
  heard_at_ = now;
  if (answer.from_app()) {
    const Clock::duration latency = now - slot->sent_at;
    latency_ = (3 * latency_.value_or(latency) + latency) / 4;
  }
  // If the connection breaks for one probe after another, a port forwarder has nobody behind it.
  using enum Answer::Kind;
  const EntryId crashed_before =
      std::exchange(found->second.last_crashed, answer.kind == kCrashed ? slot->entry : EntryId{});
  if (answer.kind == kCrashed && slot->probe && crashed_before != EntryId{} &&
      crashed_before != slot->entry) {
    const Ledger::Held* held = ledger_.Find(slot->entry);
    if (held == nullptr || held->refusals < kMostExcusedCrashes) answer.kind = kUnseen;
  }
  UpdateHealth(found->second, *slot, answer, now);

  if (answer.kind == kSuccess) return Succeed(*slot);
  if (slot->state != Slot::State::kAwaited) return;
  if (answer.kind == kFailure && slot->charged) return ledger_.Retry(slot->entry, now);
  if (answer.from_app())
    return ledger_.Fail(slot->entry, answer.cause, answer.kind == kExhausted, now);
  // A probe went to a stream that was known to be closing, so it cannot be what closed it.
  const bool may_be_seen = answer.kind == kCrashed || (answer.kind == kClosed && !slot->probe);
  may_be_seen ? ledger_.Interrupt(slot->entry, now) : ledger_.Unsend(slot->entry, now);
}

// Where entries cannot move without changing the order or the role, one bad entry must not look
// like a bad subscription.
void Dispatcher::UpdateHealth(Subscription& subscription, const Slot& slot, const Answer& answer,
                              TimePoint now) {
  const bool same_fault = answer.from_app() &&
                          std::exchange(subscription.last_failed, slot.entry) == slot.entry &&
                          (ledger_.ordered() || policy_.failover());
  subscription.health.OnAnswer(answer.kind, same_fault, now);
  if (answer.from_app() && std::exchange(subscription.pause_reported, false)) {
    commands_.emplace_back(command::Report{EventKind::kResumed, "the application answers again"});
  } else if (subscription.health.state() == Health::State::kUnreachable &&
             !std::exchange(subscription.pause_reported, true)) {
    commands_.emplace_back(command::Report{
        EventKind::kPaused,
        "daprd cannot reach the application, so messages wait and are not charged: " +
            answer.cause});
  }
}

// Other copies of the entry exist only if one of them has been detached.
void Dispatcher::Succeed(const Slot& slot) {
  if (slot.finished) return;
  for (auto& [id, subscription] : subscriptions_) {
    Window& window = subscription.window;
    if (slot.state == Slot::State::kAwaited && window.all_awaited()) continue;
    for (Slot& copy : window.slots()) {
      if (copy.entry != slot.entry) continue;
      if (copy.state == Slot::State::kAwaited) window.SetState(copy, Slot::State::kDetached);
      copy.finished = true;
    }
  }
  ledger_.Succeed(slot.entry);
}

TimePoint Dispatcher::Advance(const Moment& moment) {
  TimePoint wake = kNever;
  for (auto& [id, subscription] : subscriptions_) {
    TimeOut(subscription, moment);
    if (subscription.health.state() == Health::State::kStuck && IsRelieved(subscription, moment)) {
      wake = std::min(wake, RecallQueued(subscription, moment.now));
    } else if (moment.may_send) {
      AwaitCopiesAgain(subscription, moment);
    }
  }
  SkipWhatNobodyMayHave();
  SendCharged(moment);

  auto turn = subscriptions_.upper_bound(served_last_);
  for (std::size_t declined = 0; declined < subscriptions_.size(); ++turn) {
    if (turn == subscriptions_.end()) turn = subscriptions_.begin();
    declined = SendOne(turn->first, turn->second, moment, wake) ? 0 : declined + 1;
  }
  for (const auto& [id, subscription] : subscriptions_) {
    wake = std::min(wake, subscription.window.Deadline());
    for (const TimePoint when :
         {subscription.window.terms().first_send, subscription.health.probe_at()}) {
      if (when > moment.now) wake = std::min(wake, when);
    }
  }
  return wake;
}

// If nobody else could try the entry, it stays with its delivery: a second copy would hang too,
// and daprd would mix up the answers to the two.
void Dispatcher::TimeOut(Subscription& subscription, const Moment& moment) {
  Window& window = subscription.window;
  while (Slot* slot = window.TimeOut(moment.now)) {
    const bool stuck = window.blocked() || subscription.health.state() == Health::State::kStuck;
    if (slot->timeouts == 1 && stuck)
      subscription.health.OnStuck(daprd_.parallel || window.size() == 1, moment.now);
    bool given_up = policy_.OutOfAttempts(slot->timeouts);
    if (slot->state == Slot::State::kAwaited) {
      commands_.emplace_back(
          command::Report{EventKind::kStuck, "no answer within processingTimeout", slot->entry});
      ledger_.TimeOut(slot->entry, "no answer in " + FormatDuration(window.terms().timeout),
                      IsRelieved(subscription, moment), moment.now);
      slot->charged = true;
      const Ledger::Held* held = ledger_.Find(slot->entry);
      if (held != nullptr && held->state == Ledger::State::kSent) continue;
      given_up = held == nullptr || !held->dead_letter_stream.empty();
    }
    window.SetState(*slot, given_up ? Slot::State::kAbandoned : Slot::State::kDetached);
  }
}

// Takes back what a stuck subscription holds up, free of charge. A probe gets its time first.
TimePoint Dispatcher::RecallQueued(Subscription& subscription, TimePoint now) {
  TimePoint wake = kNever;
  for (Slot& slot : subscription.window.slots()) {
    if (slot.state != Slot::State::kAwaited) continue;
    const TimePoint due = slot.sent_at + subscription.window.terms().timeout;
    if (slot.probe && due > now) {
      wake = std::min(wake, due);
    } else {
      subscription.window.SetState(slot, Slot::State::kDetached);
      ledger_.Unsend(slot.entry, now);
    }
  }
  return wake;
}

// An entry that comes back while daprd still has a copy of it waits for that copy's answer, unless
// a sibling can try it.
void Dispatcher::AwaitCopiesAgain(Subscription& subscription, const Moment& moment) {
  if (subscription.window.all_awaited()) return;
  for (Slot& slot : subscription.window.slots()) {
    const Ledger::Held* held = ledger_.Find(slot.entry);
    if (held == nullptr || held->state != Ledger::State::kUnsent ||
        HasSiblingFor(subscription, held) ||
        ledger_.DropAtItsTurn(slot.entry, 0ms, moment.now, moment.redis_millis)) {
      continue;
    }
    if (slot.state == Slot::State::kAbandoned) slot.clock_start = moment.now;
    slot.finished = false;
    subscription.window.SetState(slot, Slot::State::kAwaited);
    ledger_.OnSent(slot.entry, moment.now);
  }
}

// Entries that only an older subscription may have would fill the ledger and starve its siblings.
// So they do not wait for one that is stuck.
void Dispatcher::SkipWhatNobodyMayHave() {
  if (policy_.durable() || subscriptions_.empty()) return;
  EntryId latest_start = group_start_;
  for (const auto& [id, to] : subscriptions_)
    latest_start = std::max({latest_start, to.start, to.old_stream_start});
  const auto is_written_off = [&](const Subscription& to) {
    return to.health.state() == Health::State::kStuck && HasSiblingFor(to);
  };
  const std::set<EntryId>& unsent = ledger_.unsent();
  for (auto next = unsent.begin(); next != unsent.end() && *next <= latest_start;) {
    const Ledger::Held& held = *ledger_.Find(*next++);
    const bool wanted = std::ranges::any_of(subscriptions_, [&](const auto& pair) {
      return !IsTooOldFor(pair.second, held) && !is_written_off(pair.second);
    });
    if (!wanted || policy_.IsTooOldFor(*held.entry, group_start_)) ledger_.Skip(held.entry->id);
  }
}

void Dispatcher::SendCharged(const Moment& moment) {
  const auto alone = ledger_.going_alone();
  const Ledger::Held* held = alone ? ledger_.Find(*alone) : nullptr;
  if (held == nullptr || held->state != Ledger::State::kCharged) return;
  for (auto& [id, to] : subscriptions_) {
    const bool in_turn = !to.window.ordered() || OldestFor(to) == held;
    if (in_turn && AllowanceOf(to, moment) != Health::Allowance::kNone && MayHave(to, *held))
      return Send(id, to, *held, moment);
  }
  ledger_.Unsend(held->entry->id, moment.now);
}

bool Dispatcher::SendOne(SubscriberId id, Subscription& to, const Moment& moment, TimePoint& wake) {
  if (ledger_.unsent().empty() || ledger_.going_alone()) return false;
  const Health::Allowance allowance = AllowanceOf(to, moment);
  if (allowance == Health::Allowance::kNone) return false;
  const bool probe = allowance == Health::Allowance::kProbe;
  while (ledger_.jumper().idle()) {
    const Ledger::Held* held = NextFor(id, to, probe, moment, wake);
    if (held == nullptr) break;
    const EntryId entry = held->entry->id;
    Millis unreachable = to.health.UnreachableFor(moment.now);
    if (unreachable > 0ms &&
        ((moment.ready_peers && !policy_.failover()) || HasSiblingFor(to, held)))
      unreachable = 0ms;
    if (ledger_.DropAtItsTurn(entry, unreachable, moment.now, moment.redis_millis)) continue;
    if (!Policy::MustGoAlone(*held->entry)) {
      Send(id, to, *held, moment);
      return true;
    }
    if (moment.now < heard_at_ + kQuietBeforeAlone) {
      wake = std::min(wake, heard_at_ + kQuietBeforeAlone);
    } else if (!IsAnyHandlerBusy()) {
      ledger_.Charge(entry, moment.now);
    }
    break;
  }
  return false;
}

void Dispatcher::Send(SubscriberId id, Subscription& to, const Ledger::Held& held,
                      const Moment& moment) {
  const bool probe = AllowanceOf(to, moment) == Health::Allowance::kProbe;
  if (ledger_.read_ahead() == ledger_.entries().size()) heard_at_ = moment.now;
  const DeliveryId delivery = to.window.Add(held.entry->id, probe, moment.now);
  command::Send send{id, delivery, held.entry};
  if (policy_.annotates()) {
    send.annotations = {held.entry->failures + 1,
                        ledger_.gaps().OnSent(id, delivery, held.entry->id)};
  }
  commands_.emplace_back(std::move(send));
  ledger_.OnSent(held.entry->id, moment.now);
  to.health.OnSent(moment.now);
  served_last_ = id;
}

// An ordered subscription waits for the oldest unfinished entry, wherever that is. A probe is the
// entry that has had the least trouble, so that a bad one cannot keep the others out.
const Ledger::Held* Dispatcher::NextFor(SubscriberId id, const Subscription& to, bool probe,
                                        const Moment& moment, TimePoint& wake) const {
  const auto is_due = [&](const Ledger::Held& held) {
    if (held.not_before > moment.now) wake = std::min(wake, held.not_before);
    return held.not_before <= moment.now && !LeavesToNewer(id, to, held, moment, wake);
  };
  if (to.window.ordered()) {
    const Ledger::Held* oldest = OldestFor(to);
    const bool unsent = oldest != nullptr && oldest->state == Ledger::State::kUnsent;
    return unsent && MayHave(to, *oldest) && is_due(*oldest) ? oldest : nullptr;
  }
  const auto trouble = [](const Ledger::Held& held) {
    return held.entry->failures + held.entry->interruptions + held.refusals;
  };
  const bool spare_retries = probe && to.health.state() == Health::State::kFailing;
  const Ledger::Held* best = nullptr;
  for (const EntryId unsent : ledger_.unsent()) {
    const Ledger::Held& held = *ledger_.Find(unsent);
    if (!MayHave(to, held) || !is_due(held) || (spare_retries && held.entry->failures > 0))
      continue;
    if (!probe || trouble(held) == 0) return &held;
    if (best == nullptr || trouble(held) < trouble(*best)) best = &held;
  }
  return best;
}

// A closing daprd sits on what it is sent, which under `live` is then late. So a newcomer gets all
// that was published since it opened. Later, it still goes before a sibling that owes more answers.
bool Dispatcher::LeavesToNewer(SubscriberId id, const Subscription& older, const Ledger::Held& held,
                               const Moment& moment, TimePoint& wake) const {
  if (policy_.durable()) return false;
  for (auto next = subscriptions_.upper_bound(id); next != subscriptions_.end(); ++next) {
    const Subscription& newer = next->second;
    const bool owed = held.entry->id > newer.window.terms().start && MayHave(newer, held);
    if (!owed || !newer.health.accepts_work()) continue;
    if (moment.now < newer.newcomer_until) {
      wake = std::min(wake, newer.newcomer_until);
      return true;
    }
    const bool in_turn = !newer.window.ordered() || OldestFor(newer) == &held;
    if (in_turn && newer.window.size() < older.window.size() &&
        AllowanceOf(newer, moment) == Health::Allowance::kAll) {
      return true;
    }
  }
  return false;
}

const Ledger::Held* Dispatcher::OldestFor(const Subscription& to) const {
  for (const auto& [id, held] : ledger_.entries()) {
    if (!IsTooOldFor(to, held)) return &held;
  }
  return nullptr;
}

Health::Allowance Dispatcher::AllowanceOf(const Subscription& to, const Moment& moment) const {
  const bool started = moment.now >= to.window.terms().first_send &&
                       (policy_.durable() || to.unconfirmed_since == kNever);
  if (!moment.may_send || !started || to.window.free() == 0) return Health::Allowance::kNone;
  if (to.health.state() == Health::State::kReady) return Health::Allowance::kAll;
  // A sibling is no relief from an entry that is older than the sibling.
  const bool for_it_alone = to.health.state() == Health::State::kFailing &&
                            !ledger_.unsent().empty() &&
                            !HasSiblingFor(to, ledger_.Find(*ledger_.unsent().begin()));
  return to.health.AllowanceAt(moment.now,
                               for_it_alone ? moment.ready_peers : IsRelieved(to, moment));
}

bool Dispatcher::IsTooOldFor(const Subscription& to, const Ledger::Held& held) const {
  const bool of_old_stream = held.only_copy && to.unconfirmed_since == kNever;
  return policy_.IsTooOldFor(*held.entry, to.start) ||
         (of_old_stream && policy_.IsTooOldFor(*held.entry, to.old_stream_start));
}

bool Dispatcher::MayHave(const Subscription& to, const Ledger::Held& held) const {
  return !IsTooOldFor(to, held) && !to.window.HasCopyOf(held.entry->id);
}

// Whether a sibling accepts work; with `held`, that entry in particular.
bool Dispatcher::HasSiblingFor(const Subscription& subscription, const Ledger::Held* held) const {
  return std::ranges::any_of(subscriptions_, [&](const auto& pair) {
    const Subscription& sibling = pair.second;
    return &sibling != &subscription && sibling.health.accepts_work() &&
           (held == nullptr || MayHave(sibling, *held));
  });
}

bool Dispatcher::IsRelieved(const Subscription& subscription, const Moment& moment) const {
  return moment.ready_peers || HasSiblingFor(subscription);
}

// A delivery that has timed out may never end, so nothing waits for it.
bool Dispatcher::IsAnyHandlerBusy() const {
  return std::ranges::any_of(subscriptions_, [](const auto& pair) {
    return std::ranges::any_of(pair.second.window.slots(), [](const Slot& slot) {
      return slot.state == Slot::State::kAwaited && slot.timeouts == 0;
    });
  });
}

TimePoint Dispatcher::GiveAnotherChance(Millis wait, TimePoint now) {
  TimePoint wake = kNever;
  for (auto& [id, subscription] : subscriptions_) {
    Health& health = subscription.health;
    if (health.accepts_work() || health.state() == Health::State::kStuck) continue;
    if (now >= health.since() + wait) {
      health.GiveAnotherChance(now);
    } else {
      wake = std::min(wake, health.since() + wait);
    }
  }
  return wake;
}

Dispatcher::Load Dispatcher::load(TimePoint now) const {
  Load load{.subscribers = subscriptions_.size(), .accepts_work = subscriptions_.empty()};
  for (const auto& [id, subscription] : subscriptions_) {
    const Health& health = subscription.health;
    const std::size_t free = subscription.window.free();
    load.stuck += health.state() == Health::State::kStuck ? 1U : 0U;
    load.unreachable += health.state() == Health::State::kUnreachable ? 1U : 0U;
    load.in_flight += subscription.window.size();
    load.free += free;
    load.accepts_work = load.accepts_work || health.accepts_work();
    load.wants_probe = load.wants_probe || (free > 0 && now >= health.probe_at());
  }
  const bool alone_is_next = !ledger_.unsent().empty() &&
                             Policy::MustGoAlone(*ledger_.Find(*ledger_.unsent().begin())->entry);
  if (alone_is_next || ledger_.going_alone()) {
    load.free = 0;
    load.wants_probe = false;
  }
  return load;
}

Policy::Pace Dispatcher::pace(TimePoint now) const {
  const bool owed = ledger_.read_ahead() < ledger_.entries().size();
  Policy::Pace pace{0, latency_, owed ? now - heard_at_ : 0ms, ledger_.dropped_in_a_row()};
  for (const auto& [id, subscription] : subscriptions_)
    pace.concurrency += subscription.window.terms().concurrency;
  return pace;
}

std::vector<EntryId> Dispatcher::JustTimedOut() const {
  std::vector<EntryId> ids;
  for (const auto& [id, subscription] : subscriptions_) {
    if (subscription.window.all_awaited() || HasSiblingFor(subscription)) continue;
    for (const Slot& slot : subscription.window.slots()) {
      if (slot.state == Slot::State::kDetached && slot.timeouts == 1) ids.push_back(slot.entry);
    }
  }
  return ids;
}

}  // namespace redisstream
