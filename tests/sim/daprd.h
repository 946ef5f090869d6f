#pragma once

#include <deque>
#include <list>
#include <map>

#include "redisstream/client.h"
#include "tests/sim/app.h"
#include "tests/sim/record.h"
#include "tests/sim/scenario.h"
#include "tests/sim/scheduler.h"

namespace redisstream::sim {

// One daprd with its application: it opens subscriptions, and answers their deliveries.
class Daprd {
 public:
  // `crash_pod` is called when a message takes the whole pod down.
  Daprd(Record& record, const Scenario& scenario, Process& process, Client& client, Task crash_pod);

  // Returns the subscription's index in the history.
  std::size_t Open(std::size_t topic);

  // Closes a subscription, if it is open. For `linger` it stays, and turns deliveries away.
  void Close(std::size_t subscription, Clock::duration linger);
  [[nodiscard]] std::vector<std::size_t> OpenSubscriptions(std::size_t topic) const;

  // The two steps of a clean shutdown.
  void Pause();
  void CloseAll();

  // Only writes down that the subscriptions have ended.
  void OnKilled();

  App& app() { return app_; }
  void CrashApp(Clock::duration down_for);

 private:
  // A subscription's stream from the component.
  struct Stream : Subscriber {
    Stream(Daprd& owner, std::size_t index) : daprd(owner), subscription(index) {}
    void Deliver(const command::Send& send) override { daprd.OnDelivery(*this, send); }
    [[nodiscard]] SubscriberId id() const { return static_cast<SubscriberId>(subscription + 1); }

    Daprd& daprd;
    const std::size_t subscription;
    bool subscribed = false;
    std::map<std::size_t, DeliveryId> unanswered;  // By their index in the history.
    std::deque<std::size_t> queue;  // Those of them that the application has not got.
  };

  void Subscribe(Stream& stream);
  void Unsubscribe(Stream& stream);
  void MarkClosed(Stream& stream, Delivery::End end);
  void OnDelivery(Stream& stream, const command::Send& send);
  void Dispatch(Stream& stream);
  void Offer(Stream& stream, std::size_t delivery);
  void TurnAway(Stream& stream, std::size_t delivery, std::string_view error);
  void OnReaction(Stream& stream, std::size_t delivery, App::Act act);
  void Reply(Stream& stream, std::size_t delivery, Delivery::End end, std::string_view error);
  void Note(std::size_t delivery, std::string_view what);

  Record& record_;
  History& history_;
  const bool parallel_;
  Process& process_;
  Client& client_;
  const Task crash_pod_;
  App app_;
  bool paused_ = false;
  std::list<Stream> streams_;  // Closed ones stay, as tasks may still refer to them.
};

}  // namespace redisstream::sim
