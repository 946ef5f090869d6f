#include "redisstream/runtime/acker.h"

namespace redisstream {
namespace {

constexpr Millis kLinger = 25ms;  // A crash can repeat what was handled within this time.
constexpr std::size_t kFullBatch = 128;
constexpr std::ptrdiff_t kLargestBatch = 1000;

}  // namespace

Acker::Acker(Loop& loop, GroupStore& store, std::function<void()> confirmed)
    : store_(store), confirmed_(std::move(confirmed)), timer_(loop, [this] { Send(); }) {}

void Acker::Add(EntryId id) {
  unconfirmed_.push_back(id);
  if (unconfirmed_.size() >= kFullBatch) Flush();
  if (!busy_ && unconfirmed_.size() == 1) timer_.After(kLinger);
}

void Acker::Flush() {
  if (!busy_) Send();
}

void Acker::Send() {
  if (unconfirmed_.empty()) return;
  busy_ = true;
  timer_.At(kNever);
  const std::ptrdiff_t count = std::min(std::ssize(unconfirmed_), kLargestBatch);
  store_.Ack({unconfirmed_.begin(), unconfirmed_.begin() + count},
             lifetime_.Bind([this, count](const Status& status) {
               if (!status.ok()) {
                 fault_.Fail(store_.report(), "cannot ack: " + status.error().message);
                 return timer_.After(backoff_.Next());
               }
               fault_.Clear(store_.report());
               backoff_.Reset();
               busy_ = false;
               unconfirmed_.erase(unconfirmed_.begin(), unconfirmed_.begin() + count);
               if (!unconfirmed_.empty())
                 timer_.After(unconfirmed_.size() < kFullBatch ? kLinger : 0ms);
               confirmed_();
             }));
}

}  // namespace redisstream
