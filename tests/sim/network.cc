#include "tests/sim/network.h"

#include "tests/sim/dice.h"

namespace redisstream {
namespace sim {
namespace {

// When TCP next sends a packet again, once the way is clear.
TimePoint Retransmission(TimePoint clear) {
  TimePoint when = Now();
  for (Millis wait = 200ms; when < clear; wait = std::min(wait * 2, kLongestRetransmission)) {
    when += wait;
  }
  return when;
}

void TellClosed(Link& link) {
  if (std::exchange(link.client_open, false)) {
    link.handlers.closed({ErrorKind::kUnsent, "the connection was closed"});
  }
}

}  // namespace

void Network::Carry(const LinkPtr& link, Direction direction, Task arrive) {
  const bool up = direction == Direction::kUp;
  TimePoint clear = partitioned_until_[link->client.pod];
  if (up) clear = std::max(clear, link->stalled_until);
  TimePoint& last = up ? link->last_up : link->last_down;
  last = std::max(last, Retransmission(clear) + Between(100us, kLongestHop));
  At(last, up ? nullptr : &link->client, [link, arrive = std::move(arrive)] {
    if (!link->broken) arrive();
  });
}

void Network::Dial(const LinkPtr& link) {
  links_.emplace_back(link);
  Carry(link, Direction::kUp, [this, link] { server_.running() ? Accept(link) : HangUp(link); });
}

// The link and its session keep each other until the run ends.
void Network::Accept(const LinkPtr& link) {
  const auto send = [this, link](std::string reply, Task heard) {
    Carry(link, Direction::kDown, [link, reply = std::move(reply), heard = std::move(heard)] {
      if (!link->client_open) return;
      if (heard) heard();
      link->handlers.received(reply);
    });
  };
  link->session = std::make_shared<Session>(Session{link->client, send});
  Carry(link, Direction::kDown, [link] {
    link->accepted = true;
    if (link->client_open) link->handlers.connected();
  });
}

void Network::Write(const LinkPtr& link, std::string bytes) {
  Carry(link, Direction::kUp, [this, link, bytes = std::move(bytes)] {
    server_.Receive(link->session, bytes);
    const Lossy& lossy = lossy_[link->client.pod];
    if (Now() >= lossy.until || bytes.find(kPayloadStart) == std::string::npos || OneIn(2)) return;
    Break(link);
    lossy.lost();
  });
}

// Redis drops a client that has finished writing, even one that is blocked.
void Network::FinishWriting(const LinkPtr& link) {
  Carry(link, Direction::kUp, [this, link] { HangUp(link); });
}

void Network::Close(const LinkPtr& link) {
  if (std::exchange(link->client_open, false)) FinishWriting(link);
}

void Network::CloseAll(const Process& process) {
  for (const LinkPtr& link : Links()) {
    if (&link->client == &process) Close(link);
  }
}

void Network::HangUp(const LinkPtr& link) {
  if (link->session) server_.Close(link->session);
  Carry(link, Direction::kDown, [link] { TellClosed(*link); });
}

void Network::HangUpAll() {
  for (const LinkPtr& link : Links()) {
    if (link->session) HangUp(link);
  }
}

void Network::Partition(std::size_t pod, TimePoint until) {
  partitioned_until_[pod] = std::max(partitioned_until_[pod], until);
}

void Network::Stall(std::size_t pod, TimePoint until) {
  for (const LinkPtr& link : Links()) {
    if (link->client.pod != pod || OneIn(2)) continue;
    link->stalled_until = std::max(link->stalled_until, until);
  }
}

void Network::Reset(std::size_t pod) {
  for (const LinkPtr& link : Links()) {
    if (link->client.pod == pod && !OneIn(2)) Break(link);
  }
}

void Network::LoseReplies(std::size_t pod, TimePoint until, Task lost) {
  lossy_[pod] = {std::max(lossy_[pod].until, until), std::move(lost)};
}

void Network::Break(const LinkPtr& link) {
  link->broken = true;
  After(0ms, &link->client, [link] { TellClosed(*link); });
  After(Between(0ms, 1s), nullptr, [this, link] { HangUp(link); });
}

// Those that are open at either end.
std::vector<Network::LinkPtr> Network::Links() {
  std::vector<LinkPtr> open;
  for (const std::weak_ptr<Link>& weak : links_) {
    LinkPtr link = weak.lock();
    if (link && (link->client_open || !link->session || link->session->open)) {
      open.push_back(std::move(link));
    }
  }
  links_.assign(open.begin(), open.end());
  return open;
}

}  // namespace sim

class Socket::State {
 public:
  sim::Network& network;
  sim::Network::LinkPtr link;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): the library declares it so.
Socket::Socket(Loop& loop, const Address& /*address*/, std::shared_ptr<TlsContext> /*tls*/,
               Handlers handlers) {
  auto link = std::make_shared<sim::Link>(sim::Link{loop.impl(), std::move(handlers)});
  state_ = std::make_shared<State>(State{*loop.impl().network, std::move(link)});
  state_->network.Dial(state_->link);
}

Socket::~Socket() { state_->network.Close(state_->link); }
void Socket::Write(std::string_view bytes) {
  state_->network.Write(state_->link, std::string(bytes));
}
void Socket::HalfClose() { state_->network.FinishWriting(state_->link); }
bool Socket::accepted() const { return state_->link->accepted; }

}  // namespace redisstream
