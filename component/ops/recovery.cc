#include "component/ops/recovery.h"

#include <nlohmann/json.hpp>

#include "redisstream/io/system.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr Millis kPoll = 500ms;
constexpr Millis kBetweenInits = 5s;
constexpr int kMostRequests = 3;
constexpr std::size_t kMostNames = 100;
constexpr std::string_view kOrphaned =
    "this process has restarted, and the subscriptions of a daprd that outlived it are dead: daprd "
    "must be restarted";

std::string Uninitialised(const std::string& instance) {
  return "the Component " + Quoted(instance) +
         " has had no Init since this process started: daprd must be restarted";
}

// Whether daprd's metadata lists a Component of this type. Nothing if it is not daprd's metadata.
std::optional<bool> ListsType(const std::string& body, const std::string& type) {
  const auto metadata = nlohmann::json::parse(body, nullptr, false);
  if (!metadata.is_object()) return {};
  const auto components = metadata.value("components", nlohmann::json::array());
  return std::any_of(components.begin(), components.end(), [&](const nlohmann::json& component) {
    return component.contains("type") && component["type"].is_string() &&
           EqualsIgnoringCase(component["type"].get<std::string>(), type);
  });
}

}  // namespace

Recovery::Recovery(Loop& loop, Reporter report, const Options& options, const SocketFile& socket)
    : report_(std::move(report)),
      options_(options),
      socket_(socket),
      orphaned_(socket.ServedDaprd()),
      missing_(socket.ServedInstances()),
      http_(loop),
      poll_(loop, [this] { CheckHealth(); }),
      inits_over_(loop, [this] { WarnOfMissing(); }) {
  if (orphaned_) report_.Warn(kOrphaned);
  if (options.restart_daprd) poll_.After(0ms);
}

void Recovery::OnInit(const Caller& caller) {
  had_init_ = true;
  if (initialised_.size() < kMostNames) initialised_.insert(caller.component);
  std::erase_if(refused_, [&](const auto& entry) {
    const Caller& refused = entry.second.caller;
    return refused.component == caller.component && refused.process == caller.process &&
           (caller.process != kHiddenProcess || refused.connection == caller.connection);
  });
  missing_.erase(caller.component);
  socket_.SetServedDaprd(true, initialised_);
  Stop();
  if (!missing_.empty()) inits_over_.After(kBetweenInits);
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
  return orphaned_ && !had_init_ ? std::string(kOrphaned) : "";
}

void Recovery::Ask(const std::string& path, bool post, Callback<HttpResponse> done) {
  HttpRequest request{
      .url = "http://" + options_.restart_daprd->ToString() + path, .direct = true, .timeout = 3s};
  if (const std::string token = Environment("DAPR_API_TOKEN"); !token.empty()) {
    request.headers.push_back("dapr-api-token: " + token);
  }
  if (post) {
    // The plain shutdown hangs while a streaming subscription is open.
    request.headers.emplace_back("dapr-force-shutdown: true");
    request.body = "";
  }
  http_.Send(std::move(request), [this, done = std::move(done)](Result<HttpResponse> response) {
    if (!stopped_) done(std::move(response));
  });
}

// daprd answers this only after its Components' Init, so one that is starting never passes.
void Recovery::CheckHealth() {
  Ask("/v1.0/healthz/outbound", false, [this](const Result<HttpResponse>& response) {
    response.ok() && response->status / 100 == 2 ? CheckComponents() : poll_.After(kPoll);
  });
}

void Recovery::CheckComponents() {
  Ask("/v1.0/metadata", false, [this](const Result<HttpResponse>& response) {
    if (!response.ok()) return poll_.After(kPoll);
    const auto listed = response->status == 200
                            ? ListsType(response->body, "pubsub." + options_.name)
                            : std::nullopt;
    listed.value_or(orphaned_) ? RestartDaprd() : poll_.After(10 * kPoll);
  });
}

void Recovery::RestartDaprd() {
  orphaned_ = true;
  report_.Warn(
      "asking daprd to exit, so that it is restarted: its subscriptions died with our earlier "
      "process");
  Ask("/v1.0/shutdown", true, [this](const Result<HttpResponse>& response) {
    if (response.ok() && response->status / 100 == 2) return;
    // A daprd too busy to answer is still orphaned. One that did exit will call Init, which stops
    // us.
    if (!response.ok() && ++unanswered_ < kMostRequests) return poll_.After(kPoll);
    const std::string cause =
        response.ok() ? "HTTP " + std::to_string(response->status) : response.error().message;
    report_(
        {EventKind::kFault, "daprd did not agree to exit (" + cause +
                                "); restart it, and check DAPR_API_TOKEN and its API allow list"});
  });
}

}  // namespace redisstream
