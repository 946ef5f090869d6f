#pragma once

#include <map>
#include <set>

#include "component/daprd.h"
#include "component/ops/socket_file.h"
#include "component/options.h"
#include "redisstream/io/http_client.h"
#include "redisstream/model/event.h"

namespace redisstream {

// A daprd that has outlived an earlier process of ours neither calls Init nor subscribes again.
// This notices that, and with --restart-daprd asks that daprd to exit: never after an Init, and
// never again once it has answered.
class Recovery {
 public:
  Recovery(Loop& loop, Reporter report, const Options& options, const SocketFile& socket);

  void OnInit(const Caller& caller);

  // A call found no instance. With an empty `cause`, that is because there was no Init. Returns
  // what to tell the caller.
  std::string OnRefused(const Caller& caller, std::string cause);
  void OnServed(const Caller& caller);
  void OnDisconnected(ConnectionId connection);

  // Notes for the next process which Components it should expect an Init for.
  void OnComponentsChanged(std::set<std::string> names);

  void Stop();

  // Why daprd is not being served. Empty if it is.
  [[nodiscard]] std::string Problem() const;

 private:
  void Ask(const std::string& path, bool post, Callback<HttpResponse> done);
  void CheckHealth();
  void CheckComponents();
  void RestartDaprd();
  void WarnOfMissing();

  const Reporter report_;
  const Options& options_;
  const SocketFile& socket_;
  bool orphaned_;  // As far as we know, a daprd depends on an earlier process.
  bool stopped_ = false;
  int unanswered_ = 0;  // Requests to exit.
  bool had_init_ = false;
  std::set<std::string> initialised_;
  struct Refusal {
    Caller caller;
    std::string cause;
  };
  std::map<ConnectionId, Refusal> refused_;  // Until that daprd disconnects or calls Init.
  std::set<std::string> missing_;  // The earlier process served these, and they have had no Init.
  HttpClient http_;
  Timer poll_;
  Timer inits_over_;
};

}  // namespace redisstream
