#include "redisstream/group/acks.h"

#include "redisstream/model/invariant.h"

namespace redisstream {
namespace {

constexpr Millis kLinger = 25ms;  // A crash can repeat what was handled within this time.
constexpr std::size_t kFullBatch = 128;
constexpr std::ptrdiff_t kLargestBatch = 1000;

}  // namespace

void Acks::OnReply(bool confirmed, TimePoint now) {
  Invariant(state_ == State::kSending, "only a batch of acks that was sent gets a reply");
  if (!confirmed) {
    state_ = State::kBackingOff;
    send_at_ = now + backoff_.Next();
    return;
  }
  state_ = State::kIdle;
  backoff_.Reset();
  unconfirmed_.erase(unconfirmed_.begin(), unconfirmed_.begin() + in_flight_);
  unconfirmed_.shrink_to_fit();  // Or every topic that was once busy would keep the memory.
  hurried_ = hurried_ && !unconfirmed_.empty();
}

TimePoint Acks::Advance(TimePoint now) {
  if (state_ == State::kSending || unconfirmed_.empty()) return kNever;
  if (state_ == State::kIdle) {
    state_ = State::kGathering;
    send_at_ = now + kLinger;
  }
  const bool early = state_ == State::kGathering && (hurried_ || unconfirmed_.size() >= kFullBatch);
  if (now < send_at_ && !early) return send_at_;
  state_ = State::kSending;
  hurried_ = false;
  in_flight_ = std::min(std::ssize(unconfirmed_), kLargestBatch);
  commands_.emplace_back(command::Ack{{unconfirmed_.begin(), unconfirmed_.begin() + in_flight_}});
  return kNever;
}

}  // namespace redisstream
