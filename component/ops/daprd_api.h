// The way to the one daprd that self-healing watches: its HTTP API, and its process.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

#include "component/options.h"
#include "redisstream/io/http_client.h"

namespace redisstream {

// What daprd says of itself at /v1.0/metadata.
struct DaprdMetadata {
  std::string app_id;
  std::string version;
  bool uses_us = false;    // It has a Component of our type.
  bool streaming = false;  // A streaming subscription is open.
};

class DaprdApi {
 public:
  // The calls need `options.restart_daprd`. Make one at a time.
  DaprdApi(Loop& loop, const Options& options) : options_(options), http_(loop) {}

  // daprd passes this only after its Components' Init, so one that is starting never does.
  void CheckHealth(Callback<HttpResponse> done);
  void GetMetadata(Callback<HttpResponse> done);
  void AskToExit(Callback<HttpResponse> done);

  // Nothing if the response is not daprd's metadata.
  [[nodiscard]] std::optional<DaprdMetadata> Parse(const HttpResponse& response) const;

  // The process of the daprd that gave this metadata, if it is sure to reload on SIGHUP. Otherwise
  // the reason why it must not get that signal.
  [[nodiscard]] Result<pid_t> FindReloadable(const DaprdMetadata& metadata) const;

  // A daprd that was forced to exit leaves its API's sockets, and the next one cannot bind them.
  void RemoveStaleSockets() const;

  // The socket or the address that the calls go to.
  [[nodiscard]] std::string Where() const;

 private:
  [[nodiscard]] HttpRequest RequestFor(const std::string& path) const;
  [[nodiscard]] std::vector<std::filesystem::path> Sockets(std::string_view protocol) const;
  [[nodiscard]] std::string HttpSocket() const;

  const Options& options_;
  HttpClient http_;
};

}  // namespace redisstream
