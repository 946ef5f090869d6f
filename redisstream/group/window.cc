#include "redisstream/group/window.h"

#include <algorithm>

namespace redisstream {

std::size_t Window::free() const {
  return terms_.concurrency - std::min(terms_.concurrency, slots_.size() - abandoned_);
}

DeliveryId Window::Add(EntryId entry, bool probe, TimePoint now) {
  const auto delivery = DeliveryId{(static_cast<std::uint64_t>(id_) << 32U) | ++sent_};
  slots_.push_back({delivery, entry, now, now, probe});
  return delivery;
}

// A closing daprd leaves some deliveries unanswered and refuses later ones, so only the
// application's own answers say anything about its order.
std::optional<Window::Slot> Window::Remove(DeliveryId delivery, bool from_app, TimePoint now) {
  const auto found = std::ranges::find(slots_, delivery, &Slot::delivery);
  if (found == slots_.end()) return {};
  const Slot slot = *found;
  const bool oldest = found == slots_.begin();
  if (!oldest && from_app) daprd_.parallel = true;
  SetState(*found, Slot::State::kAwaited);
  slots_.erase(found);
  if (oldest && !daprd_.parallel && !slots_.empty()) slots_.front().clock_start = now;
  return slot;
}

void Window::SetState(Slot& slot, Slot::State state) {
  if (slot.state != Slot::State::kAwaited) --not_awaited_;
  if (slot.state == Slot::State::kAbandoned) --abandoned_;
  slot.state = state;
  if (state != Slot::State::kAwaited) ++not_awaited_;
  if (state == Slot::State::kAbandoned) ++abandoned_;
}

bool Window::HasCopyOf(EntryId entry) const {
  return !all_awaited() && std::ranges::find(slots_, entry, &Slot::entry) != slots_.end();
}

// Clocks that never ran out are in the order of sending, so the search ends at the first of them.
std::size_t Window::NextToTimeOut() const {
  std::size_t next = slots_.size();
  if (terms_.timeout == kOff) return next;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    if (slot.state != Slot::State::kAbandoned) {
      if (next == slots_.size() || slot.clock_start < slots_[next].clock_start) next = i;
      if (slot.timeouts == 0) break;
    }
    if (!daprd_.parallel) break;
  }
  return next;
}

TimePoint Window::Deadline() const {
  const std::size_t next = NextToTimeOut();
  return next == slots_.size() ? kNever : slots_[next].clock_start + terms_.timeout;
}

Window::Slot* Window::TimeOut(TimePoint now) {
  if (Deadline() > now) return nullptr;
  Slot& slot = slots_[NextToTimeOut()];
  ++slot.timeouts;
  slot.clock_start = now;
  return &slot;
}

bool Window::blocked() const {
  const auto hangs = [](const Slot& slot) { return slot.timeouts > 0; };
  return !daprd_.parallel || (free() == 0 && std::ranges::all_of(slots_, hangs));
}

}  // namespace redisstream
