#include "redisstream/runtime/watcher.h"

#include <algorithm>

#include "redisstream/redis/slot.h"
#include "redisstream/store/keys.h"

namespace redisstream {
namespace {

// A list this short costs Redis little more than a single stream does.
constexpr std::size_t kShortList = 32;

// Listing one watch costs Redis about 4 microseconds. At this pace, the quiet lists together take
// at most a fifth of its time, however often they wake, and so does the recent one.
constexpr std::size_t kWatchesPerMillisecond = 50;

constexpr Millis kShortestPoll = 100ms;

std::size_t WatchesIn(const std::vector<std::unique_ptr<WatchList>>& lists) {
  std::size_t count = 0;
  for (const auto& list : lists) count += list->size();
  return count;
}

}  // namespace

Watcher::Watcher(Backend& backend, Millis period)
    : backend_(backend),
      period_(period),
      way_(backend.router.cluster() ? Way::kByNode : Way::kByActivity),
      tidy_(backend.loop, [this] { Tidy(); }) {}

void Watcher::Start(Watch& watch, const command::Watch& wanted, Callback<News> done) {
  watch.wanted = wanted;
  watch.done = std::move(done);
  Place(watch);
}

void Watcher::Forget(Watch& watch) {
  if (watch.source == nullptr) return;
  std::exchange(watch.source, nullptr)->Forget(watch);
  tidy_.NoLaterThan(Clock::now() + 10ms);
}

void Watcher::OnCrowded() {
  const auto interrupt = [](const Lists& lists) {
    std::ranges::for_each(lists, &WatchList::Interrupt);
  };
  interrupt(recent_);
  interrupt(quiet_);
  for (const auto& [slot, lists] : slots_) interrupt(lists);
  tidy_.NoLaterThan(Clock::now());
}

void Watcher::Place(Watch& watch) {
  WatchSource& source = SourceFor(watch);
  if (watch.source != &source) Forget(watch);
  watch.source = &source;
  source.Start(watch);
}

WatchSource& Watcher::SourceFor(const Watch& watch) {
  if (IsBySlot()) return ListAmong(slots_[SlotOf(watch.stream)], watch);
  if (way_ == Way::kByNode) {
    const Address node = *backend_.router.topology().Locate(watch.stream);
    const auto refused = [this](const Error& error) {
      if (way_ == Way::kBySlot) return;
      backend_.report.Warn(
          "Redis refused CLIENT TRACKING, so the quiet topics of each cluster slot need a "
          "connection of their own: " +
          error.message + "; allow +client &__redis__:invalidate");
      SplitBySlot();
    };
    std::unique_ptr<Tracker>& tracker = nodes_[node];
    if (!tracker) tracker = std::make_unique<Tracker>(backend_, node, period_, refused);
    return *tracker;
  }
  const std::size_t recent = WatchesIn(recent_);
  const bool is_there = recent > 0 && watch.source == recent_.front().get();
  const bool may_join = IsRecent(watch) ? recent < WatchList::kCapacity
                                        : recent < kShortList && watch.source == nullptr;
  if (recent > kShortList) tidy_.NoLaterThan(Clock::now() + period_);
  return ListAmong(is_there || may_join ? recent_ : quiet_, watch);
}

// The list that the watch is on already, or else the first with room.
WatchSource& Watcher::ListAmong(Lists& lists, const Watch& watch) {
  auto list = std::ranges::find(lists, watch.source, &Lists::value_type::get);
  if (list == lists.end()) {
    list = std::ranges::find_if(lists,
                                [](const auto& one) { return one->size() < WatchList::kCapacity; });
  }
  if (list != lists.end()) return **list;
  WatchList::Terms terms{
      period_, [this] { return way_ == Way::kByNode || backend_.router.crowded(); },
      [this, &lists](bool polling) { return GapFor(lists, polling); }, [this] { SplitBySlot(); }};
  return *lists.emplace_back(std::make_unique<WatchList>(
      backend_, TopicKeys(watch.stream).Wake("bell-" + RandomToken()), std::move(terms)));
}

// Polling makes at most about 1,000 requests a second, unless that would take longer than a period.
Millis Watcher::GapFor(const Lists& lists, bool polling) const {
  const Millis gap(WatchesIn(lists) / kWatchesPerMillisecond);
  return std::min(period_, polling ? std::max({gap, kShortestPoll, Millis(slots_.size())}) : gap);
}

bool Watcher::IsBySlot() const {
  return way_ == Way::kBySlot || (way_ == Way::kByNode && backend_.router.crowded());
}

bool Watcher::IsRecent(const Watch& watch) const { return Clock::now() - watch.news_at < period_; }

void Watcher::SplitBySlot() {
  way_ = Way::kBySlot;
  tidy_.NoLaterThan(Clock::now());
}

// Moves the watches that are no longer where they belong, and closes the sources that are empty.
void Watcher::Tidy() {
  const auto move = [this](Watch& watch) { watch.done ? Place(watch) : Forget(watch); };
  const auto move_all = [&](const auto& source) {
    for (Watch* watch : source->watches()) move(*watch);
  };
  if (IsBySlot()) {
    std::ranges::for_each(recent_, move_all);
    std::ranges::for_each(quiet_, move_all);
    for (const auto& [node, tracker] : nodes_) move_all(tracker);
    if (way_ == Way::kByNode) tidy_.NoLaterThan(Clock::now() + period_);
  } else if (way_ == Way::kByNode) {
    for (const auto& [slot, lists] : slots_) std::ranges::for_each(lists, move_all);
  } else if (WatchesIn(recent_) > kShortList) {
    for (Watch* watch : recent_.front()->watches()) {
      if (IsRecent(*watch) || WatchesIn(recent_) <= kShortList) continue;
      Forget(*watch);
      move(*watch);
    }
    tidy_.NoLaterThan(Clock::now() + period_);
  }

  const auto close_empty = [](Lists& lists) {
    std::erase_if(lists, [](const auto& list) { return list->size() == 0; });
    return lists.empty();
  };
  close_empty(recent_);
  close_empty(quiet_);
  for (auto slot = slots_.begin(); slot != slots_.end();)
    slot = close_empty(slot->second) ? slots_.erase(slot) : std::next(slot);
  std::erase_if(nodes_, [](const auto& pair) { return pair.second->size() == 0; });
}

}  // namespace redisstream
