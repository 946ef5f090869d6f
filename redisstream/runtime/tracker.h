#pragma once

#include <map>
#include <memory>

#include "redisstream/runtime/watch.h"

namespace redisstream {

// Watches the streams of one cluster node, whatever their slots, with CLIENT TRACKING. One
// connection asks for each watch's news without blocking. Redis then remembers those keys, and
// tells a second connection when one of them changes.
class Tracker : public WatchSource {
 public:
  // Both connections are tried once in each `heartbeat`. `refused` is called if Redis does not
  // allow tracking. It must not destroy the tracker.
  Tracker(Backend& backend, Address node, Millis heartbeat,
          std::function<void(const Error&)> refused);

  void Start(Watch& watch) override;
  void Forget(Watch& watch) override;

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::vector<Watch*> watches() const;

 private:
  enum class State { kClosed, kOpening, kTracking };
  struct Item {
    Watch* watch;
    bool misplaced = false;  // This node has just said that it cannot answer for the stream.
  };
  using Number = std::uint64_t;  // Each wait has its own, so a late reply finds no item.

  void Tick();
  void Open();
  void Subscribe();
  void Track(const std::string& listener_id);
  Callback<Reply> Then(std::function<void(const Reply&)> next);
  void Ask(Number number);
  void OnNotice(const Reply& notice);
  void Close(const Error& error);

  Backend& backend_;
  const Address node_;
  const Millis heartbeat_;
  std::function<void(const Error&)> refused_;
  State state_ = State::kClosed;
  std::unique_ptr<Connection> listener_;
  std::unique_ptr<Connection> asker_;
  Number last_number_ = 0;
  std::map<Number, Item> items_;
  std::map<const Watch*, Number> numbers_;
  std::multimap<std::string_view, const Watch*> by_key_;
  TimePoint retry_at_;
  Backoff backoff_{100ms, 1s};
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
