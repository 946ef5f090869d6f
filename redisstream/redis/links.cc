#include "redisstream/redis/links.h"

#include <algorithm>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr Millis kCrowdedFor = 1min;

void BecomeCrowded(Network& network) {
  const TimePoint now = Clock::now();
  if (std::exchange(network.crowded_until, now + kCrowdedFor) > now) return;
  network.report.Warn(
      "Redis has reached its maxclients. For a minute, topics are polled on shared connections, so "
      "messages come later. Raise maxclients, or lower maxReaders");
  if (network.on_crowded) network.on_crowded();
}

}  // namespace

void Network::ReportFailure(const Address& server, const Error& error) {
  if (Contains(error.message, "max number of clients")) {
    const auto uses_it = [&](const Links* lane) { return lane->Uses(server); };
    for (Network* network : *all) {
      if (network == this || std::ranges::any_of(network->links, uses_it)) BecomeCrowded(*network);
    }
  }
  topology->ReportFailure(server);
}

Links::Links(Network& network, std::function<void()> changed)
    : network_(network), changed_(std::move(changed)) {
  network_.links.insert(this);
}

Links::~Links() { network_.links.erase(this); }

Result<Connection*> Links::Get(const Address& address) {
  Link& link = links_.try_emplace(address, Link{network_.backoff}).first->second;
  if (link.connection == nullptr) {
    if (link.failure && Clock::now() < link.retry_at) return *link.failure;
    Open(address, link);
  }
  return link.connection->ready() ? link.connection : nullptr;
}

void Links::Open(const Address& address, Link& link) {
  const auto slot = connections_.emplace(connections_.end());
  const auto ready = [this, &link, address] {
    if (link.failure) network_.report({EventKind::kReconnected, address.ToString()});
    link.failure.reset();
    link.backoff.Reset();
    trouble_.clear();
    changed_();
  };
  const auto closed = [this, &link, address, slot](const Error& error) {
    const bool retired = link.connection != slot->get();
    DestroyLater(network_.dialer.loop, std::move(*slot));
    connections_.erase(slot);
    if (retired) return;
    link.connection = nullptr;
    link.failure = error;
    link.retry_at = Clock::now() + link.backoff.Next();
    trouble_ = error.message;
    network_.ReportFailure(address, error);
    changed_();
  };
  *slot =
      std::make_unique<Connection>(network_.dialer, address, Connection::Handlers{ready, closed});
  link.connection = slot->get();
}

std::string Links::Trouble() const {
  if (!trouble_.empty()) return trouble_;
  for (const auto& [address, link] : links_) {
    if (link.connection == nullptr || link.connection->ready()) continue;
    return "Redis at " + address.ToString() + ": no answer" + link.connection->Suspicion();
  }
  return "Redis was not reached in time";
}

void Links::Retire(const Address& address) {
  const auto found = links_.find(address);
  if (found == links_.end() || found->second.connection == nullptr) return;
  std::exchange(found->second.connection, nullptr)->Finish();
}

void Links::RetireAll() {
  for (const auto& [address, link] : links_) Retire(address);
}

void Links::LogInAgain() {
  for (const auto& connection : connections_) {
    connection->LogInAgain([report = network_.report](const Status& status) {
      if (status.ok() || status.error().kind != ErrorKind::kDenied) return;
      report.Warn("an open connection keeps its old login: " + status.error().message);
    });
  }
}

}  // namespace redisstream
