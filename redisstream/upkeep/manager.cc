#include "redisstream/upkeep/manager.h"

#include "redisstream/upkeep/stand_in.h"

namespace redisstream {
namespace {

// The tick from this long before a delayed message is due until this long after it.
constexpr Millis kAttentiveTick = 400ms;
constexpr Millis kAttentiveFor = 1min;

// A topic whose messages cannot be produced goes to the back, so that it holds up no other.
constexpr Millis kProduceRetry = 1s;

}  // namespace

Manager::Manager(Backend& backend, Registry& registry, const Settings& settings,
                 const std::string& token, std::function<void()> registry_lost)
    : backend_(backend),
      registry_(registry),
      settings_(settings),
      token_(token),
      registry_lost_(std::move(registry_lost)),
      timer_(backend.loop, [this] { Tick(); }) {
  Tick();
}

void Manager::OnUnmanaged() {
  if (!settings_.disable_manager) return Tick();
  if (std::exchange(warned_, true)) return;
  backend_.report.Warn(
      "there is no system manager, and disableManager keeps this instance from being it: scheduled "
      "messages wait and unused groups stay until an instance without it runs");
}

void Manager::Tick() {
  if (std::exchange(busy_, true)) return;
  registry_.Elect(token_, !settings_.disable_manager, settings_.lease,
                  lifetime_.Bind([this](const Result<Election>& election) {
                    busy_ = false;
                    if (election.ok()) return OnElection(*election);
                    election_fault_.Fail(backend_.report,
                                         "cannot reach the registry: " + election.error().message);
                    if (Clock::now() >= elected_at_ + settings_.lease) SetRole(false);
                    timer_.After(Jittered(std::min<Millis>(settings_.lease, 2s), 0.5, 1.0));
                  }));
}

void Manager::OnElection(const Election& election) {
  election_fault_.Clear(backend_.report);
  if (!election.manager.empty()) warned_ = false;
  if (const std::string known = std::exchange(epoch_, election.epoch);
      !known.empty() && known != epoch_) {
    registry_lost_();
  }
  SetRole(election.held);
  if (election.held) elected_at_ = Clock::now();
  if (election.next_due && Millis(*election.next_due - backend_.clock.Now()) < kAttentiveFor)
    attentive_until_ = Clock::now() + kAttentiveFor;
  timer_.After(election.held ? NextTick() : Jittered(settings_.lease, 1.0, 2.5));
  for (const Registration& topic : election.due) {
    if (producing_.insert(topic.topic).second) ProduceDue(topic);
  }
}

// A lease is renewed once 35% of it has run (role_lease.lua), so no idle tick is wasted.
Millis Manager::NextTick() const {
  const Millis tick = Clock::now() < attentive_until_ ? kAttentiveTick : kIdleManagerTick;
  return Jittered(std::min(tick, settings_.lease * 2 / 5), 0.9, 1.0);
}

void Manager::SetRole(bool held) {
  if (held == (rounds_ != nullptr)) return;
  backend_.report({EventKind::kRole, held ? "system manager" : "no longer system manager"});
  rounds_ = held ? std::make_unique<Rounds>(backend_, registry_, settings_) : nullptr;
}

void Manager::ProduceDue(const Registration& topic) {
  Produce(backend_, topic.topic, lifetime_.Bind([this, topic](const Result<NextDue>& next) {
    const std::int64_t now = backend_.clock.Now();
    const Reporter report = backend_.report.About(topic.topic);
    if (next.ok()) {
      if (auto fault = produce_faults_.extract(topic.topic)) fault.mapped().Clear(report);
      if (next->has_value() && **next < now && rounds_) return ProduceDue(topic);
    } else {
      produce_faults_[topic.topic].Fail(report,
                                        "cannot produce the due messages: " + next.error().message);
    }
    // Whether or not this is stored, the next tick finds what is due, and there may be more topics.
    registry_.Conclude(topic, next.ok() ? *next : now + kProduceRetry.count(), false,
                       lifetime_.Bind([this, topic](const Status& status) {
                         producing_.erase(topic.topic);
                         if (status.ok() && producing_.empty())
                           timer_.NoLaterThan(Clock::now() + 20ms);
                       }));
  }));
}

}  // namespace redisstream
