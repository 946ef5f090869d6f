#pragma once

#include <map>
#include <memory>

#include "redisstream/runtime/tracker.h"
#include "redisstream/runtime/watch_list.h"

namespace redisstream {

// Tells an instance's feeds when their streams have grown, on a few connections. It decides which
// source serves each watch.
//
// Redis's cost for one wake of an XREAD grows with the streams that it lists. So on a single node,
// topics with recent news share one short list, and the rest fill long ones. A cluster is tracked.
// Where streams cannot be listed together and cannot be tracked, each slot has a list.
// While Redis has no connections to spare, the lists poll, and they stand in for the trackers.
class Watcher {
 public:
  // Each source hears from Redis at least once in every `period`.
  Watcher(Backend& backend, Millis period);

  // `done` runs at most once, and not after `watch.done` has been cleared.
  void Start(Watch& watch, const command::Watch& wanted, Callback<News> done);

  // Call this before the watch is destroyed.
  void Forget(Watch& watch);

  // Gives up every connection.
  void OnCrowded();

 private:
  enum class Way { kByActivity, kByNode, kBySlot };
  using Lists = std::vector<std::unique_ptr<WatchList>>;

  void Place(Watch& watch);
  WatchSource& SourceFor(const Watch& watch);
  WatchSource& ListAmong(Lists& lists, const Watch& watch);
  [[nodiscard]] Millis GapFor(const Lists& lists, bool polling) const;
  [[nodiscard]] bool IsBySlot() const;
  [[nodiscard]] bool IsRecent(const Watch& watch) const;
  void SplitBySlot();
  void Tidy();

  Backend& backend_;
  const Millis period_;
  Way way_;
  Lists recent_;  // At most one.
  Lists quiet_;
  std::map<std::size_t, Lists> slots_;
  std::map<Address, std::unique_ptr<Tracker>> nodes_;
  Timer tidy_;
};

}  // namespace redisstream
