// Puts the parts together, and takes them apart in order.
#include "component/process.h"

#include <sys/resource.h>
#include <sysexits.h>

#include "component/ops/http_server.h"
#include "component/ops/log.h"
#include "component/ops/metrics.h"
#include "component/ops/readiness.h"
#include "component/rpc/server.h"
#include "redisstream/io/system.h"
#include "redisstream/model/settings_checks.h"

namespace redisstream {
namespace {

constexpr Millis kDrainPoll = 20ms;

// A Cluster that refuses tracking takes a connection for each topic.
void RaiseOpenFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Process : Observer {
 public:
  Process(Loop& loop, MemoryBudget& budget, Log& log, const Options& options, SocketFile& socket)
      : loop_(loop),
        log_(log),
        options_(options),
        socket_(socket),
        report_(*this, {}),
        instances_(loop, budget, *this,
                   {std::string(kOwnPrefix) + HostName() + ':' + socket.path() + ':',
                    options.daprd_idle_timeout,
                    [this] { recovery_.OnComponentsChanged(instances_.ComponentNames()); }}),
        recovery_(loop, report_, options, socket),
        service_(instances_, recovery_),
        server_(loop, service_),
        drain_(loop, [this] { AwaitDaprd(); }) {}

  // No call can come before the socket is published, so until then nothing else runs.
  Status Run() {
    loop_.OnTerminate([this] { Drain(); });
    if (options_.http_address) {
      auto http = HttpServer::Start(loop_, *options_.http_address, Routes());
      if (!http.ok()) return http.error();
      http_ = std::move(*http);
    }
    if (Status bound = server_.Listen(socket_.private_path()); !bound.ok()) return bound;
    Status shown = Ok{};
    loop_.RunNow([&] {
      shown = socket_.Publish(options_.socket_mode);
      if (!shown.ok()) return server_.Stop([this] { loop_.Stop(); });
      report_.Note("dapr-redisstream " REDISSTREAM_VERSION " is listening on " + socket_.path());
    });
    loop_.Run();
    return shown;
  }

 private:
  void On(const Scope& scope, const Event& event) override {
    log_.On(scope, event);
    if (options_.http_address) metrics_.On(scope, event);
  }

  HttpServer::Routes Routes() {
    const auto check = [this](const std::function<void(std::string)>& done) {
      if (grace_end_ != kNever) return done("shutting down");
      CheckReadiness(instances_, recovery_, done);
    };
    return {{"/healthz",
             [](const auto& reply) {
               reply({200, "ok\n"});
             }},
            {"/readyz",
             [check](const auto& reply) {
               check([reply](const std::string& problem) {
                 reply({problem.empty() ? 200 : 503, (problem.empty() ? "ok" : problem) + '\n'});
               });
             }},
            {"/metrics", [this, check](const auto& reply) {
               check([this, reply](const std::string& problem) {
                 reply({200, metrics_.Scrape(instances_, problem.empty(), log_.dropped_lines())});
               });
             }}};
  }

  // A second signal ends the grace period.
  void Drain() {
    if (stopping_) return;
    const bool first = grace_end_ == kNever;
    grace_end_ = Clock::now() + (first ? options_.shutdown_grace : 0ms);
    if (first)
      report_.Note("shutting down: no more deliveries, and serving daprd until it disconnects");
    recovery_.Stop();
    instances_.Drain();
    drain_.After(0ms);
  }

  void AwaitDaprd() {
    const bool connected = server_.HasConnections();
    if (connected && Clock::now() < grace_end_) return drain_.After(kDrainPoll);
    stopping_ = true;
    socket_.Withdraw();
    if (!connected) socket_.SetServedDaprd(false);
    service_.Stop();
    instances_.Close([this] { server_.Stop([this] { loop_.Stop(); }); });
  }

  Loop& loop_;
  Log& log_;
  const Options& options_;
  SocketFile& socket_;
  Metrics metrics_;
  const Reporter report_;
  Instances instances_;
  Recovery recovery_;
  Service service_;
  RpcServer server_;
  TimePoint grace_end_ = kNever;
  bool stopping_ = false;
  Timer drain_;
  std::unique_ptr<HttpServer> http_;
};

Status Run(Loop& loop, MemoryBudget& budget, Log& log, const Options& options) {
  auto socket = SocketFile::Claim(options.socket_folder, options.name);
  if (!socket.ok()) return socket.error();
  return Process(loop, budget, log, options, **socket).Run();
}

// Returns the exit status, having logged the reason for it.
int RunToExit(Loop& loop, Log& log, const Options& options) {
  const int own_handles = loop.handles();
  MemoryBudget budget(options.memory_budget, loop);
  const Status status = Run(loop, budget, log, options);
  log.Flush();  // First, or Settle would wait for the log's timer.
  loop.Settle();
  log.Flush();
  const int left_over = loop.handles() - own_handles;
  if (!status.ok()) {
    log.On({}, {EventKind::kFault, status.error().message});
    return 1;
  }
  if (left_over != 0) {
    log.On({}, {EventKind::kFault,
                "stopped with " + std::to_string(left_over) + " timers or sockets left over"});
    return EX_SOFTWARE;
  }
  log.On({}, {EventKind::kNotice, "stopped"});
  return 0;
}

}  // namespace

int Serve(const Options& options) {
  RaiseOpenFileLimit();
  Loop loop;
  Log log(loop, options);
  const int status = RunToExit(loop, log, options);
  log.Finish();
  return status;
}

}  // namespace redisstream
