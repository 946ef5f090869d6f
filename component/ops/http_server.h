#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "component/ops/http_exchange.h"
#include "redisstream/model/address.h"

namespace redisstream {

// Serves GET requests from one thread of its own, which waits for no single client. Routes run on
// the loop, so a stalled loop gives 503.
class HttpServer {
 public:
  using Respond = std::function<void(HttpResponse)>;
  using Routes = std::map<std::string, std::function<void(const Respond&)>>;

  static Result<std::unique_ptr<HttpServer>> Start(Loop& loop, const Address& address,
                                                   const Routes& routes);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

 private:
  class Mailbox;

  HttpServer(Loop& loop, int socket, Routes routes, std::shared_ptr<Mailbox> mailbox);

  void Run();
  void Accept();
  void Route(std::uint64_t number, const std::string& path);
  void Shed();

  Loop& loop_;
  const int socket_;
  const Routes routes_;
  const std::shared_ptr<Mailbox> mailbox_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, HttpExchange> exchanges_;  // Numbered from the oldest.
  std::thread thread_;
};

}  // namespace redisstream
