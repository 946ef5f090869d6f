#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/sim/resp.h"

namespace redisstream::sim {

// A real redis-server, and one connection to it. Its clock is virtual time plus the steps so far,
// and no virtual time passes while it works.
class RedisProcess {
 public:
  // `folder` is an empty one for its files. With `persistent`, it keeps an append-only file.
  RedisProcess(std::filesystem::path folder, bool persistent);

  // Starts the program that REDIS_SERVER names, or else redis-server, and waits until it serves.
  void Launch();
  void Kill();
  void EraseData();  // Only while it is not running.
  [[nodiscard]] bool running() const { return pid_ != 0; }

  void StepClock(Millis step) { clock_offset_ += step; }
  [[nodiscard]] Millis clock_offset() const { return clock_offset_; }
  [[nodiscard]] std::int64_t ClockMicros() const;

  // Sends `count` commands together, and returns the bytes of each reply.
  std::vector<std::string> Exchange(std::string_view commands, std::size_t count);
  Reply Call(const Words& command) { return Decode(Exchange(Encode(command), 1).front()); }

 private:
  [[noreturn]] void Exec() const;
  bool Connect();

  const std::filesystem::path folder_;
  const bool persistent_;
  volatile std::int64_t* clock_ = nullptr;  // Shared with clock_shim.cc.
  Millis clock_offset_{0};
  pid_t pid_ = 0;
  int socket_ = -1;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 16);
};

}  // namespace redisstream::sim
