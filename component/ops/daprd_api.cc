#include "component/ops/daprd_api.h"

#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <tuple>

#include "component/daprd.h"
#include "component/ops/listeners.h"

#include "redisstream/io/system.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

std::string JsonText(const nlohmann::json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

bool ListsType(const nlohmann::json& metadata, const char* list, std::string_view type) {
  const auto items = metadata.value(list, nlohmann::json::array());
  return std::any_of(items.begin(), items.end(), [&](const nlohmann::json& item) {
    return EqualsIgnoringCase(JsonText(item, "type"), type);
  });
}

// SIGHUP kills a daprd before 1.18, and can hang 1.18.0 for good if it hosts workflows. A version
// such as "edge" or "1.19.0-rc.1" proves nothing.
bool ReloadsOnSighup(const std::string& version) {
  std::vector<std::int64_t> numbers;
  for (const std::string& part : Split(version, ".")) {
    const auto number = ParseInteger(part);
    if (!number) return false;
    numbers.push_back(*number);
  }
  return numbers.size() == 3 &&
         std::tie(numbers[0], numbers[1], numbers[2]) >= std::tuple(1, 18, 1);
}

}  // namespace

void DaprdApi::CheckHealth(Callback<HttpResponse> done) {
  http_.Send(RequestFor("/v1.0/healthz/outbound"), std::move(done));
}

void DaprdApi::GetMetadata(Callback<HttpResponse> done) {
  http_.Send(RequestFor("/v1.0/metadata"), std::move(done));
}

void DaprdApi::AskToExit(Callback<HttpResponse> done) {
  HttpRequest request = RequestFor("/v1.0/shutdown");
  // The plain shutdown hangs while a streaming subscription is open.
  request.headers.emplace_back("dapr-force-shutdown: true");
  request.body = "";
  http_.Send(std::move(request), std::move(done));
}

std::optional<DaprdMetadata> DaprdApi::Parse(const HttpResponse& response) const {
  const auto metadata = nlohmann::json::parse(response.body, nullptr, false);
  if (response.status != 200 || !metadata.is_object()) return {};
  return DaprdMetadata{JsonText(metadata, "id"), JsonText(metadata, "runtimeVersion"),
                       ListsType(metadata, "components", "pubsub." + options_.name),
                       ListsType(metadata, "subscriptions", "STREAMING")};
}

Result<pid_t> DaprdApi::FindReloadable(const DaprdMetadata& metadata) const {
  if (!ReloadsOnSighup(metadata.version))
    return Invalid("that needs daprd 1.18.1 or later, and this is " + Quoted(metadata.version));
  if (metadata.streaming) return Invalid("its reload would hang on an open streaming subscription");
  std::optional<pid_t> process;
  if (const std::string socket = HttpSocket(); !socket.empty()) {
    process = ListenerOn(socket);
  } else if (const Address address = options_.restart_daprd.value_or(Address{});
             address.host == "127.0.0.1" || address.host == "::1" || address.host == "localhost") {
    process = ListenerOnPort(address.port);
  }
  // The app ID tells daprd from a proxy in front of it, which the signal might kill.
  if (!process || metadata.app_id.empty() || AppIdOf(*process) != metadata.app_id ||
      kill(*process, 0) != 0) {
    return Invalid("we cannot see or signal its process at " + Where() +
                   "; it must share our PID namespace, user and group");
  }
  return *process;
}

void DaprdApi::RemoveStaleSockets() const {
  for (const char* protocol : {"http", "grpc"}) {
    for (const std::filesystem::path& socket : Sockets(protocol))
      if (IsStale(socket)) unlink(socket.c_str());
  }
}

std::string DaprdApi::Where() const {
  const std::string socket = HttpSocket();
  return socket.empty() ? options_.restart_daprd.value_or(Address{}).ToString() : socket;
}

HttpRequest DaprdApi::RequestFor(const std::string& path) const {
  HttpRequest request{
      .url = "http://" + options_.restart_daprd.value_or(Address{}).ToString() + path,
      .direct = true,
      .timeout = 3s,
      .unix_socket = HttpSocket()};
  if (const std::string token = Environment("DAPR_API_TOKEN"); !token.empty())
    request.headers.push_back("dapr-api-token: " + token);
  return request;
}

// daprd names them dapr-APPID-http.socket and dapr-APPID-grpc.socket.
std::vector<std::filesystem::path> DaprdApi::Sockets(std::string_view protocol) const {
  const std::string ending = '-' + std::string(protocol) + ".socket";
  std::vector<std::filesystem::path> sockets;
  for (const std::filesystem::path& path : PathsIn(options_.daprd_api_folder)) {
    const std::string name = path.filename();
    if (name.starts_with("dapr-") && name.ends_with(ending)) sockets.push_back(path);
  }
  return sockets;
}

// Empty unless there is exactly one: among several, we could not tell which daprd is ours.
std::string DaprdApi::HttpSocket() const {
  const std::vector<std::filesystem::path> sockets = Sockets("http");
  return sockets.size() == 1 ? sockets.front().string() : "";
}

}  // namespace redisstream
