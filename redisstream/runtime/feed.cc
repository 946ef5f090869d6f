#include "redisstream/runtime/feed.h"

#include "redisstream/group/policy.h"

namespace redisstream {
namespace {

constexpr std::size_t kReadAheadBytes = std::size_t{8} << 20;
constexpr std::size_t kMostUnconfirmedAcks = 10'000;

}  // namespace

Feed::Feed(Backend& backend, const std::string& topic, Settings settings, const std::string& member,
           Handlers handlers)
    : backend_(backend),
      settings_(std::move(settings)),
      handlers_(std::move(handlers)),
      store_(backend, topic, settings_, member),
      ledger_(settings_, topic),
      membership_(
          backend, store_, settings_,
          {[this](const Joined& joined) { OnJoined(joined); }, [this] { return TermsForSync(); },
           [this](const Standing& standing) { OnSynced(standing); }}),
      // A read must end within the lease, or it could take entries for a member that counts as
      // dead.
      reader_(backend, store_, std::min(settings_.read_timeout, settings_.lease / 3),
              {[this](std::vector<Entry> entries, bool are_new) {
                 OnEntries(std::move(entries), are_new);
               },
               [this] { return Held(); }, [this](bool failed) { membership_.Refresh(failed); },
               [this] { Pump(); }}),
      acker_(backend.loop, store_, [this] { Pump(); }),
      settler_(backend, store_, acker_,
               {[this](EntryId id, Ledger::Outcome outcome) {
                  ledger_.Settled(id, outcome, Clock::now());
                  Pump();
                },
                [this](Millis wait) { reader_.ExpectRetryIn(wait); }, handlers_.buried,
                [this] { return Clock::now() < membership_.lease_end(); }}),
      timer_(backend.loop, [this] { Pump(); }),
      close_deadline_(backend.loop, [this] { OnCloseDeadline(); }) {}

// The first subscriber's floor positions the group if anything does. A joining member skips
// nothing.
void Feed::Add(SubscriberId id, Subscriber& subscriber, Window::Terms terms, TimePoint opened) {
  if (!membership_.started()) membership_.Join(std::exchange(terms.floor, {}), opened);
  subscribers_[id] = &subscriber;
  ledger_.Open(id, terms);
  Pump();
}

void Feed::Remove(SubscriberId id) {
  subscribers_.erase(id);
  ledger_.Close(id);
  Pump();
}

void Feed::OnAnswer(SubscriberId from, DeliveryId delivery, const Answer& answer) {
  ledger_.OnAnswer(from, delivery, answer, Clock::now());
  Pump();
}

void Feed::SetPaused(bool paused) {
  paused_ = paused;
  Pump();
}

std::string Feed::fault() const {
  for (const std::string* cause : {&membership_.fault(), &reader_.fault(), &acker_.fault()}) {
    if (!cause->empty()) return *cause;
  }
  return settler_.fault();
}

// What we skipped stays skipped, even if Redis comes back with older data.
void Feed::OnJoined(const Joined& joined) {
  position_ = joined.cursor;
  if (joined.alone) ledger_.SetFloor(joined.cursor);
}

GroupStore::SyncTerms Feed::TermsForSync() {
  read_since_sync_ = false;
  may_be_pending_ = ledger_.size() + acker_.unconfirmed().size();
  return {.position = position_, .fit = fit_, .yield = yielding_};
}

void Feed::OnSynced(const Standing& standing) {
  ledger_.SetDurable(standing.durable);
  reader_.SetWaiting(standing.waiting);
  if (!read_since_sync_) position_ = standing.cursor;
  // If the group had vanished, what we hold may be the only copy left.
  const bool disowned = standing.lapsed && !standing.restored;
  if (standing.restored) {
    ledger_.SetFloor({});
    settler_.Doubt({});
  }
  if (disowned) {
    GiveBackUnsent();
    settler_.Doubt(ledger_.Ids());
  }
  if (disowned || static_cast<std::size_t>(standing.held) > may_be_pending_) reader_.Recover();
  if (!std::exchange(opened_, true)) {
    report()({EventKind::kOpened, (standing.durable ? "durable, as " : "live, as ") + member()});
    handlers_.opened();
  }
  if (settings_.subscribe_type == SubscribeType::kFailover) SetRole(!standing.standby);
  Pump();
}

void Feed::SetRole(bool active) {
  if (std::exchange(active_, active) == active) return;
  report()({EventKind::kRole, active ? "active" : "standing by"});
  handlers_.role(active);
}

void Feed::OnEntries(std::vector<Entry> entries, bool are_new) {
  if (are_new && !entries.empty()) {
    position_ = entries.back().id;
    read_since_sync_ = true;
  }
  may_be_pending_ += entries.size();
  if (gave_back_ && !entries.empty()) {
    entries.clear();
    reader_.Recover();
  }
  const TimePoint now = Clock::now();
  for (Entry& entry : entries) {
    if (entry.bad_metadata) {
      report()({EventKind::kWarning,
                "the entry's metadata is no JSON object of strings, and is left out", entry.id});
    }
    ledger_.Admit(std::move(entry), now);
  }
  Pump();
}

std::vector<EntryId> Feed::Held() const {
  std::vector<EntryId> ids = ledger_.Ids();
  ids.insert(ids.end(), acker_.unconfirmed().begin(), acker_.unconfirmed().end());
  return ids;
}

// Until the recovery has run, whatever else arrives goes back too, so that it overtakes nothing.
void Feed::GiveBackUnsent() {
  if (!ledger_.DropUnsent()) return;
  gave_back_ = true;
  reader_.Recover();
}

void Feed::Pump() {
  if (phase_ == Phase::kLeaving || phase_ == Phase::kClosed) return;
  const TimePoint now = Clock::now();
  const Standing& standing = membership_.standing();
  const bool willing = phase_ == Phase::kOpen && !paused_;
  const bool may_send = willing && !standing.standby && now < membership_.lease_end();
  timer_.NoLaterThan(
      ledger_.Advance({now, backend_.clock.At(now), may_send, standing.fit_peers > 0}));

  const Ledger::Load load = ledger_.load();
  const bool fit = willing && (load.stuck == 0 || load.stuck < load.subscribers);
  const bool was_fit = std::exchange(fit_, fit);
  for (Action& action : ledger_.TakeActions()) Perform(action);

  const Reader::Demand demand = DemandFor(load);
  if (reader_.recovered()) gave_back_ = false;
  if (demand.mode != Reader::Mode::kConsume) GiveBackUnsent();
  reader_.Advance(demand);
  if (!willing) acker_.Flush();
  if (phase_ == Phase::kDraining) {
    if (!reader_.busy() && settler_.idle() && acker_.unconfirmed().empty()) StartLeaving();
    return;
  }

  // The active role passes on only when all that we held is back in the group.
  const bool yielding = active_ == true && demand.mode == Reader::Mode::kIdle &&
                        reader_.recovered() && ledger_.size() == 0 && acker_.unconfirmed().empty();
  const bool newly_yielding = !std::exchange(yielding_, yielding) && yielding;
  if (fit != was_fit || newly_yielding) membership_.Refresh(false);
}

Reader::Demand Feed::DemandFor(const Ledger::Load& load) const {
  const Standing& standing = membership_.standing();
  Reader::Mode mode = standing.standby ? Reader::Mode::kStandBy : Reader::Mode::kConsume;
  if (phase_ != Phase::kOpen || paused_ || (!fit_ && standing.fit_peers > 0))
    mode = Reader::Mode::kIdle;

  // Members that share a group read little ahead, so that none hoards what another could handle.
  auto depth = static_cast<std::size_t>(settings_.queue_depth);
  if (standing.peers > 0 && !active_) depth = std::min(depth, 2 * load.concurrency);
  const bool backed_up = acker_.unconfirmed().size() > kMostUnconfirmedAcks;
  return {.mode = mode,
          .settled = membership_.settled(),
          .lease_end = membership_.lease_end(),
          .room = backed_up ? 0 : depth - std::min(depth, ledger_.read_ahead()),
          .depth = depth,
          .free_bytes = kReadAheadBytes - std::min(kReadAheadBytes, ledger_.read_ahead_bytes()),
          .ordered = load.ordered,
          .durable = ledger_.durable()};
}

void Feed::Perform(Action& action) {
  if (auto* send = std::get_if<Send>(&action)) {
    const EntryId id = send->entry->id;
    const auto now = static_cast<std::uint64_t>(backend_.clock.Now());
    report()(
        {.kind = EventKind::kDelivered, .id = id, .age = Millis(now - std::min(now, id.millis))});
    subscribers_.at(send->to)->Deliver(send->delivery, std::move(send->entry));
  } else if (const auto* ack = std::get_if<Ack>(&action)) {
    report()({ack->how, ack->cause, ack->id});
    acker_.Add(ack->id);
  } else if (const auto* defer = std::get_if<Defer>(&action)) {
    settler_.Run(*defer, !fit_);
  } else if (auto* bury = std::get_if<Bury>(&action)) {
    settler_.Run(std::move(*bury),
                 DeadLetterStream(settings_, report().scope().topic, ledger_.durable()));
  } else {
    report()({EventKind::kStuck, "no answer within processingTimeout", std::get<Stuck>(action).id});
  }
}

}  // namespace redisstream
