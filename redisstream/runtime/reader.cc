#include "redisstream/runtime/reader.h"

namespace redisstream {
namespace {

// Each durable read is audited, unless it follows one that found nothing within this time.
constexpr Millis kPromptRead = 50ms;

constexpr std::size_t kShortRead = 8;
constexpr std::size_t kGrowth = 4;

}  // namespace

Reader::Reader(Backend& backend, GroupStore& store, Millis block, Handlers handlers)
    : store_(store),
      block_(block),
      handlers_(std::move(handlers)),
      timer_(backend.loop, [this] { handlers_.changed(); }),
      lane_(backend.router.OpenLane()) {}

void Reader::SetWaiting(const Waiting& waiting) {
  due_at_ = waiting.due ? Clock::now() + *waiting.due : kNever;
  released_ = waiting.released;
}

void Reader::Advance(const Demand& demand) {
  if (reading_ && (recover_after_ || *reading_ != demand.mode) &&
      !std::exchange(interrupted_, true)) {
    lane_->Interrupt();
  }
  if (calling_ || !demand.settled || WaitUntil(retry_at_)) return;
  if (recover_after_) {
    if (!reading_ && !WaitUntil(quiet_at_)) Release(demand.mode != Mode::kConsume);
    return;
  }
  const bool may_read = !reading_ && Clock::now() + block_ < demand.lease_end;
  if (demand.mode == Mode::kStandBy && may_read) return Read(demand);
  if (demand.mode != Mode::kConsume || demand.room == 0 || demand.free_bytes == 0) return;

  const bool due = due_at_ != kNever && (demand.ordered || !WaitUntil(due_at_));
  if (due && (released_ || demand.ordered || !owe_read_ || !may_read)) return Take(demand);
  if (may_read && (due || demand.room * 2 >= demand.depth)) Read(demand);
}

bool Reader::WaitUntil(TimePoint when) {
  if (when <= Clock::now()) return false;
  timer_.NoLaterThan(when);
  return true;
}

std::size_t Reader::CountFor(const Demand& demand) const {
  if (demand.mode == Mode::kStandBy) return 0;
  // Redis cannot limit a read in bytes, so the count follows what the last one brought.
  const std::size_t ramp = std::max(kShortRead, kGrowth * last_batch_);
  return std::clamp<std::size_t>(std::min(demand.free_bytes / typical_bytes_, ramp), 1,
                                 demand.room);
}

void Reader::Release(bool wake) {
  calling_ = true;
  const EntryId after = *std::exchange(recover_after_, {});
  store_.Release(handlers_.held(), after, wake,
                 lifetime_.Bind([this](const Result<Released>& released) {
                   calling_ = false;
                   if (!released.ok()) return Fail(released.error());
                   if (!recover_after_) recover_after_ = released->resume_after;
                   SetWaiting(released->waiting);
                   handlers_.changed();
                 }));
}

void Reader::Take(const Demand& demand) {
  calling_ = true;
  owe_read_ = true;
  store_.Take(demand.room, demand.free_bytes, demand.ordered,
              lifetime_.Bind([this](Result<Taken> taken) {
                calling_ = false;
                if (!taken.ok()) return Fail(taken.error());
                SetWaiting(taken->waiting);
                handlers_.entries(std::move(taken->entries), false);
              }));
}

// After a fault the first read does not block, so that the recovery is known at once.
void Reader::Read(const Demand& demand) {
  reading_ = demand.mode;
  owe_read_ = false;
  const TimePoint now = Clock::now();
  const std::size_t count = CountFor(demand);
  const Millis block = fault_.cause().empty() ? block_ : 1ms;
  const bool audit = demand.durable && count > 0 && (behind_ || now - read_at_ > kPromptRead);
  store_.Read(*lane_, {count, block, audit}, [this, ends_at = now + block](Result<Batch> batch) {
    OnRead(std::move(batch), ends_at);
  });
}

void Reader::OnRead(Result<Batch> batch, TimePoint ends_at) {
  reading_.reset();
  behind_ = !batch.ok() || !batch->entries.empty();
  read_at_ = Clock::now();
  const bool interrupted = std::exchange(interrupted_, false);
  if (!batch.ok()) {
    // An interrupted read has ended only when Redis has closed its side.
    if (batch.error().kind == ErrorKind::kUnanswered && !interrupted) quiet_at_ = ends_at;
    if (!interrupted) return Fail(batch.error());
    Recover();
    return handlers_.changed();
  }
  fault_.Clear(store_.report());
  backoff_.Reset();
  last_batch_ = batch->entries.size();

  if (!batch->entries.empty()) {
    std::size_t bytes = 0;
    for (const Entry& entry : batch->entries) bytes += entry.message.DeliverySize("");
    typical_bytes_ = bytes / batch->entries.size();
  }
  if (batch->woken) handlers_.doubt(false);
  handlers_.entries(std::move(batch->entries), true);
}

void Reader::Fail(const Error& error) {
  fault_.Fail(store_.report(), "cannot read: " + error.message);
  Recover();
  retry_at_ = Clock::now() + backoff_.Next();
  handlers_.doubt(true);
  handlers_.changed();
}

}  // namespace redisstream
