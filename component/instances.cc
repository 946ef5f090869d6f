#include "component/instances.h"

#include <algorithm>

#include "component/pull_stream.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

// By default daprd allows Init 5 s. These add up to less.
constexpr Millis kConnectLimit = 4s;
constexpr Millis kAnswerLimit = 200ms;
constexpr Millis kHandOverLimit = 500ms;

// An idle daprd has no connection whose closing would tell us that it has exited.
constexpr Millis kExitPoll = 1s;

// Init is not told daprd's `initTimeout`, so a raised `dialTimeout` is the sign that it may wait.
Millis ConnectLimit(const Settings& settings) {
  const bool raised = settings.dial_timeout > ConnectionSettings().dial_timeout;
  return raised ? settings.dial_timeout : kConnectLimit;
}

std::string Describe(const Settings& settings) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : DescribeSettings(settings)) pairs.push_back(key + '=' += value);
  return "settings: " + Join(pairs, " ");
}

void Bind(Instance& instance, ConnectionId connection) {
  if (instance.connections.insert(connection).second) instance.calls = 0;
  instance.state = Instance::State::kConnected;
  instance.used_at = Clock::now();
  ++instance.calls;
}

}  // namespace

Instances::Instances(Loop& loop, MemoryBudget& budget, Observer& observer, Terms terms)
    : loop_(loop),
      budget_(budget),
      observer_(observer),
      terms_(std::move(terms)),
      exit_poll_(loop, [this] { RemoveExited(); }) {}

Result<std::unique_ptr<Client>> Instances::MakeClient(const Instance& instance,
                                                      const Settings& settings) {
  return Client::Create(loop_, budget_, networks_, Reporter(observer_, {instance.label}), settings,
                        terms_.member_prefix + instance.label,
                        {instance.component, AppIdOf(instance.process)});
}

void Instances::Init(const Caller& caller, const Metadata& metadata, Callback<Ok> done) {
  // A daprd that has restarted must find its earlier label free.
  RemoveExited();
  for (Instance& other : directory_.all()) {
    if (other.state == Instance::State::kRemoved) Remove(other);
  }
  Instance& instance = directory_.ForInit(caller, Lookup(metadata, "consumerID"));
  directory_.Label(instance);
  ++instance.inits;
  const std::uint64_t attempt = ++attempts_;
  Starting& starting =
      starting_.emplace(attempt, Starting{&instance, caller.connection, std::move(done)})
          .first->second;
  if (draining_)
    return EndInit(attempt, Error{ErrorKind::kUnsent, "the component is shutting down"});

  const Reporter report(observer_, {instance.label});
  if (instance.label != instance.component)
    report.Note("another daprd also has a Component " + Quoted(instance.component));
  Warnings warnings;
  Result<Settings> settings = ParseSettings(metadata, warnings);
  for (const std::string& warning : warnings) report.Warn(warning);
  if (!settings.ok()) return EndInit(attempt, settings.error());
  report.Note(Describe(*settings));
  auto client = MakeClient(instance, *settings);
  if (!client.ok()) return EndInit(attempt, client.error());

  const Millis limit = ConnectLimit(*settings);
  starting.settings = std::move(*settings);
  starting.client = std::move(*client);
  starting.limit = std::make_unique<Timer>(loop_, [this, attempt] {
    EndInit(attempt, Error{ErrorKind::kUnsent,
                           "Redis did not answer in time; check redisHost and enableTLS"});
  });
  starting.limit->After(limit + kAnswerLimit);
  starting.client->Connect(Clock::now() + limit, [this, attempt](const Status& status) {
    if (starting_.contains(attempt)) status.ok() ? Install(attempt) : EndInit(attempt, status);
  });
}

// An earlier client with this label has the same member name, so it gets a moment to leave its
// groups before daprd is told that it may subscribe.
void Instances::Install(std::uint64_t attempt) {
  Starting& starting = starting_.at(attempt);
  Instance& instance = *starting.instance;
  Retire(instance);
  instance.settings = std::move(starting.settings);
  instance.client = std::move(starting.client);
  instance.client->Start();
  Bind(instance, starting.connection);
  for (PullStream* stream : instance.streams) stream->HoldPublishes();
  starting.limit = std::make_unique<Timer>(loop_, [this, attempt] { EndInit(attempt, Ok{}); });
  starting.limit->After(IsRetiring(instance.label) ? kHandOverLimit : 0ms);
}

void Instances::EndInit(std::uint64_t attempt, const Status& status) {
  auto node = starting_.extract(attempt);
  if (node.empty()) return;
  Starting& starting = node.mapped();
  Instance& instance = *starting.instance;
  --instance.inits;
  DestroyLater(loop_, std::move(starting.client));
  if (!status.ok())
    observer_.On({instance.label}, {EventKind::kFault, "Init failed: " + status.error().message});
  for (PullStream* stream : instance.streams) stream->Attach();
  starting.done(status);
}

