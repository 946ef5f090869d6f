#include "redisstream/redis/router.h"

namespace redisstream {
namespace {

class OneNode : public Topology {
 public:
  explicit OneNode(Address address) : address_(std::move(address)) {}
  Result<Address> Locate(std::string_view /*key*/) override { return address_; }

 private:
  Address address_;
};

}  // namespace

Result<std::unique_ptr<Router>> Router::Create(Loop& loop, const ConnectionSettings& settings,
                                               const Reporter& report,
                                               std::shared_ptr<Networks> all) {
  for (const RedisUrl& url : settings.hosts) {
    if (url.address.IsPlaceholder()) {
      return Invalid("redisHost holds a template that nothing has filled in; expected host:port");
    }
  }
  auto tls = MakeTlsContext(settings);
  if (!tls.ok()) return tls.error();
  auto credentials = MakeCredentials(loop, settings, report);
  if (!credentials.ok()) return credentials.error();
  return std::unique_ptr<Router>(
      new Router(loop, settings, report, std::move(*credentials), *tls, std::move(all)));
}

Router::Router(Loop& loop, const ConnectionSettings& settings, const Reporter& report,
               std::unique_ptr<Credentials> credentials, std::shared_ptr<TlsContext> tls,
               std::shared_ptr<Networks> all)
    : cluster_(settings.cluster && !settings.sentinel),
      credentials_(std::move(credentials)),
      network_{{loop, *credentials_, std::move(tls), settings.database, settings.dial_timeout,
                settings.write_timeout},
               report,
               {settings.min_retry_interval, settings.max_retry_interval},
               std::move(all)} {
  network_.all->insert(&network_);
  std::vector<Address> addresses;
  for (const RedisUrl& url : settings.hosts) addresses.push_back(url.address);
  if (settings.sentinel) {
    network_.topology = SentinelTopology(network_.dialer, addresses, settings, report);
  } else if (cluster_) {
    network_.topology = ClusterTopology(network_.dialer, addresses);
  } else {
    network_.topology = std::make_unique<OneNode>(addresses.front());
  }
  network_.topology->on_change = [this](bool moved) {
    for (Links* links : network_.links) {
      if (moved) links->RetireAll();
      links->Notify();
    }
  };
  credentials_->on_change = [this] {
    for (Links* links : network_.links) links->LogInAgain();
  };
}

}  // namespace redisstream
