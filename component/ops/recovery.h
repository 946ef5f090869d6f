#pragma once

#include <map>
#include <set>

#include "component/daprd.h"
#include "component/ops/daprd_api.h"
#include "component/ops/socket_file.h"
#include "component/options.h"
#include "redisstream/model/event.h"

namespace redisstream {

// A daprd that has outlived an earlier process of ours neither calls Init nor subscribes again.
// This notices that, and with --restart-daprd restarts that daprd: never after an Init, and never
// again once it has agreed or refused. After the first Init it goes through the same steps short of
// the last, so that whatever would prevent healing shows before the first crash.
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

  // Why daprd is not being served, or could not be healed. Empty if all is well.
  [[nodiscard]] std::string Problem() const;

 private:
  // Wraps the handler of a call to daprd. An answer that the first Init has overtaken is dropped.
  Callback<HttpResponse> Then(Callback<HttpResponse> handler);
  void CheckHealth();
  void CheckComponents();
  void Rehearse(const HttpResponse& response);
  void NoteUnreachable(const std::string& cause);
  void SetObstacle(const std::string& obstacle);
  void Heal(const std::optional<DaprdMetadata>& metadata);
  std::optional<pid_t> ProcessToSignal(const std::optional<DaprdMetadata>& metadata);
  void AskToExit();
  void WarnOfMissing();

  const Reporter report_;
  const Options& options_;
  const SocketFile& socket_;
  bool orphaned_;  // As far as we know, a daprd depends on an earlier process.
  bool stopped_ = false;
  int unanswered_ = 0;   // Requests to exit.
  bool asking_ = false;  // A call to daprd is under way.
  bool signalled_ = false;
  bool had_init_ = false;
  TimePoint api_due_ = kNever;  // By this time, the daprd that called Init should serve its API.
  FaultState obstacle_;         // What would prevent healing.
  std::set<std::string> initialised_;
  struct Refusal {
    Caller caller;
    std::string cause;
  };
  std::map<ConnectionId, Refusal> refused_;  // Until that daprd disconnects or calls Init.
  std::set<std::string> missing_;  // The earlier process served these, and they have had no Init.
  DaprdApi daprd_;
  Timer poll_;
  Timer inits_over_;
};

}  // namespace redisstream
