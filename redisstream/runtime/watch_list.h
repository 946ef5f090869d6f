#pragma once

#include <list>
#include <unordered_map>

#include "redisstream/runtime/watch.h"

namespace redisstream {

// Watches many streams with one blocking XREAD, on a connection of its own. When it may not have
// one, it polls on the shared one instead.
//
// A watch that has had news stays listed, from that entry on. So its feed usually finds itself
// covered when it has read the entry. Otherwise the list rings a private stream, its bell, to end
// the XREAD early.
class WatchList : public WatchSource {
 public:
  struct Terms {
    Millis block;
    std::function<bool()> must_poll;
    std::function<Millis(bool polling)> gap;  // The least time from one XREAD to the next.
    std::function<void()> cross_slot;         // Redis refuses to read these streams together.
  };

  // With two streams each, this keeps a command under 3,000 arguments.
  static constexpr std::size_t kCapacity = 700;

  // `bell` is a key of our own, in the streams' slot.
  WatchList(Backend& backend, std::string bell, Terms terms);

  void Start(Watch& watch) override;
  void Forget(Watch& watch) override;

  // Closes its connection, and asks again if it was asking.
  void Interrupt();

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::vector<Watch*> watches() const;

 private:
  struct Item {
    Watch* watch;
    bool to_list = true;
    command::Watch listed{};  // What the XREAD in flight asks for it.
  };

  void Advance();
  void Ask();
  void OnReply(const Result<Reply>& reply);
  void OnFailure(const Error& error, WatchReplies& replies);

  Backend& backend_;
  const std::string bell_;
  const Terms terms_;
  std::list<Item> items_;
  std::unordered_map<const Watch*, std::list<Item>::iterator> index_;
  std::unique_ptr<Lane> lane_;
  bool asking_ = false;
  bool rung_ = false;         // Since that XREAD was sent.
  bool interrupted_ = false;  // We closed the connection, so its failure means nothing.
  bool warned_ = false;
  EntryId last_ring_;
  TimePoint asked_at_;
  TimePoint not_before_;
  Backoff backoff_{100ms, 1s};
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace redisstream
