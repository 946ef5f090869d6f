#pragma once

#include <unistd.h>

#include <cstdint>
#include <deque>
#include <string>

#include "redisstream/model/time.h"

namespace redisstream {

// Standard error, written without waiting for its reader. Lines that it has no room for wait in a
// bounded queue. Once that is full, new lines are dropped until it is empty, which leaves one gap.
class LogOutput {
 public:
  LogOutput();
  LogOutput(const LogOutput&) = delete;
  LogOutput& operator=(const LogOutput&) = delete;
  ~LogOutput();

  void Add(std::string line);

  // Writes as much as there is room for. True if no line is left waiting.
  bool WriteWaiting();

  // False if there is still no room after `limit`.
  [[nodiscard]] bool AwaitRoom(Millis limit) const;

  // How many lines were dropped since the last call. It is 0 for as long as writes fail, since
  // nobody could be told.
  std::int64_t TakeGap();

  [[nodiscard]] std::int64_t dropped() const { return dropped_; }

 private:
  void RemoveFirst();

  int descriptor_ = STDERR_FILENO;
  bool is_file_ = false;
  bool is_socket_ = false;
  std::deque<std::string> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::size_t written_ = 0;  // Of the first waiting line.
  bool overflowed_ = false;
  bool failing_ = false;
  std::int64_t dropped_ = 0;
  std::int64_t reported_ = 0;
};

}  // namespace redisstream
