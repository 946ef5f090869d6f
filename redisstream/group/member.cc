#include "redisstream/group/member.h"

namespace redisstream {
namespace {

constexpr std::size_t kReadAheadBytes = std::size_t{8} << 20;
constexpr std::size_t kMostUnconfirmedAcks = 10'000;

// In memory, an entry takes this much beside its own bytes. While a reply is parsed, it is there
// several times.
constexpr std::size_t kBytesPerEntry = 512;
constexpr std::size_t kCopiesInAReply = 2;

// For draining, and again for leaving.
constexpr Millis kLeavingStepLimit = 1500ms;

}  // namespace

Member::Member(const Settings& settings, const std::string& topic, DaprdTraits& daprd)
    : settings_(settings),
      policy_(settings, topic),
      dispatcher_(policy_, ledger_, daprd, commands_),
      intake_(policy_, ledger_, commands_, BlockTime(settings)),
      lease_(settings, commands_),
      role_(policy_.failover()) {}

// The first subscription's start is the group's business: joining applies it, or does not.
void Member::Open(SubscriberId id, Window::Terms terms, TimePoint opened,
                  std::int64_t opened_millis, TimePoint now) {
  if (lease_.state() == Lease::State::kNew) {
    lease_.Open(std::exchange(terms.start, {}), opened, opened_millis, now);
  } else {
    lease_.SyncBy(now);
  }
  terms.keyed = keyed();
  dispatcher_.Open(id, terms, now);
}

// A pause comes before each orderly shutdown. And the last subscription of a live group takes its
// unanswered entries with it, so there is no use in blaming them.
void Member::Close(SubscriberId id, TimePoint now) {
  const bool last = lease_.standing().alone && dispatcher_.load(now).subscribers == 1;
  dispatcher_.Close(id, paused_ || (last && !policy_.durable()), now);
}

void Member::OnAnswer(SubscriberId from, DeliveryId delivery, Answer answer, TimePoint now) {
  const bool app_ended =
      answer.kind == Answer::Kind::kClosed || answer.kind == Answer::Kind::kCrashed;
  if (paused_ && app_ended) answer.kind = Answer::Kind::kUnseen;
  dispatcher_.OnAnswer(from, delivery, std::move(answer), now);
}

void Member::Leave(TimePoint now) {
  if (state_ > State::kOpen) return;
  state_ = State::kDraining;
  deadline_ = now + kLeavingStepLimit;
}

// What joining has skipped stays skipped, even if Redis comes back with older data.
void Member::OnJoined(const Result<Joined>& joined, TimePoint now) {
  lease_.OnJoined(joined, now);
  if (!joined.ok() || joined->wait) return;
  position_ = joined->cursor;
  policy_.SetDurable(joined->policy != DeliverPolicy::kLive);
  if (joined->alone) dispatcher_.SetGroupStart(joined->cursor);
}

void Member::OnSynced(const command::Sync& sync, const Result<Standing>& standing, TimePoint now) {
  if (lease_.ending()) return;
  const std::int64_t ready_before = lease_.standing().ready_peers;
  lease_.OnSynced(standing, now);
  if (!standing.ok() || standing->usurped) return;
  if (standing->ready_peers > ready_before) peer_joined_at_ = now;
  AdoptStanding(*standing, now);
  if (state_ > State::kOpen) return;

  if (std::exchange(state_, State::kOpen) == State::kOpening) {
    commands_.emplace_back(command::Announce::kOpened);
    if (standing->pending == 0 && standing->cursor && ledger_.entries().empty())
      intake_.SkipRecovery(*standing->cursor);
  }
  if (role_.OnSynced(standing->standby, sync.yield)) {
    commands_.emplace_back(role_.active() ? command::Announce::kActive
                                          : command::Announce::kStandingBy);
    intake_.Recover();
  }
}

void Member::AdoptStanding(const Standing& standing, TimePoint now) {
  policy_.SetDurable(standing.durable());
  intake_.SetWaiting(standing.waiting, now);
  dispatcher_.ConfirmStarts(lease_.asked_at(), standing.alone);
  const std::optional<EntryId> cursor =
      !has_read_ || standing.restored ? standing.cursor : std::nullopt;
  position_ = cursor.value_or(position_);
  intake_.OnSynced(cursor, standing.last_wake);
  if (standing.stream_lost) ledger_.OnStreamLost(standing.cursor.value_or(position_));
  if (standing.restored) {
    dispatcher_.OnGroupRestored(standing.now);
    intake_.Restore();
  } else if (standing.lapsed) {
    ledger_.ReturnUnsent();
    ledger_.Disown();
    intake_.Recover();
  } else if (static_cast<std::size_t>(standing.pending) > known_pending_) {
    intake_.Recover();
  }
}

void Member::OnLeft(const Result<Left>& left, TimePoint now) {
  lease_.OnLeft(left, now);
  if (lease_.state() != Lease::State::kLeft || left.ok()) return;
  commands_.emplace_back(
      command::Report{EventKind::kWarning, "the lease is left to lapse: " + left.error().message});
}

void Member::OnRead(Result<Batch> batch, TimePoint now) {
  if (batch.ok() && batch->woken) lease_.SyncBy(now);
  if (batch.ok() && !batch->entries.empty()) {
    position_ = batch->entries.back().id;
    has_read_ = true;
    known_pending_ += batch->entries.size();
    NoticeUnorderedKeys(batch->entries);
  }
  if (!intake_.OnRead(std::move(batch), now)) lease_.Doubt();
}

void Member::NoticeUnorderedKeys(const std::vector<Entry>& entries) {
  const bool in_order = ledger_.ordered() && (policy_.failover() || lease_.standing().peers == 0);
  if (noticed_keys_ || in_order) return;
  noticed_keys_ = std::ranges::any_of(entries, [](const Entry& entry) {
    return !Lookup(entry.message.metadata, "partitionKey").empty();
  });
  if (!noticed_keys_) return;
  commands_.emplace_back(
      command::Report{EventKind::kNotice,
                      "messages have a partitionKey, but this subscription runs them side by side; "
                      "for order within each key, set subscribeType to key_shared"});
}

void Member::OnWatched(const Result<News>& news, TimePoint now) {
  if (news.ok() && news->wake) {
    heard_wake_ = true;
    lease_.SyncBy(now);
  }
  if (!intake_.OnWatched(news, now)) lease_.Doubt();
}

void Member::OnTaken(Result<Taken> taken, TimePoint now) {
  if (taken.ok()) known_pending_ += taken->entries.size();
  if (taken.ok() && taken->cursor) {
    position_ = *taken->cursor;
    has_read_ = true;
  }
  if (!intake_.OnTaken(std::move(taken), now)) lease_.Doubt();
}

void Member::OnJumped(const Result<EntryId>& tail) {
  ledger_.jumper().OnReply(tail.ok() ? std::optional(*tail) : std::nullopt);
  if (!tail.ok()) return lease_.Doubt();
  position_ = std::max(position_, *tail);
  has_read_ = true;
}

void Member::OnReleased(const Result<Released>& released, TimePoint now) {
  if (!intake_.OnReleased(released, now)) lease_.Doubt();
}

void Member::OnRestored(const Status& status, TimePoint now) {
  if (!intake_.OnRestored(status, now)) lease_.Doubt();
}

void Member::OnRecorded(const command::Record& record, const Result<Recorded>& result,
                        TimePoint now) {
  if (!result.ok()) lease_.Doubt();
  if (!recorder_.OnReply(record, result.ok(), now)) return;
  if (!record.keep) intake_.ExpectRetryAt(now + record.wait);
  if (keyed() && *result == Recorded::kTrimmed) intake_.ExpectRetryAt(now);  // Its key is free.
  ledger_.OnRecorded(record, *result, now);
}

void Member::OnBuried(const command::Bury& bury, const Status& status, TimePoint now) {
  ledger_.OnBuried(bury, status.ok(), now);
}

void Member::OnAcked(const Result<Acked>& acked, TimePoint now) {
  acks_.OnReply(acked.ok(), now);
  if (!acked.ok() || !acked->waiting) return;
  intake_.SetWaiting(*acked->waiting, now);
  intake_.lines().OnAcked(*acked->waiting);
}

std::size_t Member::memory() const {
  return ledger_.bytes() + kBytesPerEntry * ledger_.entries().size() +
         kCopiesInAReply * intake_.awaited_bytes();
}

TimePoint Member::Advance(TimePoint now, std::int64_t redis_millis, std::size_t memory_room) {
  if (state_ == State::kClosed) return kNever;
  memory_room_ = memory_room;
  TimePoint wake = Consume(now, redis_millis);
  if (intake_.lines().NoteDepartures(ledger_) || !willing()) acks_.Hurry();
  const bool leased = lease_.held() && now < lease_.end();
  wake = std::min({wake, acks_.Advance(now), recorder_.Advance(now, leased, !accepts_work_)});
  if (state_ > State::kOpen) wake = std::min(wake, ContinueLeaving(now));
  return state_ == State::kClosed ? kNever : std::min(wake, Renew(now));
}

// A member parks once it has had nothing to do for a lease, and takes a short lease again as soon
// as that changes.
TimePoint Member::Renew(TimePoint now) {
  command::Sync sync{position_, accepts_work_, role_.state() == Role::State::kYielding};
  sync.heard_wake = heard_wake_;
  if (accepts_work_ && ledger_.entries().empty() && acks_.unconfirmed().empty())
    sync.quiet_after = intake_.QuietAfter(settings_.lease, now);
  const bool was_busy = lease_.busy();
  if (lease_.parked() && !was_busy && !sync.quiet_after && state_ == State::kOpen)
    lease_.SyncBy(now);

  const TimePoint wake = lease_.Advance(now, sync);
  if (lease_.busy() && !was_busy) {
    has_read_ = heard_wake_ = false;
    known_pending_ = ledger_.entries().size() + acks_.unconfirmed().size();
  }
  return wake;
}

// Sends what can be sent, hands back what cannot, and asks for more.
TimePoint Member::Consume(TimePoint now, std::int64_t redis_millis) {
  const bool ready_peers = lease_.standing().ready_peers > 0;
  const bool may_send = willing() && role_.consumes() && now < lease_.end();
  TimePoint wake = dispatcher_.Advance({now, redis_millis, may_send, ready_peers});
  if (ledger_.jumper().Start(may_send && lease_.held())) commands_.emplace_back(command::Jump{});
  if (role_.state() == Role::State::kStandby)
    wake = std::min(wake, dispatcher_.GiveAnotherChance(settings_.lease, now));

  const Dispatcher::Load load = dispatcher_.load(now);
  const bool accepts_work = willing() && load.accepts_work;
  if (std::exchange(accepts_work_, accepts_work) != accepts_work && state_ <= State::kOpen)
    lease_.SyncBy(now);

  const Intake::Mode mode = ModeFor(load);
  if (mode == Intake::Mode::kConsume) {
    wake = std::min(wake, ShareUnsent(now));
  } else if (mode != Intake::Mode::kStop && ledger_.ReturnUnsent()) {
    intake_.Recover();
  }
  wake = std::min(wake, intake_.Advance(DemandFor(mode, load, now), now));

  // The active role passes on only when all that we held is back in the group.
  if (mode == Intake::Mode::kIdle && ready_peers && intake_.idle() && ledger_.entries().empty() &&
      acks_.unconfirmed().empty() && role_.Yield()) {
    lease_.SyncBy(now);
  }
  return wake;
}

// A member that accepts no work still consumes if no other member does.
Intake::Mode Member::ModeFor(const Dispatcher::Load& load) const {
  using enum Intake::Mode;
  if (state_ > State::kOpen) return kStop;
  if (paused_) return kIdle;
  if (!role_.consumes()) return role_.state() == Role::State::kStandby ? kStandBy : kIdle;
  if (load.accepts_work || lease_.standing().ready_peers == 0) return kConsume;
  return load.wants_probe && !policy_.failover() ? kProbe : kIdle;
}

Intake::Demand Member::DemandFor(Intake::Mode mode, const Dispatcher::Load& load,
                                 TimePoint now) const {
  const Standing& standing = lease_.standing();
  const bool shares = standing.ready_peers > 0 && !policy_.failover();
  const bool keys_are_scarce = keyed() && shares && !intake_.lines().plentiful();
  const std::size_t read_ahead =
      keys_are_scarce ? 0 : policy_.ReadAhead(dispatcher_.pace(now), standing.peers > 0);
  const std::size_t wanted = read_ahead + load.free;
  const std::size_t room = std::min(wanted - std::min(wanted, ledger_.read_ahead()),
                                    static_cast<std::size_t>(settings_.queue_depth));
  const std::size_t free_bytes =
      std::min(kReadAheadBytes - std::min(kReadAheadBytes, ledger_.read_ahead_bytes()),
               memory_room_ == 0 ? 0 : memory_room_ / kCopiesInAReply + 1);
  return {.mode = mode,
          .lease_held = lease_.held(),
          .lease_end = lease_.end(),
          .room = acks_.unconfirmed().size() > kMostUnconfirmedAcks ? 0 : room,
          .least = (read_ahead + 1) / 2,
          .free_bytes = free_bytes,
          .shares = shares,
          .except = shares ? dispatcher_.JustTimedOut() : std::vector<EntryId>(),
          .keyed = keyed()};
}

// A member that is full is not reading, so nothing can wake it: it looks for newcomers itself.
// An ordered one shares only with a newcomer, as any other member would get entries out of order.
TimePoint Member::ShareUnsent(TimePoint now) {
  const TimePoint since = policy_.failover() ? kNever : ledger_.SharableSince(now);
  if (since == kNever) return kNever;
  if (now < since + kLongestUnsent) return since + kLongestUnsent;
  if (lease_.standing().ready_peers == 0 || (ledger_.ordered() && since > peer_joined_at_)) {
    if (!lease_.busy()) lease_.SyncBy(lease_.asked_at() + kLongestUnsent);
  } else if (lease_.held() && ledger_.ShareUnsent(now)) {
    intake_.Recover();
  }
  return kNever;
}

// Leaving is refused if the group has vanished with entries of ours in it. The lease then restores
// the group and the intake the entries, and we try again.
TimePoint Member::ContinueLeaving(TimePoint now) {
  const bool late = now >= deadline_;
  if (state_ == State::kLeaving && late && lease_.state() != Lease::State::kLeft) {
    commands_.emplace_back(command::Report{
        EventKind::kWarning, "the lease is left to lapse: Redis did not answer in time"});
    FinishLeaving();
    return kNever;
  }
  const bool restoring = state_ == State::kLeaving && !lease_.held();
  const bool drained = !restoring && !lease_.busy() && intake_.stopped() && recorder_.idle() &&
                       !ledger_.HasAny(Ledger::State::kBurying) && acks_.unconfirmed().empty();
  if (!lease_.ending() && (drained || late)) {
    if (std::exchange(state_, State::kLeaving) == State::kDraining)
      deadline_ = now + kLeavingStepLimit;
    lease_.Leave(policy_.durable() || !ledger_.entries().empty());
  }
  if (lease_.state() == Lease::State::kLeft) FinishLeaving();
  return deadline_;
}

void Member::FinishLeaving() {
  state_ = State::kClosed;
  if (role_.active()) commands_.emplace_back(command::Announce::kStandingBy);
  commands_.emplace_back(command::Announce::kClosed);
}

}  // namespace redisstream
