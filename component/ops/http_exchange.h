#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "redisstream/io/http_client.h"

namespace redisstream {

// One connection to the HTTP port, which carries one GET or HEAD request and its response. No call
// blocks, each stage has a time limit, and the request has a size limit.
class HttpExchange {
 public:
  // Takes over a non-blocking socket.
  explicit HttpExchange(int socket);
  HttpExchange(const HttpExchange&) = delete;
  HttpExchange& operator=(const HttpExchange&) = delete;
  ~HttpExchange();

  // Call Advance() when this is ready, and CheckDeadline() at deadline().
  [[nodiscard]] pollfd awaited() const;
  [[nodiscard]] TimePoint deadline() const { return deadline_; }

  // Returns the path once, when a valid request is whole. Respond() should then follow.
  std::optional<std::string> Advance();
  void CheckDeadline();

  // Does nothing if a response has been given already, as after a time limit.
  void Respond(const HttpResponse& response);

  [[nodiscard]] bool over() const { return stage_ == Stage::kOver; }
  [[nodiscard]] std::size_t held_bytes() const { return response_.size(); }

 private:
  enum class Stage { kReading, kAnswering, kWriting, kClosing, kOver };

  std::optional<std::string> Read();
  std::optional<std::string> ParseRequestLine();
  void Write();
  void Enter(Stage stage, Millis limit);

  const int socket_;
  Stage stage_ = Stage::kReading;
  TimePoint deadline_;
  std::string request_;
  bool wants_body_ = true;
  std::string response_;
  std::size_t sent_ = 0;
};

}  // namespace redisstream
