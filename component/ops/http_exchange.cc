#include "component/ops/http_exchange.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <vector>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr std::size_t kLongestHttpRequest = std::size_t{32} * 1024;
constexpr Millis kHttpReadLimit = 5s;
constexpr Millis kHttpAnswerLimit = 3s;
constexpr Millis kHttpWriteLimit = 30s;
constexpr Millis kHttpCloseLimit = 1s;

const char* ReasonPhrase(int status) {
  switch (status) {
    case 200:
      return "OK";
    case 400:
      return "Bad Request";
    case 404:
      return "Not Found";
    case 405:
      return "Method Not Allowed";
    case 408:
      return "Request Timeout";
    case 431:
      return "Request Header Fields Too Large";
    case 503:
      return "Service Unavailable";
    default:
      return "";
  }
}

bool WouldBlock(ssize_t result) { return result < 0 && (errno == EAGAIN || errno == EINTR); }

}  // namespace

HttpExchange::HttpExchange(int socket)
    : socket_(socket), deadline_(Clock::now() + kHttpReadLimit) {}

HttpExchange::~HttpExchange() { close(socket_); }

pollfd HttpExchange::awaited() const {
  if (stage_ == Stage::kAnswering) return {socket_, 0, 0};  // Only an error is reported.
  if (stage_ == Stage::kWriting) return {socket_, POLLOUT, 0};
  return {socket_, POLLIN, 0};
}

std::optional<std::string> HttpExchange::Advance() {
  if (stage_ == Stage::kReading || stage_ == Stage::kClosing) return Read();
  if (stage_ == Stage::kWriting) {
    Write();
  } else {
    stage_ = Stage::kOver;
  }
  return {};
}

void HttpExchange::CheckDeadline() {
  if (Clock::now() < deadline_) return;
  if (stage_ == Stage::kReading) return Respond({408, "the request took too long\n"});
  if (stage_ == Stage::kAnswering) return Respond({503, "the component is not answering\n"});
  stage_ = Stage::kOver;
}

std::optional<std::string> HttpExchange::Read() {
  std::array<char, 4096> buffer{};
  const ssize_t size = recv(socket_, buffer.data(), buffer.size(), 0);
  if (size <= 0 && !WouldBlock(size)) stage_ = Stage::kOver;
  if (size <= 0 || stage_ == Stage::kClosing) return {};
  request_.append(buffer.data(), static_cast<std::size_t>(size));
  if (request_.size() > kLongestHttpRequest) {
    Respond({431, "the request is too large\n"});
  } else if (Contains(request_, "\n\r\n") || Contains(request_, "\n\n")) {
    return ParseRequestLine();
  }
  return {};
}

// No route depends on a header, a query or a body.
std::optional<std::string> HttpExchange::ParseRequestLine() {
  const std::vector<std::string> words = Split(request_.substr(0, request_.find('\n')), " ");
  if (words.size() != 3 || !words[2].starts_with("HTTP/1.")) {
    Respond({400, "this is not an HTTP/1 request\n"});
    return {};
  }
  if (words[0] != "GET" && words[0] != "HEAD") {
    Respond({405, "only GET and HEAD are served\n"});
    return {};
  }
  wants_body_ = words[0] == "GET";
  Enter(Stage::kAnswering, kHttpAnswerLimit);
  return words[1].substr(0, words[1].find('?'));
}

void HttpExchange::Respond(const HttpResponse& response) {
  if (stage_ != Stage::kReading && stage_ != Stage::kAnswering) return;
  response_ = "HTTP/1.1 " + std::to_string(response.status) + ' ' + ReasonPhrase(response.status) +
              "\r\nAllow: GET, HEAD\r\nConnection: close"
              "\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: " +
              std::to_string(response.body.size()) + "\r\n\r\n";
  if (wants_body_) response_ += response.body;
  Enter(Stage::kWriting, kHttpWriteLimit);
  Write();
}

void HttpExchange::Write() {
  const ssize_t size = send(socket_, &response_[sent_], response_.size() - sent_, MSG_NOSIGNAL);
  if (size < 0) {
    if (!WouldBlock(size)) stage_ = Stage::kOver;
    return;
  }
  sent_ += static_cast<std::size_t>(size);
  if (sent_ < response_.size()) return;
  std::string().swap(response_);
  // Closing with input unread would reset the connection, and the client could lose the response.
  shutdown(socket_, SHUT_WR);
  Enter(Stage::kClosing, kHttpCloseLimit);
}

void HttpExchange::Enter(Stage stage, Millis limit) {
  stage_ = stage;
  deadline_ = Clock::now() + limit;
}

}  // namespace redisstream
