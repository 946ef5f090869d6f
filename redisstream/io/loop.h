#pragma once

#include <functional>
#include <memory>

#include "redisstream/model/time.h"

namespace redisstream {

// Runs handlers one at a time, so the state that they share needs no locks of its own. Everything
// in the library is used from handlers only.
class Loop {
 public:
  Loop();
  ~Loop();

  // Runs handlers on this thread until Stop().
  void Run();
  void Stop();

  // Runs the handlers that remain, such as those of sockets just closed, for at most a second.
  void Settle();

  // Queues a handler. Any thread may call this.
  void Post(std::function<void()> handler);

  // Runs a handler on this thread, between two others. It spares a thread that is not the loop's
  // the cost of waking the loop. A handler must not call this.
  void RunNow(const std::function<void()>& handler);

  // Calls `handler` at each SIGTERM or SIGINT, and at SIGHUP unless that is ignored.
  void OnTerminate(std::function<void()> handler);

  // How many timers and sockets exist. After a clean shutdown there are none.
  [[nodiscard]] int handles() const;

  struct Impl;
  Impl& impl() { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

// Calls one function at the time last set. Destroying the timer cancels it, even from that call.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> fire);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // kNever cancels.
  void At(TimePoint when);
  void After(Clock::duration wait) { At(Clock::now() + wait); }

  // Only ever moves the time forward in the queue. That is far cheaper than resetting a deadline
  // for each message, and suits a function that checks what is due and sets the timer again.
  void NoLaterThan(TimePoint when);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A member that lets an object hand out callbacks which do nothing once the object is gone.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  template <typename Function>
  auto Bind(Function function) const {
    return [alive = std::weak_ptr(alive_), function = std::move(function)](auto&&... args) mutable {
      if (!alive.expired()) function(std::forward<decltype(args)>(args)...);
    };
  }

  // Disarms every callback bound so far.
  void Renew() { alive_ = std::make_shared<char>(); }

 private:
  std::shared_ptr<char> alive_ = std::make_shared<char>();
};

// Destroys `object` after the current handler, which may be running inside it.
template <typename T>
void DestroyLater(Loop& loop, std::unique_ptr<T> object) {
  if (object) loop.Post([kept = std::shared_ptr<T>(std::move(object))] {});
}

}  // namespace redisstream
