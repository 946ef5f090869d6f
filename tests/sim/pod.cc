#include "tests/sim/pod.h"

#include "component/ops/event_names.h"
#include "tests/sim/dice.h"

namespace redisstream::sim {
namespace {

constexpr Millis kInitLimit = 5s;
constexpr Millis kShutdownGrace = 2s;

// Enough for one bulk publish, or for fewer than a hundred entries.
constexpr std::size_t kLittleMemory = std::size_t{56} << 10;

bool IsDrop(EventKind kind) {
  return kind == EventKind::kSkipped || kind == EventKind::kStale || kind == EventKind::kLagged ||
         kind == EventKind::kGivenUp || kind == EventKind::kDeadLettered ||
         kind == EventKind::kTrimmed;
}

// The trace has these from daprd and from Redis.
bool IsRoutine(EventKind kind) {
  return kind == EventKind::kPublished || kind == EventKind::kScheduled ||
         kind == EventKind::kDelivered || kind == EventKind::kAcked;
}

}  // namespace

Pod::Pod(Record& record, const Scenario& scenario, Network& network, std::size_t index, Role role)
    : record_(record), scenario_(scenario), network_(network), index_(index), role_(role) {}

bool Pod::serving() const { return phase_ == Phase::kServing && process_->frozen_until <= Now(); }

void Pod::StartAfter(Clock::duration wait) {
  After(wait, nullptr, [this] { Start(); });
}

Settings Pod::ComponentSettings() const {
  const History& history = record_.history;
  Metadata metadata{{"consumerID", name_},
                    {"maxDeliver", std::to_string(history.max_deliver)},
                    {"maxReaders", std::to_string(scenario_.max_readers)}};
  if (scenario_.duplicate_window != kOff)
    metadata["duplicateWindow"] = std::to_string(scenario_.duplicate_window.count());
  switch (role_ == Role::kReplica ? history.retention : Retention::kNone) {
    case Retention::kNone:
      break;
    case Retention::kMaxLength:
      metadata["maxLenApprox"] = std::to_string(kMaxLength);
      break;
    case Retention::kTimeToLive:
      metadata["streamTTL"] = std::to_string(kTimeToLive.count());
      break;
    case Retention::kTrimAcked:
      metadata["trimAcked"] = "true";
      break;
  }
  Warnings warnings;
  Result<Settings> settings = ParseSettings(metadata, warnings);
  if (!settings.ok()) Abandon(settings.error().message);
  return std::move(*settings);
}

void Pod::Start() {
  if (names_ == 0 || OneIn(2)) name_ = Cat(static_cast<char>('a' + index_), ++names_);
  record_.trace.Note({}, {}, name_, "starts");
  phase_ = Phase::kStarting;
  Life& life = lives_.emplace_back();
  process_ = &life.loop.impl();
  *process_ = {name_, index_, &network_};
  life.budget.emplace(scenario_.little_memory ? kLittleMemory : MemoryBudget::kDefault,
                      [this, &life](Task wake) {
                        if (!record_.Sabotaged(Sabotage::kNoMemoryWake))
                          life.loop.Post(std::move(wake));
                      });
  auto created =
      Client::Create(life.loop, *life.budget, std::make_shared<Networks>(),
                     Reporter(*this, {"pubsub"}), ComponentSettings(), "dapr-rs:" + name_);
  if (!created.ok()) Abandon(created.error().message);
  life.client = std::move(*created);
  life.daprd = std::make_unique<Daprd>(record_, scenario_, process(), client(),
                                       [this] { Kill(Between(500ms, 5s)); });
  client().Connect(Now() + kInitLimit, [this](const Status& status) { OnConnected(status); });
}

void Pod::OnConnected(const Status& status) {
  if (!status.ok()) {
    record_.trace.Note({}, {}, name_, "fails Init: ", status.error().message);
    return End(2s);
  }
  client().Start();
  phase_ = Phase::kServing;
  record_.history.process_starts.push_back(Now());
  if (role_ == Role::kPublisher) return;
  for (std::size_t topic = 0; topic < record_.history.topics.size(); ++topic) daprd().Open(topic);
}

void Pod::Later(Clock::duration wait, Task task) {
  After(wait, process_, [this, task = std::move(task)] {
    if (phase_ == Phase::kServing) task();
  });
}

void Pod::Kill(Clock::duration away) {
  record_.history.troubles.push_back({Trouble::Kind::kKill, index_, {Now(), Now()}});
  daprd().OnKilled();
  End(away);
}

void Pod::Terminate(Clock::duration away) {
  phase_ = Phase::kStopping;
  daprd().Pause();
  After(Between(0ms, kShutdownGrace), process_, [this, away] {
    daprd().CloseAll();
    client().Close([this, away] {
      lives_.back().client.reset();
      End(away);
    });
  });
}

void Pod::End(Clock::duration away) {
  record_.trace.Note({}, {}, name_, "ends");
  phase_ = Phase::kAway;
  process().dead = true;
  network_.CloseAll(process());
  StartAfter(away);
}

void Pod::On(const Scope& scope, const Event& event) {
  if (IsRoutine(event.kind)) return;
  History& history = record_.history;
  const auto found = std::ranges::find(history.topics, scope.topic, &Topic::name);
  Trace::Index topic;
  Trace::Index message;
  if (found != history.topics.end()) {
    topic = static_cast<std::size_t>(found - history.topics.begin());
    if (IsDrop(event.kind) && !record_.Sabotaged(Sabotage::kMuteDrops)) {
      const auto kind =
          event.kind == EventKind::kTrimmed ? Drop::Kind::kTrimmed : Drop::Kind::kOther;
      history.drops.push_back({*topic, scope.group, Now(), event.count, kind});
    }
    for (auto number = found->stored.rbegin();
         event.id && event.count == 1 && !message && number != found->stored.rend(); ++number) {
      if (history.messages[*number].id == event.id) message = *number;
    }
  }
  record_.trace.Note(topic, message, name_, "logs ", redisstream::Name(event.kind),
                     event.count > 1 ? Cat(" x", event.count) : "",
                     event.id ? ' ' + event.id->ToString() : "", ": ", event.detail);
}

}  // namespace redisstream::sim