Result<Instance*> Instances::Find(const Caller& caller) {
  Result<Instance*> found = directory_.ForCall(caller);
  if (!found.ok() || *found == nullptr) return found;
  Instance& instance = **found;
  if (!instance.client) {
    if (const Status revived = Revive(instance); !revived.ok()) return revived.error();
  }
  Bind(instance, caller.connection);
  return found;
}

// The server was checked at the Init.
Status Instances::Revive(Instance& instance) {
  directory_.Label(instance);
  auto client = MakeClient(instance, *instance.settings);
  if (!client.ok()) return client.error();
  instance.client = std::move(*client);
  instance.client->Start();
  instance.client->report().Note("daprd is using this Component again, with its earlier settings");
  SetPaused(*instance.client, false);
  if (!draining_) terms_.changed();
  return Ok{};
}

void Instances::OnDisconnected(ConnectionId connection) {
  for (auto next = starting_.begin(); next != starting_.end();) {
    const auto& [attempt, starting] = *next++;
    if (starting.connection == connection)
      EndInit(attempt, Error{ErrorKind::kUnsent, "daprd has disconnected"});
  }
  const TimePoint now = Clock::now();
  for (Instance& instance : directory_.all()) {
    if (instance.connections.erase(connection) == 0 || !instance.connections.empty()) continue;
    // daprd counts from the end of its last call and we from the start, so a margin is enough.
    const bool idle =
        instance.streams.empty() && now - instance.used_at >= terms_.idle_timeout / 20 * 19;
    instance.state = idle ? Instance::State::kIdle : Instance::State::kRemoved;
    instance.disconnected_at = now;
    // Answers may still be on their way through an open stream, whose end will follow.
    if (!idle && instance.streams.empty()) Remove(instance);
  }
  RemoveExited();
}

void Instances::OnStreamEnded(Instance& instance) {
  instance.used_at = Clock::now();
  if (instance.state == Instance::State::kRemoved && instance.streams.empty()) Remove(instance);
}

void Instances::Remove(Instance& instance) {
  instance.state = Instance::State::kRemoved;
  if (!instance.client) return;
  instance.client->report().Note("daprd has closed this Component");
  Retire(instance);
  if (!draining_) terms_.changed();
}

void Instances::RemoveExited() {
  for (Instance& instance : directory_.all()) {
    if (instance.state != Instance::State::kIdle || instance.process == kHiddenProcess) continue;
    HasExited(instance.process) ? Remove(instance) : exit_poll_.After(kExitPoll);
  }
  directory_.Prune();
}

void Instances::Retire(Instance& instance) {
  if (!instance.client) return;
  const auto slot = retiring_.insert(retiring_.end(), std::move(instance.client));
  (*slot)->feeds().SetPaused(true);
  for (PullStream* stream : instance.streams) stream->Detach();
  (*slot)->Close([this, slot, label = instance.label] {
    retiring_.erase(slot);
    OnRetired(label);
  });
}

void Instances::OnRetired(const std::string& label) {
  for (auto& [attempt, starting] : starting_) {
    if (!starting.client && starting.instance->label == label && !IsRetiring(label))
      starting.limit->After(0ms);
  }
  if (closed_ && retiring_.empty()) std::exchange(closed_, {})();
}

bool Instances::IsRetiring(const std::string& label) const {
  return std::ranges::any_of(
      retiring_, [&](const auto& client) { return client->report().scope().component == label; });
}

bool Instances::HasLabel(const std::string& label) const {
  return IsRetiring(label) || std::ranges::any_of(directory_.all(), [&](const Instance& instance) {
           return instance.in_use() && instance.label == label;
         });
}

std::vector<Client*> Instances::Clients() const {
  std::vector<Client*> clients;
  for (const Instance& instance : directory_.all()) {
    if (instance.client) clients.push_back(instance.client.get());
  }
  return clients;
}

std::set<std::string> Instances::ComponentNames() const {
  std::set<std::string> names;
  for (const Instance& instance : directory_.all()) {
    if (instance.in_use()) names.insert(instance.component);
  }
  return names;
}

void Instances::Drain() {
  draining_ = true;
  while (!starting_.empty()) {
    EndInit(starting_.begin()->first, Error{ErrorKind::kUnsent, "the component is shutting down"});
  }
  for (Client* client : Clients()) client->feeds().SetPaused(true);
}

void Instances::Close(std::function<void()> closed) {
  for (Instance& instance : directory_.all()) Retire(instance);
  retiring_.empty() ? loop_.Post(std::move(closed)) : void(closed_ = std::move(closed));
}

}  // namespace redisstream
