#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "redisstream/io/loop.h"
#include "redisstream/model/error.h"

namespace redisstream {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers{};  // Each is "Name: value".
  std::optional<std::string> body{};   // With one, the method is POST.
  bool direct = false;                 // Ignore the proxy variables: the server is local.
  Millis timeout = 10s;
  std::string extra_roots{};  // PEM text of authorities to trust beside the system's.
  std::string unix_socket{};  // Connect to this, in place of the URL's host.
};

struct HttpResponse {
  int status = 0;
  std::string body;
};

// Fields as a query string or a form body.
std::string FormEncode(const std::vector<std::pair<std::string, std::string>>& fields);

// Makes one request at a time, off the loop. Destroying it abandons the request.
class HttpClient {
 public:
  explicit HttpClient(Loop& loop);
  ~HttpClient();

  void Send(HttpRequest request, Callback<HttpResponse> done);

 private:
  Loop& loop_;
  std::atomic<bool> abandoned_ = false;
  std::thread worker_;
  Lifetime lifetime_;
};

}  // namespace redisstream
