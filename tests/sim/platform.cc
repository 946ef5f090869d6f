// The simulator's versions of the files that redisstream/CMakeLists.txt calls the platform. Socket
// is in network.cc. What the library itself never calls is left undefined.
#include "redisstream/io/http_client.h"
#include "redisstream/io/socket.h"
#include "redisstream/io/system.h"
#include "redisstream/model/backoff.h"
#include "tests/sim/dice.h"
#include "tests/sim/scheduler.h"
#include "tests/sim/text.h"

namespace redisstream {

TimePoint Clock::now() { return sim::Now(); }
std::int64_t UnixMillis() { return sim::WallMicros() / 1000; }

Millis Jittered(Millis span, double low, double high) {
  return std::chrono::ceil<Millis>(span * (low + (high - low) * sim::Pick(0, 1000) / 1000));
}

std::string RandomToken() {
  return sim::Cat(std::hex, std::setfill('0'), std::setw(16), sim::Dice()());
}

Loop::Loop() : impl_(std::make_unique<Impl>()) {}
Loop::~Loop() = default;
void Loop::Post(std::function<void()> handler) { sim::After(0ms, impl_.get(), std::move(handler)); }

struct Timer::State {
  sim::Process& owner;
  std::function<void()> fire;
  TimePoint when = kNever;
  std::uint64_t setting = 0;  // Tells the task of the latest setting from earlier ones.
};

Timer::Timer(Loop& loop, std::function<void()> fire)
    : state_(std::make_shared<State>(State{loop.impl(), std::move(fire)})) {}

Timer::~Timer() = default;

void Timer::At(TimePoint when) {
  state_->when = when;
  ++state_->setting;
  if (when == kNever) return;
  sim::At(when, &state_->owner, [weak = std::weak_ptr(state_), setting = state_->setting] {
    const auto state = weak.lock();
    if (!state || state->setting != setting) return;
    state->when = kNever;
    state->fire();
  });
}

void Timer::NoLaterThan(TimePoint when) {
  if (when < state_->when) At(when);
}

std::optional<std::string> ReadFile(const std::string& /*path*/) { return {}; }
std::string Environment(const char* /*name*/) { return ""; }
std::string HostName() { return "simulator"; }

Result<std::shared_ptr<TlsContext>> MakeTlsContext(const TlsSettings& settings) {
  if (settings.tls) return Invalid("TLS is not simulated");
  return std::shared_ptr<TlsContext>();
}

std::string FormEncode(const std::vector<std::pair<std::string, std::string>>& /*fields*/) {
  sim::Abandon("HTTP is not simulated");
}

HttpClient::HttpClient(Loop& loop) : loop_(loop) {}
HttpClient::~HttpClient() = default;

// NOLINTNEXTLINE(performance-unnecessary-value-param): the library declares it so.
void HttpClient::Send(HttpRequest /*request*/, Callback<HttpResponse> done) {
  loop_.Post(lifetime_.Bind([done = std::move(done)] { done(Invalid("HTTP is not simulated")); }));
}

}  // namespace redisstream
