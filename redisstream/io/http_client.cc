#include "redisstream/io/http_client.h"

#include <curl/curl.h>

#include <memory>

#include "redisstream/io/system.h"

namespace redisstream {
namespace {

constexpr std::size_t kLargestBody = std::size_t{16} << 20;

std::size_t Collect(char* bytes, std::size_t /*one*/, std::size_t size, void* target) {
  auto& body = *static_cast<std::string*>(target);
  body.append(bytes, size);
  return body.size() > kLargestBody ? 0 : size;
}

int CheckAbandoned(void* flag, curl_off_t /*a*/, curl_off_t /*b*/, curl_off_t /*c*/,
                   curl_off_t /*d*/) {
  return static_cast<std::atomic<bool>*>(flag)->load() ? 1 : 0;
}

Result<HttpResponse> Perform(const HttpRequest& request, std::atomic<bool>& abandoned) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> owner(curl_easy_init(),
                                                                  curl_easy_cleanup);
  CURL* curl = owner.get();
  curl_slist* headers = nullptr;
  for (const std::string& header : request.headers) {
    headers = curl_slist_append(headers, header.c_str());
  }
  HttpResponse response;
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, request.timeout.count());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, CheckAbandoned);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &abandoned);
  if (request.body) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body->c_str());
  if (request.direct) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  if (!request.unix_socket.empty())
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, request.unix_socket.c_str());
  const std::string roots = Environment("SSL_CERT_FILE");
  if (!roots.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, roots.c_str());
  if (!request.extra_roots.empty()) {
    // A blob takes the place of the file of roots. The system's folder of roots is still used.
    std::string pem = ReadFile(roots).value_or("") + '\n' + request.extra_roots;
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
  }

  const CURLcode code = curl_easy_perform(curl);
  curl_slist_free_all(headers);
  if (code != CURLE_OK) {
    return Error{code == CURLE_COULDNT_CONNECT ? ErrorKind::kUnsent : ErrorKind::kUnanswered,
                 curl_easy_strerror(code)};
  }
  long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  return response;
}

}  // namespace

std::string FormEncode(const std::vector<std::pair<std::string, std::string>>& fields) {
  std::string form;
  for (const auto& [name, value] : fields) {
    char* escaped = curl_easy_escape(nullptr, value.data(), static_cast<int>(value.size()));
    form.append(form.empty() ? "" : "&").append(name).append("=").append(escaped);
    curl_free(escaped);
  }
  return form;
}

HttpClient::HttpClient(Loop& loop) : loop_(loop) {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
}

HttpClient::~HttpClient() {
  abandoned_ = true;
  if (worker_.joinable()) worker_.join();
}

void HttpClient::Send(HttpRequest request, Callback<HttpResponse> done) {
  if (worker_.joinable()) worker_.join();
  worker_ = std::thread(
      [this, request = std::move(request), done = lifetime_.Bind(std::move(done))]() mutable {
        loop_.Post([done = std::move(done), result = Perform(request, abandoned_)]() mutable {
          done(std::move(result));
        });
      });
}

}  // namespace redisstream
