#pragma once

#include <map>
#include <vector>

#include "redisstream/group/commands.h"
#include "redisstream/group/policy.h"
#include "redisstream/model/gap.h"

namespace redisstream {

// What each of a member's subscriptions has missed, and has not been told of. A gap has a place in
// the stream, and the first delivery from beyond that place carries its count as `missed`.
// Without `annotate`, it keeps nothing.
class Gaps {
 public:
  // `policy` must outlive this.
  explicit Gaps(const Policy& policy) : policy_(policy) {}

  // Under `live`, a subscription does not miss the entries up to its `start`, or up to the group's.
  void Open(SubscriberId id, EntryId start);
  void SetGroupStart(EntryId start) { group_start_ = {stream_, start}; }
  void Close(SubscriberId id) { subscriptions_.erase(id); }

  // This member has dropped an entry.
  void OnDropped(EntryId id);

  // This member has given an entry up to the group. That loses it, if its stream is gone.
  void OnLetGo(EntryId id);

  // Redis lists the group's latest gaps with each reply, so most have been heard of before. Those
  // that are listed while the member joins are from before its time.
  void OnListed(const std::vector<Gap>& gaps, bool joining = false);

  // Redis has lost the stream, or its end, and nobody can tell what that held. The group goes on
  // after `cursor`. The entries that are `held` come before this gap, whatever IDs follow it.
  void OnStreamLost(EntryId cursor, const std::vector<EntryId>& held);

  // Returns the delivery's `missed`, which is 0 if no gap comes before its entry.
  std::int32_t OnSent(SubscriberId to, DeliveryId delivery, EntryId entry);

  // Unless the application has `seen` the delivery, its gaps are still to be told of.
  void OnAnswered(SubscriberId from, DeliveryId delivery, bool seen);

 private:
  struct Place {
    std::uint64_t stream = 0;  // How often the stream had been lost by then.
    EntryId id;

    auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr)
  };
  struct Mark {
    Place after;
    std::int64_t count = 0;
  };
  struct Subscription {
    Place start;
    std::map<Place, std::int64_t> untold{};  // Counts, by the place after which they are due.
    std::map<DeliveryId, Mark> unanswered{};
  };

  [[nodiscard]] Place PlaceOf(EntryId id) const;
  void Add(Place after, Place through, std::int64_t count);
  static void Owe(Subscription& subscription, Mark mark);

  const Policy& policy_;
  std::map<SubscriberId, Subscription> subscriptions_;
  Place group_start_;
  std::uint64_t stream_ = 0;
  std::map<EntryId, std::uint64_t> survivors_;  // Entries that have outlived their stream.
  std::vector<std::int64_t> heard_;             // The serials of the latest listed gaps.
};

}  // namespace redisstream
