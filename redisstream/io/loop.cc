#include "redisstream/io/loop.h"

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <csignal>

#include "redisstream/io/hang_up.h"
#include "redisstream/io/loop_impl.h"

namespace redisstream {

Loop::Loop() : impl_(std::make_unique<Impl>()) {}
Loop::~Loop() = default;

void Loop::Run() {
  const auto work = asio::make_work_guard(impl_->context);
  impl_->context.restart();
  impl_->context.run();
  RunNow([] {});  // Waits for another thread's handler, which may be the one that stopped us.
}

void Loop::Stop() { impl_->context.stop(); }

void Loop::Settle() {
  impl_->signals.reset();
  impl_->context.restart();
  impl_->context.run_for(1s);
}

void Loop::Post(std::function<void()> handler) {
  asio::post(impl_->context, [this, handler = std::move(handler)]() mutable {
    const std::lock_guard lock(impl_->mutex);
    std::exchange(handler, {})();
  });
}

void Loop::RunNow(const std::function<void()>& handler) {
  const std::lock_guard lock(impl_->mutex);
  handler();
}

void Loop::OnTerminate(std::function<void()> handler) {
  if (!impl_->signals) {
    impl_->signals.emplace(impl_->context, SIGTERM, SIGINT);
    if (!IgnoresHangUp()) impl_->signals->add(SIGHUP);
  }
  impl_->signals->async_wait(
      impl_->Locked([this, handler = std::move(handler)](std::error_code error, int) {
        if (error) return;
        OnTerminate(handler);
        handler();
      }));
}

int Loop::handles() const { return impl_->handles; }

struct Timer::State {
  Loop::Impl& loop;
  asio::steady_timer timer;
  std::function<void()> fire;
  TimePoint when = kNever;
  std::uint64_t setting = 0;  // A wait that has already completed cannot be cancelled.
};

Timer::Timer(Loop& loop, std::function<void()> fire)
    : state_(new State{loop.impl(), asio::steady_timer(loop.impl().context), std::move(fire)}) {
  ++state_->loop.handles;
}

Timer::~Timer() { --state_->loop.handles; }

void Timer::At(TimePoint when) {
  state_->when = when;
  ++state_->setting;
  state_->timer.expires_at(when);
  if (when == kNever) return;
  state_->timer.async_wait(state_->loop.Locked(
      [weak = std::weak_ptr(state_), setting = state_->setting](std::error_code /*error*/) {
        const auto state = weak.lock();
        if (!state || state->setting != setting) return;
        state->when = kNever;
        state->fire();
      }));
}

void Timer::NoLaterThan(TimePoint when) {
  if (when < state_->when) At(when);
}

}  // namespace redisstream
