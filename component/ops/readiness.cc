#include "component/ops/readiness.h"

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr Millis kReadinessPingLimit = 1s;

std::string About(const std::string& instance, const std::string& problem) {
  return Printable("Component " + Quoted(instance) + ": " + problem);
}

}  // namespace

void CheckReadiness(Instances& instances, const Recovery& recovery,
                    const std::function<void(std::string)>& done) {
  if (std::string problem = recovery.Problem(); !problem.empty()) return done(std::move(problem));
  const std::vector<Client*> clients = instances.Clients();
  if (clients.empty()) return done("daprd has not initialised any Component");
  for (Client* client : clients) {
    if (const std::string problem = client->feeds().Problem(); !problem.empty())
      return done(About(client->report().scope().component, problem));
  }
  struct Tally {
    std::size_t unanswered;
    std::string problem{};
  };
  const auto tally = std::make_shared<Tally>(Tally{clients.size()});
  for (Client* client : clients) {
    const std::string& name = client->report().scope().component;
    client->Ping(kReadinessPingLimit, [tally, done, name](const Status& status) {
      if (!status.ok()) tally->problem = About(name, status.error().message);
      if (--tally->unanswered == 0) done(tally->problem);
    });
  }
}

}  // namespace redisstream
