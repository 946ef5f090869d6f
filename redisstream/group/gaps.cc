#include "redisstream/group/gaps.h"

#include <algorithm>

namespace redisstream {
namespace {

// Beyond this many for one subscription, the oldest two are told as one.
constexpr std::size_t kMostUntoldGaps = 1000;

// Several times as many as Redis lists, since replies can overtake each other.
constexpr std::size_t kMostHeardGaps = 64;

}  // namespace

void Gaps::Open(SubscriberId id, EntryId start) {
  if (policy_.annotates()) subscriptions_.try_emplace(id, Subscription{{stream_, start}});
}

Gaps::Place Gaps::PlaceOf(EntryId id) const {
  const auto survivor = survivors_.find(id);
  return {survivor == survivors_.end() ? stream_ : survivor->second, id};
}

void Gaps::OnDropped(EntryId id) {
  if (!subscriptions_.empty()) Add(PlaceOf(id), PlaceOf(id), 1);
}

void Gaps::OnLetGo(EntryId id) {
  if (survivors_.contains(id)) OnDropped(id);
}

void Gaps::OnListed(const std::vector<Gap>& gaps, bool joining) {
  for (const Gap& gap : gaps) {
    if (std::ranges::count(heard_, gap.serial) > 0) continue;
    if (heard_.size() == kMostHeardGaps) heard_.erase(heard_.begin());
    heard_.push_back(gap.serial);
    if (!joining) Add({stream_, gap.after}, {stream_, gap.through}, gap.count);
  }
}

void Gaps::OnStreamLost(EntryId cursor, const std::vector<EntryId>& held) {
  if (subscriptions_.empty()) return;
  std::map<EntryId, std::uint64_t> survivors;
  for (const EntryId id : held) survivors.emplace(id, PlaceOf(id).stream);
  survivors_ = std::move(survivors);
  ++stream_;
  for (auto& [id, subscription] : subscriptions_) Owe(subscription, {{stream_, cursor}, 1});
}

// If a subscription opened part-way through a gap, its share of the count is unknown.
void Gaps::Add(Place after, Place through, std::int64_t count) {
  for (auto& [id, subscription] : subscriptions_) {
    const Place start = std::max(subscription.start, group_start_);
    if (policy_.durable() || (start <= after && start < through)) {
      Owe(subscription, {after, count});
    } else if (start < through) {
      Owe(subscription, {start, 1});
    }
  }
}

void Gaps::Owe(Subscription& subscription, Mark mark) {
  auto& untold = subscription.untold;
  untold[mark.after] += mark.count;
  if (untold.size() <= kMostUntoldGaps) return;
  const std::int64_t oldest = untold.extract(untold.begin()).mapped();
  untold.begin()->second += oldest;
}

// A CloudEvent's integers have 32 bits.
std::int32_t Gaps::OnSent(SubscriberId to, DeliveryId delivery, EntryId entry) {
  Subscription& subscription = subscriptions_.at(to);
  auto& untold = subscription.untold;
  const auto beyond = untold.lower_bound(PlaceOf(entry));
  if (beyond == untold.begin()) return 0;
  Mark mark;
  for (auto gap = untold.begin(); gap != beyond; gap = untold.erase(gap))
    mark = {gap->first, mark.count + gap->second};
  subscription.unanswered.emplace(delivery, mark);
  return static_cast<std::int32_t>(std::min<std::int64_t>(mark.count, INT32_MAX));
}

void Gaps::OnAnswered(SubscriberId from, DeliveryId delivery, bool seen) {
  const auto found = subscriptions_.find(from);
  if (found == subscriptions_.end()) return;
  const auto marked = found->second.unanswered.extract(delivery);
  if (marked && !seen) Owe(found->second, marked.mapped());
}

}  // namespace redisstream
