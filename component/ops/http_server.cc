#include "component/ops/http_server.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <utility>
#include <vector>

namespace redisstream {
namespace {

constexpr std::size_t kMostHttpClients = 256;
constexpr std::size_t kMostHeldResponseBytes = std::size_t{64} * 1024 * 1024;

// When descriptors run out, the connection waits in the backlog and we try again after this.
constexpr Millis kHttpAcceptRetry = 100ms;

// A socket that listens on the first of the host's addresses that allows it, or -1.
int ListenOnTcp(const Address& address) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), address.port.c_str(), &hints, &found) != 0) return -1;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    const int listening = socket(one->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listening < 0) continue;
    const int on = 1;
    const int off = 0;
    setsockopt(listening, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (one->ai_family == AF_INET6)
      setsockopt(listening, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(listening, one->ai_addr, one->ai_addrlen) == 0 && listen(listening, SOMAXCONN) == 0)
      return listening;
    close(listening);
  }
  return -1;
}

}  // namespace

// Carries responses from the loop to the server's thread. A route may answer after the server has
// gone, so both own it.
class HttpServer::Mailbox {
 public:
  using Responses = std::map<std::uint64_t, HttpResponse>;

  Mailbox() = default;
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() {
    if (bell_ >= 0) close(bell_);
  }

  // Readable after Put() or Close(), until Take(). It is -1 if no descriptor was to be had.
  [[nodiscard]] int bell() const { return bell_; }
  [[nodiscard]] bool closed() const { return closed_; }

  void Put(std::uint64_t number, HttpResponse response) {
    const std::lock_guard lock(mutex_);
    responses_.emplace(number, std::move(response));
    eventfd_write(bell_, 1);
  }

  Responses Take() {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(bell_, &rings);
    return std::exchange(responses_, {});
  }

  void Close() {
    closed_ = true;
    eventfd_write(bell_, 1);
  }

 private:
  const int bell_ = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  std::atomic<bool> closed_ = false;
  std::mutex mutex_;
  Responses responses_;
};

Result<std::unique_ptr<HttpServer>> HttpServer::Start(Loop& loop, const Address& address,
                                                      const Routes& routes) {
  auto mailbox = std::make_shared<Mailbox>();
  if (mailbox->bell() < 0) return Invalid("cannot serve --http-address: too many open files");
  const int listening = ListenOnTcp(address);
  if (listening < 0) {
    return Invalid("cannot listen on --http-address " + address.ToString() +
                   ": it is in use, or not an address of this machine");
  }
  return std::unique_ptr<HttpServer>(new HttpServer(loop, listening, routes, std::move(mailbox)));
}

HttpServer::HttpServer(Loop& loop, int socket, Routes routes, std::shared_ptr<Mailbox> mailbox)
    : loop_(loop),
      socket_(socket),
      routes_(std::move(routes)),
      mailbox_(std::move(mailbox)),
      thread_([this] { Run(); }) {}

HttpServer::~HttpServer() {
  mailbox_->Close();
  thread_.join();
  close(socket_);
}

void HttpServer::Run() {
  while (!mailbox_->closed()) {
    std::vector<pollfd> polled{{socket_, POLLIN, 0}, {mailbox_->bell(), POLLIN, 0}};
    TimePoint wake = Clock::now() + 1h;
    for (const auto& [number, exchange] : exchanges_) {
      polled.push_back(exchange.awaited());
      wake = std::min(wake, exchange.deadline());
    }
    const Millis wait = std::max(ToMillis(wake - Clock::now()) + 1ms, 0ms);
    if (poll(polled.data(), polled.size(), static_cast<int>(wait.count())) < 0) continue;

    auto result = polled.begin() + 2;
    for (auto& [number, exchange] : exchanges_) {
      if ((result++)->revents == 0) continue;
      if (const auto path = exchange.Advance()) Route(number, *path);
    }
    for (const auto& [number, response] : mailbox_->Take()) {
      const auto found = exchanges_.find(number);
      if (found != exchanges_.end()) found->second.Respond(response);
    }
    for (auto& [number, exchange] : exchanges_) exchange.CheckDeadline();
    if (polled[0].revents != 0) Accept();
    Shed();
  }
}

void HttpServer::Accept() {
  const int accepted = accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted >= 0) {
    exchanges_.try_emplace(++accepted_, accepted);
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    std::this_thread::sleep_for(kHttpAcceptRetry);
  }
}

void HttpServer::Route(std::uint64_t number, const std::string& path) {
  const auto found = routes_.find(path);
  if (found == routes_.end()) return exchanges_.at(number).Respond({404, "not found\n"});
  loop_.Post([mailbox = mailbox_, route = found->second, number] {
    if (mailbox->closed()) return;
    route([mailbox, number](HttpResponse response) { mailbox->Put(number, std::move(response)); });
  });
}

// Over a limit it is the oldest clients that go, so slow ones cannot keep a new probe out.
void HttpServer::Shed() {
  std::erase_if(exchanges_, [](const auto& entry) { return entry.second.over(); });
  if (exchanges_.size() > kMostHttpClients) exchanges_.erase(exchanges_.begin());
  std::size_t held = 0;
  for (const auto& [number, exchange] : exchanges_) held += exchange.held_bytes();
  for (auto entry = exchanges_.begin(); held > kMostHeldResponseBytes;) {
    const std::size_t own = entry->second.held_bytes();
    if (own == held) break;  // One response may be of any size.
    held -= own;
    entry = own > 0 ? exchanges_.erase(entry) : std::next(entry);
  }
}

}  // namespace redisstream
