#include "redisstream/runtime/feed.h"

#include "redisstream/model/text.h"

namespace redisstream {

Feed::Shared::Shared(Backend& backend, const Settings& settings, MemoryBudget& budget)
    : memory(budget, MemoryBudget::Use::kReading),
      alarm(backend.loop, backend.report, memory),
      readers(backend, static_cast<std::size_t>(settings.max_readers), BlockTime(settings)),
      watcher(backend, 2 * BlockTime(settings)) {
  const auto give_way = lifetime.Bind([this] {
    readers.OnCrowded();
    watcher.OnCrowded();
  });
  backend.router.OnCrowded([&loop = backend.loop, give_way] { loop.Post(give_way); });
}

Feed::Feed(Backend& backend, const std::string& topic, std::shared_ptr<const Settings> settings,
           const std::string& member, Shared& shared, Handlers handlers)
    : backend_(backend),
      shared_(shared),
      settings_(std::move(settings)),
      handlers_(std::move(handlers)),
      member_(*settings_, topic, shared.daprd),
      store_(backend, topic, *settings_, member, member_.policy().LongestRetryWait()),
      timer_(backend.loop, [this] { Advance(); }),
      watch_{topic, store_.keys().Wake(settings_->group)} {
  memory_.emplace(shared.memory, [this] { Advance(); });
  store_.OnGapsListed(
      lifetime_.Bind([this](const std::vector<Gap>& gaps) { member_.OnGapsListed(gaps); }));
}

Feed::~Feed() {
  if (watch_.source != nullptr) shared_.watcher.Forget(watch_);
}

void Feed::Add(SubscriberId id, Subscriber& subscriber, const Window::Terms& terms,
               TimePoint opened) {
  subscribers_[id] = &subscriber;
  member_.Open(id, terms, opened, backend_.clock.At(opened), Clock::now());
  Advance();
}

void Feed::Remove(SubscriberId id) {
  subscribers_.erase(id);
  member_.Close(id, Clock::now());
  Advance();
}

void Feed::OnAnswer(SubscriberId from, DeliveryId delivery, const Answer& answer) {
  member_.OnAnswer(from, delivery, answer, Clock::now());
  Advance();
}

void Feed::SetPaused(bool paused) {
  member_.SetPaused(paused);
  Advance();
}

void Feed::Close(SubscriberId last) {
  member_.Leave(Clock::now());
  Remove(last);
}

std::optional<bool> Feed::active() const {
  const Role& role = member_.role();
  if (role.state() <= Role::State::kUndecided) return {};
  return role.active();
}

// Another member may write the dead letter that we could not, so that fault lapses by itself.
std::string Feed::fault() const {
  for (const FaultState* fault : {&lease_fault_, &read_fault_, &intake_fault_, &ack_fault_}) {
    if (!fault->cause().empty()) return fault->cause();
  }
  return Clock::now() < burial_failed_at_ + 3 * kDeadLetterRetry ? burial_fault_.cause() : "";
}

// No reply comes, and no handler calls us, from inside a command.
void Feed::Advance() {
  if (!memory_) return;
  const TimePoint now = Clock::now();
  memory_->Hold(member_.memory());
  timer_.NoLaterThan(member_.Advance(now, backend_.clock.At(now), memory_->Room()));
  memory_->Hold(member_.memory());
  memory_->WaitIfSpent();
  shared_.alarm.Check();
  for (const Command& command : member_.commands())
    std::visit([this](const auto& one) { Perform(one); }, command);
  member_.commands().clear();
}

template <typename Handle>
auto Feed::Then(Handle handle) {
  return lifetime_.Bind([this, handle = std::move(handle)](auto result) {
    handle(std::move(result), Clock::now());
    Advance();
  });
}

// An outdated request is routine: the next sync says what has changed.
template <typename T>
void Feed::Track(FaultState& fault, std::string_view doing, const Result<T>& result) {
  if (result.ok()) return fault.Clear(report());
  if (result.error().kind == ErrorKind::kOutdated) return;
  fault.Fail(report(), "cannot " + std::string(doing) + ": " + result.error().message);
}

void Feed::Perform(const command::Join& join) {
  store_.Run(join, Then([this](const Result<Joined>& joined, TimePoint now) {
               Track(lease_fault_, "join the group, so nothing is delivered", joined);
               member_.OnJoined(joined, now);
             }));
}

void Feed::Perform(const command::Sync& sync) {
  store_.Run(sync, Then([this, sync](const Result<Standing>& standing, TimePoint now) {
               Track(lease_fault_, "renew the lease", standing);
               member_.OnSynced(sync, standing, now);
             }));
}

void Feed::Perform(const command::Leave& leave) {
  store_.Run(leave,
             Then([this](const Result<Left>& left, TimePoint now) { member_.OnLeft(left, now); }));
}

void Feed::Perform(const command::Read& read) {
  const bool blocks = read.block != kOff;
  if (blocks && memory_->MayBlock()) {
    const auto recall = lifetime_.Bind([this] {
      member_.OnReaderRecalled();
      Advance();
    });
    reader_ = shared_.readers.Borrow(watch_.stream, recall);
    if (reader_) memory_->Block(recall);
  }
  if (blocks && !reader_) {
    return backend_.loop.Post(lifetime_.Bind([this] {
      member_.OnNoReader();
      Advance();
    }));
  }
  read_cancellation_ = blocks ? Cancellation() : Cancellation::Possible();
  store_.Run(read, blocks ? *reader_ : backend_.router.reads(), read_cancellation_,
             Then([this](Result<Batch> batch, TimePoint now) {
               reader_.reset();
               memory_->Unblock();
               if (member_.intake().state() != Intake::State::kCancelling)
                 Track(read_fault_, "read", batch);
               member_.OnRead(std::move(batch), now);
             }));
}

void Feed::Perform(const command::CancelRead& /*cancel*/) {
  if (reader_) reader_->Interrupt();
  read_cancellation_.Request();
}

// A standby never reads, so for it the start of a watch is the only sign of recovery.
void Feed::Perform(const command::Watch& watch) {
  read_fault_.Clear(report());
  shared_.watcher.Start(watch_, watch, Then([this](const Result<News>& news, TimePoint now) {
                          Track(read_fault_, "watch the topic", news);
                          member_.OnWatched(news, now);
                        }));
}

void Feed::Perform(const command::Unwatch& /*unwatch*/) { watch_.done = {}; }

void Feed::Perform(const command::Take& take) {
  store_.Run(take, Then([this](Result<Taken> taken, TimePoint now) {
               Track(intake_fault_, "take waiting entries", taken);
               member_.OnTaken(std::move(taken), now);
             }));
}

void Feed::Perform(const command::Jump& jump) {
  store_.Run(jump, Then([this](const Result<EntryId>& tail, TimePoint) {
               Track(intake_fault_, "jump to the tail", tail);
               member_.OnJumped(tail);
             }));
}

void Feed::Perform(const command::Release& release) {
  store_.Run(release, Then([this](const Result<Released>& released, TimePoint now) {
               Track(intake_fault_, "recover pending entries", released);
               member_.OnReleased(released, now);
             }));
}

void Feed::Perform(const command::Restore& restore) {
  store_.Run(restore, Then([this](const Status& status, TimePoint now) {
               Track(intake_fault_, "restore pending entries", status);
               member_.OnRestored(status, now);
             }));
}

void Feed::Perform(const command::Record& record) {
  store_.Run(record, Then([this, record](const Result<Recorded>& result, TimePoint now) {
               Track(record_fault_, "record a failed attempt", result);
               member_.OnRecorded(record, result, now);
             }));
}

void Feed::Perform(const command::NoteInterruptions& note) { store_.Run(note); }

void Feed::Perform(const command::Bury& bury) {
  store_.Run(bury, Then([this, bury](const Status& status, TimePoint now) {
               Track(burial_fault_, "write a dead letter to " + Quoted(bury.stream), status);
               status.ok() ? handlers_.buried(bury.stream) : void(burial_failed_at_ = now);
               member_.OnBuried(bury, status, now);
             }));
}

void Feed::Perform(const command::Ack& ack) {
  store_.Run(ack, Then([this](const Result<Acked>& acked, TimePoint now) {
               Track(ack_fault_, "ack", acked);
               member_.OnAcked(acked, now);
             }));
}

void Feed::Perform(const command::Send& send) {
  const EntryId id = send.entry->id;
  report()({.kind = EventKind::kDelivered, .id = id, .age = id.AgeAt(backend_.clock.Now())});
  subscribers_.at(send.to)->Deliver(send);
}

void Feed::Perform(const command::Report& event) const {
  report()({event.kind, event.detail, event.id});
}

void Feed::Perform(command::Announce announcement) {
  if (announcement == command::Announce::kOpened) {
    report()({EventKind::kOpened, (durable() ? "durable, as " : "live, as ") + member()});
    handlers_.opened();
  } else if (announcement == command::Announce::kClosed) {
    report()({EventKind::kClosed});
    shared_.watcher.Forget(watch_);
    reader_.reset();
    memory_.reset();
    lifetime_.Renew();
    backend_.loop.Post(lifetime_.Bind([this] { handlers_.closed(); }));
  } else {
    const bool active = announcement == command::Announce::kActive;
    report()({EventKind::kRole, active ? "active" : "standing by"});
    handlers_.role(active);
  }
}

}  // namespace redisstream
