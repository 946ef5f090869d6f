#include "redisstream/store/probe.h"

#include <map>

#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"
#include "redisstream/store/script_call.h"

namespace redisstream {
namespace {

std::string ProbeKey(std::string_view name, int slot = 0) {
  return std::string(kOwnPrefix) + "{probe" + std::to_string(slot) + "}:" + std::string(name);
}

Error Denied(const std::string& cause, const std::string& rule) {
  return {ErrorKind::kDenied, cause + "; add " + rule + " to this Redis user's ACL"};
}

// Turns a refusal by the ACL into the rule that lifts it.
Error Explain(const Error& error, const std::string& command_rule) {
  const std::string cause = error.message.substr(0, error.message.find(" (for the key"));
  if (Contains(cause, "NOPERM") && Contains(cause, "to access")) {
    return Denied(cause, "~" + std::string(kOwnPrefix) + "*");
  }
  if (Contains(cause, "NOPERM")) return Denied(cause, command_rule);
  // Inside the script, only TIME runs unguarded. The wording changed in Redis 7.2.
  if (Contains(cause, "can't run this command") || Contains(cause, "ACL failure")) {
    return Denied(cause, "+time");
  }
  return error;
}

// A TLS port hangs up on plain text, just as a proxy with no server behind it does. Only a server
// that has never answered can be the former, so only the probe mentions it.
Error ExplainHangUp(Error error) {
  if (Contains(error.message, ", before any answer")) {
    error.message += "; a proxy or a firewall can do that, and so can a port that needs enableTLS";
  }
  return error;
}

class Prober : public std::enable_shared_from_this<Prober> {
 public:
  Prober(Backend& backend, TimePoint deadline, Callback<Ok> done)
      : backend_(backend), deadline_(deadline), done_(std::move(done)) {}

  // XAUTOCLAIM came with Redis 6.2, and a server that has it answers that there is no such group.
  void CheckVersion() {
    const std::string key = ProbeKey("stream");
    Send({key, {"XAUTOCLAIM", key, "probe", "probe", "0", "0"}},
         [this](const Result<Reply>& reply) {
           if (reply.ok()) return CheckTheRest();
           const Error& error = reply.error();
           if (error.message.starts_with("ERR unknown command")) return ExplainOldServer();
           const bool answered =
               error.kind == ErrorKind::kNoGroup || Contains(error.message, "NOPERM");
           answered ? CheckTheRest() : done_(ExplainHangUp(error));
         });
  }

 private:
  void Send(Request request, Callback<Reply> next) {
    request.repeatable = true;
    backend_.router.control().Send(
        std::move(request),
        [self = shared_from_this(), next = std::move(next)](Result<Reply> reply) {
          next(std::move(reply));
        },
        deadline_);
  }

  void ExplainOldServer() {
    Send({"", {"HELLO", "2"}}, [this](const Result<Reply>& reply) {
      const bool sentinel = reply.ok() && reply->Field("mode").text == "sentinel";
      done_(Error{ErrorKind::kDenied,
                  sentinel ? "redisHost names a sentinel; set failover: true and sentinelMasterName"
                           : "this server lacks stream commands that we need; Redis 6.2 or later, "
                             "or Valkey, is required"});
    });
  }

  // These share one round trip. They wait for the first answer, so that the time taken to connect
  // does not count against the reading of Redis's clock.
  void CheckTheRest() {
    CheckSlots();
    CheckTransactions();
    // A connection's first call of a script is an EVAL, so only a second one tries EVALSHA.
    CheckCommands("+eval +evalsha");
    CheckCommands("+evalsha");
  }

  // A cluster node answers for its own slots like any server, so several slots are tried.
  // That only finds a redisType left out, and with a cluster it would need every shard to be up.
  void CheckSlots() {
    constexpr int kSlots = 8;
    if (backend_.router.cluster()) return;
    for (int slot = 1; slot < kSlots; ++slot) {
      const std::string key = ProbeKey("stream", slot);
      Check({key, {"EXISTS", key}}, "+exists");
    }
  }

  void CheckTransactions() {
    Request request(ProbeKey("stream"), {"MULTI"});
    request.Add({"EXEC"});
    Check(std::move(request), "+multi +exec");
  }

  void CheckCommands(const char* rule) {
    ScriptCall call("probe", {ProbeKey("stream"), ProbeKey("hash"), ProbeKey("set")});
    Check(call.ToRequest(), rule, [this, asked = Clock::now()](Reply& reply) -> Status {
      const auto parse = [&](Reply& record) {
        const Fields fields(record);
        backend_.clock.Sample(fields.Number("now"), asked);
        return fields.Text("forbidden");
      };
      const auto forbidden = Decode<std::string>(parse, reply);
      if (!forbidden.ok()) return forbidden.error();
      if (!forbidden->empty()) return Denied("NOPERM for commands that we need", *forbidden);
      return Ok{};
    });
  }

  // `rule` is the ACL rule that the request needs. One mistake can fail several checks, so once all
  // are answered, the failure of the one that was sent first is reported.
  void Check(Request request, const char* rule, std::function<Status(Reply&)> judge = {}) {
    Send(std::move(request),
         [this, rule, judge = std::move(judge), number = sent_++](Result<Reply> reply) {
           if (!reply.ok()) {
             failures_.emplace(number, Explain(reply.error(), rule));
           } else if (judge) {
             if (const Status verdict = judge(*reply); !verdict.ok())
               failures_.emplace(number, verdict.error());
           }
           if (++answered_ < sent_) return;
           failures_.empty() ? done_(Ok{}) : done_(failures_.begin()->second);
         });
  }

  Backend& backend_;
  const TimePoint deadline_;
  const Callback<Ok> done_;
  int sent_ = 0;
  int answered_ = 0;
  std::map<int, Error> failures_;
};

}  // namespace

void Probe(Backend& backend, TimePoint deadline, Callback<Ok> done) {
  std::make_shared<Prober>(backend, deadline, std::move(done))->CheckVersion();
}

void Ping(Backend& backend, TimePoint deadline, Callback<Ok> done) {
  const std::string key = ProbeKey("stream");
  Request request(key, {"EXISTS", key});
  request.repeatable = true;
  backend.router.control().Send(
      std::move(request),
      [done = std::move(done)](const Result<Reply>& reply) { done(StatusOf(reply)); }, deadline);
}

}  // namespace redisstream
