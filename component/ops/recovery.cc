#include "component/ops/recovery.h"

#include <csignal>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr Millis kPoll = 500ms;
constexpr Millis kBetweenInits = 5s;
constexpr Millis kInitToApi = 10s;
constexpr Millis kLongestReload = 30s;
constexpr int kMostRequests = 3;
constexpr std::size_t kMostNames = 100;
constexpr std::string_view kOrphaned =
    "this process has restarted, and the subscriptions of a daprd that outlived it are dead: daprd "
    "must be restarted";

std::string Uninitialised(const std::string& instance) {
  return "the Component " + Quoted(instance) +
         " has had no Init since this process started: daprd must be restarted";
}

bool Succeeded(const Result<HttpResponse>& response) {
  return response.ok() && response->status / 100 == 2;
}

std::string FailureOf(const Result<HttpResponse>& response) {
  return response.ok() ? "HTTP " + std::to_string(response->status) : response.error().message;
}

}  // namespace

Recovery::Recovery(Loop& loop, Reporter report, const Options& options, const SocketFile& socket)
    : report_(std::move(report)),
      options_(options),
      socket_(socket),
      orphaned_(socket.ServedDaprd()),
      missing_(socket.ServedInstances()),
      daprd_(loop, options),
      poll_(loop, [this] { CheckHealth(); }),
      inits_over_(loop, [this] { WarnOfMissing(); }) {
  if (orphaned_) report_.Warn(kOrphaned);
  if (options.restart_daprd) poll_.After(0ms);
}

void Recovery::OnInit(const Caller& caller) {
  if (!std::exchange(had_init_, true) && options_.restart_daprd && !stopped_ && !asking_)
    poll_.After(kPoll);
  api_due_ = Clock::now() + kInitToApi;
  daprd_.RemoveStaleSockets();  // A daprd that is starting binds them after its Components' Init.
  if (initialised_.size() < kMostNames) initialised_.insert(caller.component);
  std::erase_if(refused_, [&](const auto& entry) {
    const Caller& refused = entry.second.caller;
    return refused.component == caller.component && refused.process == caller.process &&
           (caller.process != kHiddenProcess || refused.connection == caller.connection);
  });
  missing_.erase(caller.component);
  socket_.SetServedDaprd(true, initialised_);
  inits_over_.At(missing_.empty() ? kNever : Clock::now() + kBetweenInits);
}

// Only a warning: an old daprd that reloads one Component looks just like a new one that no longer
// has the others.
void Recovery::WarnOfMissing() {
  std::vector<std::string> names;
  names.reserve(missing_.size());
  for (const std::string& instance : missing_) names.push_back(Quoted(instance));
  report_.Warn(
      "no Init since this process restarted for " + Join(names, ", ") +
      ": unless such a Component was removed, its subscriptions are dead until daprd is restarted");
  missing_.clear();
}

std::string Recovery::OnRefused(const Caller& caller, std::string cause) {
  if (cause.empty()) cause = Uninitialised(caller.component);
  orphaned_ = true;
  refused_.insert_or_assign(caller.connection, Refusal{caller, cause});
  report_({EventKind::kFault, cause});
  return cause;
}

void Recovery::OnServed(const Caller& caller) {
  const auto found = refused_.find(caller.connection);
  if (found != refused_.end() && found->second.caller.component == caller.component)
    refused_.erase(found);
}

void Recovery::OnDisconnected(ConnectionId connection) { refused_.erase(connection); }

void Recovery::OnComponentsChanged(std::set<std::string> names) {
  initialised_ = std::move(names);
  socket_.SetServedDaprd(true, initialised_);
}

void Recovery::Stop() {
  stopped_ = true;
  poll_.At(kNever);
  inits_over_.At(kNever);
}

std::string Recovery::Problem() const {
  if (!refused_.empty()) return refused_.begin()->second.cause;
  return orphaned_ && !had_init_ ? std::string(kOrphaned) : obstacle_.cause();
}

Callback<HttpResponse> Recovery::Then(Callback<HttpResponse> handler) {
  asking_ = true;
  return [this, had_init = had_init_, handler = std::move(handler)](Result<HttpResponse> response) {
    asking_ = false;
    if (stopped_) return;
    had_init == had_init_ ? handler(std::move(response)) : poll_.After(kPoll);
  };
}

