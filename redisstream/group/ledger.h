#pragma once

#include <map>
#include <set>
#include <vector>

#include "redisstream/group/answer.h"
#include "redisstream/group/window.h"
#include "redisstream/model/settings.h"

namespace redisstream {

// The entries that one feed holds, and who has which. Events and the time go in; actions come out.
// An entry leaves through an Ack, through Settled, or through DropUnsent.
class Ledger {
 public:
  struct Moment {
    TimePoint now;
    std::int64_t redis_millis = 0;
    bool may_send = true;
    bool fit_peers = false;  // Other members could take what a stuck subscription holds.
  };
  enum class Outcome { kGone, kKept, kUnburied };

  // `settings` must outlive the ledger.
  Ledger(const DeliverySettings& settings, std::string topic)
      : settings_(settings), topic_(std::move(topic)) {}

  void SetDurable(bool durable) { durable_ = durable; }
  [[nodiscard]] bool durable() const { return durable_; }

  // Under `live`, entries up to here are skipped whoever is subscribed.
  void SetFloor(EntryId floor) { floor_ = floor; }

  void Open(SubscriberId id, const Window::Terms& terms);
  void Close(
      SubscriberId id);  // Its unanswered entries are offered again, with no attempt charged.

  void Admit(Entry entry, TimePoint now);
  void OnAnswer(SubscriberId from, DeliveryId delivery, const Answer& answer, TimePoint now);
  void Settled(EntryId id, Outcome outcome, TimePoint now);

  // Forgets the entries that are not with daprd. They stay pending. Returns whether there were any.
  bool DropUnsent();

  // Applies timeouts and hands entries out. Returns when it must be called again, at the latest.
  TimePoint Advance(const Moment& moment);

  std::vector<Action> TakeActions() { return std::exchange(actions_, {}); }

  [[nodiscard]] std::vector<EntryId> Ids() const;
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t read_ahead() const { return unsent_.size() + settling_; }
  [[nodiscard]] std::size_t read_ahead_bytes() const { return bytes_; }

  struct Load {
    std::size_t subscribers = 0;
    std::size_t stuck = 0;
    std::size_t concurrency = 0;
    std::size_t in_flight = 0;
    bool ordered = false;
  };
  [[nodiscard]] Load load() const;

 private:
  enum class State { kUnsent, kSent, kSettling, kNowhere };
  struct Held {
    std::shared_ptr<Entry> entry;
    std::size_t size;
    TimePoint not_before;
    TimePoint first_sent;  // kNever until then.
    State state = State::kNowhere;
    std::string given_up_for{};
  };

  void Place(Held& held, State state);
  void Erase(Held& held);
  void Finish(Held& held, EventKind how, std::string cause = {});
  void Succeed(EntryId id);
  void Fail(Held& held, const Answer& answer, TimePoint now);
  void GiveUp(Held& held, EventKind how, std::string cause);
  void Postpone(Held& held, Millis wait, std::string cause, TimePoint now);
  void Recall(Window& window);

  // In ledger_dispatch.cc.
  void SkipWhatNobodyMayHave(bool any_healthy);
  Held* NextFor(const Window& window, TimePoint now, TimePoint& wake);
  bool DropAtItsTurn(Held& held, const Moment& moment);
  bool SendOne(SubscriberId id, Window& window, const Moment& moment, TimePoint& wake);

  const DeliverySettings& settings_;
  const std::string topic_;
  bool durable_ = false;
  EntryId floor_;
  std::map<EntryId, Held> entries_;
  std::set<EntryId> unsent_;
  std::map<EntryId, std::string>
      unburied_;  // Why, for some given-up entries that await a dead letter.
  std::size_t settling_ = 0;
  std::size_t bytes_ = 0;
  std::map<SubscriberId, Window> windows_;
  SubscriberId served_last_{};
  std::vector<Action> actions_;
};

}  // namespace redisstream
