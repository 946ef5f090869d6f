#include "redisstream/store/lags.h"

#include <algorithm>
#include <memory>

#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {
namespace {

constexpr std::size_t kMostEntriesWalked = 5'000;
constexpr std::int64_t kMostBytesWalked = 8 << 20;

struct LagWalk {
  std::string topic;
  TopicFigures figures;
  Callback<TopicFigures> done;
  EntryId oldest;              // The lowest cursor to count for.
  std::vector<EntryId> ids{};  // Newest first.
  std::int64_t bytes = 0;
  bool stopped_early = false;
};

void FillInLags(LagWalk& walk) {
  for (GroupFigures& group : walk.figures.groups) {
    if (group.lag != GroupFigures::kUncounted) continue;
    group.lag = std::lower_bound(walk.ids.begin(), walk.ids.end(), group.cursor, std::greater()) -
                walk.ids.begin();
    group.lag_is_exact = !walk.stopped_early || group.lag < std::ssize(walk.ids);
  }
  walk.done(std::move(walk.figures));
}

void WalkBack(Backend& backend, const std::shared_ptr<LagWalk>& walk) {
  const auto parse = [walk](Reply& reply) {
    const Fields step(reply);
    for (const Reply& id : step.List("ids")) walk->ids.push_back(id.Id());
    walk->ids.resize(std::min(walk->ids.size(), kMostEntriesWalked));
    walk->bytes += step.Number("bytes");
    walk->stopped_early = walk->ids.size() == kMostEntriesWalked ||
                          (step.Flag("more") && walk->bytes >= kMostBytesWalked);
    return step.Flag("more") && !walk->stopped_early;
  };
  ScriptCall("walk", TopicKeys(walk->topic).ForTopic())
      .With("from", walk->ids.empty() ? "+" : '(' + walk->ids.back().ToString())
      .With("oldest", walk->oldest)
      .Run<bool>(backend.router.control(), parse, [&backend, walk](const Result<bool>& more) {
        if (!more.ok()) return walk->done(more.error());
        *more ? WalkBack(backend, walk) : FillInLags(*walk);
      });
}

}  // namespace

void CountLags(Backend& backend, const std::string& topic, TopicFigures figures,
               Callback<TopicFigures> done) {
  std::optional<EntryId> oldest;
  for (const GroupFigures& group : figures.groups) {
    if (group.lag == GroupFigures::kUncounted)
      oldest = std::min(oldest.value_or(group.cursor), group.cursor);
  }
  if (!oldest) return done(std::move(figures));
  WalkBack(backend,
           std::make_shared<LagWalk>(LagWalk{topic, std::move(figures), std::move(done), *oldest}));
}

}  // namespace redisstream