void Recovery::CheckHealth() {
  daprd_.CheckHealth(Then([this](const Result<HttpResponse>& response) {
    Succeeded(response) ? CheckComponents() : NoteUnreachable(FailureOf(response));
  }));
}

void Recovery::CheckComponents() {
  daprd_.GetMetadata(Then([this](const Result<HttpResponse>& response) {
    if (!response.ok()) return NoteUnreachable(FailureOf(response));
    if (had_init_) return Rehearse(*response);
    const auto metadata = daprd_.Parse(*response);
    (metadata ? metadata->uses_us : orphaned_) ? Heal(metadata) : poll_.After(10 * kPoll);
  }));
}

// daprd gives no way to learn whether it would allow a shutdown, short of asking for one.
void Recovery::Rehearse(const HttpResponse& response) {
  if (response.status == 401) {
    SetObstacle("daprd refuses our API token (HTTP 401); set DAPR_API_TOKEN to daprd's own");
    return poll_.After(10 * kPoll);
  }
  obstacle_.Clear(report_);
  const auto metadata = daprd_.Parse(response);
  if (!metadata) {
    report_.Warn("self-healing may not work: daprd hides its metadata (" + FailureOf(response) +
                 "); if it has an API allow list, that must permit shutdown");
  } else if (!metadata->uses_us) {
    if (Clock::now() < api_due_) return poll_.After(kPoll);
    return report_.Warn("self-healing may not work: the daprd at " + daprd_.Where() +
                        " has no Component of type pubsub." + options_.name);
  }
  const bool by_signal = ProcessToSignal(metadata).has_value();
  if (metadata) {
    report_.Note("self-healing can reach daprd at " + daprd_.Where() +
                 (by_signal ? ", and would send it SIGHUP" : ", and would ask it to exit"));
  }
}

void Recovery::NoteUnreachable(const std::string& cause) {
  if (Clock::now() >= api_due_) {
    SetObstacle("daprd's API does not answer at " + daprd_.Where() + " (" + cause +
                "); check --restart-daprd, and --daprd-api-folder if daprd uses Unix sockets");
  }
  poll_.After(kPoll);
}

void Recovery::SetObstacle(const std::string& obstacle) {
  const std::string cause = "self-healing will not work: " + obstacle;
  if (cause != obstacle_.cause()) obstacle_.Fail(report_, cause);
}

void Recovery::Heal(const std::optional<DaprdMetadata>& metadata) {
  orphaned_ = true;
  const auto process = signalled_ ? std::nullopt : ProcessToSignal(metadata);
  if (!process || kill(*process, SIGHUP) != 0) return AskToExit();
  report_.Warn(
      "sent daprd SIGHUP, so that it reloads: its subscriptions died with our earlier process");
  signalled_ = true;
  poll_.After(kLongestReload);  // With no Init by then, it is asked to exit.
}

// Nothing unless the user chose SIGHUP and it is safe. Warns of a choice that cannot be followed.
std::optional<pid_t> Recovery::ProcessToSignal(const std::optional<DaprdMetadata>& metadata) {
  if (options_.restart_daprd_by != "sighup") return {};
  const Result<pid_t> process =
      metadata ? daprd_.FindReloadable(*metadata) : Invalid("it does not tell us its version");
  if (process.ok()) return *process;
  report_.Warn("self-healing will make daprd exit, and not send it SIGHUP: " +
               process.error().message);
  return {};
}

void Recovery::AskToExit() {
  report_.Warn(
      "asking daprd to exit, so that it is restarted: its subscriptions died with our earlier "
      "process");
  daprd_.AskToExit(Then([this](const Result<HttpResponse>& response) {
    if (Succeeded(response)) return;
    // A daprd too busy to answer is still orphaned. One that did exit will call Init.
    if (!response.ok() && ++unanswered_ < kMostRequests) return poll_.After(kPoll);
    report_(
        {EventKind::kFault, "daprd did not agree to exit (" + FailureOf(response) +
                                "); restart it, and check DAPR_API_TOKEN and its API allow list"});
  }));
}

}  // namespace redisstream
