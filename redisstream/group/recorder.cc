#include "redisstream/group/recorder.h"

namespace redisstream {

void Recorder::Start(command::Record record) {
  Cancel(record.id);
  record.ticket = ++tickets_;
  due_.emplace(record.id, record);
}

void Recorder::Cancel(EntryId id) {
  due_.erase(id);
  sent_.erase(id);
}

void Recorder::Disown() {
  for (auto* records : {&due_, &sent_}) {
    for (auto& [id, record] : *records) record.surely_ours = false;
  }
}

bool Recorder::OnReply(const command::Record& record, bool ok, TimePoint now) {
  const auto found = sent_.find(record.id);
  if (found == sent_.end() || found->second.ticket != record.ticket) return false;
  auto node = sent_.extract(found);
  if (ok) {
    backoff_.Reset();
    return true;
  }
  if (retry_at_ <= now) retry_at_ = now + backoff_.Next();
  due_.insert(std::move(node));
  return false;
}

TimePoint Recorder::Advance(TimePoint now, bool lease_held, bool wake) {
  if (due_.empty() || !lease_held) return kNever;
  if (now < retry_at_) return retry_at_;
  for (auto& [id, record] : due_) {
    record.wake = record.wake || wake;
    commands_.emplace_back(record);
  }
  sent_.merge(due_);
  return kNever;
}

}  // namespace redisstream
