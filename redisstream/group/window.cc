#include "redisstream/group/window.h"

#include <algorithm>

namespace redisstream {

std::size_t Window::OnTheClock() const {
  std::size_t index = 0;
  while (index < slots_.size() && slots_[index].timed_out) {
    if (!concurrent_) return slots_.size();
    ++index;
  }
  return index;
}

DeliveryId Window::Add(EntryId entry, TimePoint now) {
  if (OnTheClock() == slots_.size()) clock_start_ = now;
  const auto delivery = DeliveryId{(static_cast<std::uint64_t>(id_) << 32U) | ++sent_};
  slots_.push_back({delivery, entry});
  return delivery;
}

std::optional<Window::Slot> Window::Remove(DeliveryId delivery, bool unseen, TimePoint now) {
  const auto found = std::find_if(slots_.begin(), slots_.end(),
                                  [&](const Slot& slot) { return slot.delivery == delivery; });
  if (found == slots_.end()) return {};
  const auto index = static_cast<std::size_t>(found - slots_.begin());
  const std::size_t timed = OnTheClock();
  if (timed == slots_.size() || index == timed) clock_start_ = now;
  concurrent_ = concurrent_ || index > 0;
  stuck_ = false;
  answered_at_ = now;
  if (!unseen) {
    pause_ = 0ms;
  } else if (now >= resume_at_) {
    pause_ = std::clamp<Millis>(pause_ * 2, 20ms, 1s);
    resume_at_ = now + pause_;
  }
  const Slot slot = *found;
  slots_.erase(found);
  return slot;
}

TimePoint Window::Deadline() const {
  return terms_.timeout == kOff || OnTheClock() == slots_.size() ? kNever
                                                                 : clock_start_ + terms_.timeout;
}

Window::Slot Window::TimeOut(TimePoint now) {
  Slot& slot = slots_[OnTheClock()];
  const Slot before = slot;
  slot.timed_out = true;
  slot.counts = false;
  stuck_ = answered_at_ <= clock_start_;
  clock_start_ = now;
  return before;
}

}  // namespace redisstream
