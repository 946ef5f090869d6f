#include "component/ops/log_output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <string_view>
#include <utility>

namespace redisstream {
namespace {

constexpr std::size_t kMostWaitingLogBytes = std::size_t{4} * 1024 * 1024;

}  // namespace

// O_NONBLOCK on standard error itself would also change it for each process that shares it, so a
// pipe or a terminal is opened a second time. Where that is not allowed we rely on poll(), after
// which a pipe takes PIPE_BUF bytes at once unless another process fills it first.
LogOutput::LogOutput() {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) return;
  is_file_ = S_ISREG(status.st_mode);
  is_socket_ = S_ISSOCK(status.st_mode);
  if (!S_ISFIFO(status.st_mode) && isatty(descriptor_) == 0) return;
  const int own = open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (own >= 0) descriptor_ = own;
}

LogOutput::~LogOutput() {
  if (descriptor_ != STDERR_FILENO) close(descriptor_);
}

void LogOutput::Add(std::string line) {
  overflowed_ = !waiting_.empty() && (overflowed_ || waiting_bytes_ >= kMostWaitingLogBytes);
  if (overflowed_) {
    ++dropped_;
    return;
  }
  waiting_bytes_ += line.size();
  waiting_.push_back(std::move(line));
}

bool LogOutput::WriteWaiting() {
  while (!waiting_.empty()) {
    if (!is_file_ && !AwaitRoom(0ms)) return false;
    const std::string_view piece =
        std::string_view(waiting_.front()).substr(written_, is_file_ ? SIZE_MAX : PIPE_BUF);
    const ssize_t taken = is_socket_ ? send(descriptor_, piece.data(), piece.size(), MSG_DONTWAIT)
                                     : write(descriptor_, piece.data(), piece.size());
    if (taken < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    failing_ = taken <= 0;
    if (failing_) {  // The reader has gone, or the disk is full.
      ++dropped_;
      RemoveFirst();
      continue;
    }
    written_ += static_cast<std::size_t>(taken);
    if (written_ == waiting_.front().size()) RemoveFirst();
  }
  return true;
}

void LogOutput::RemoveFirst() {
  waiting_bytes_ -= waiting_.front().size();
  waiting_.pop_front();
  written_ = 0;
}

// A broken descriptor counts as having room, so that the next write finds its error.
bool LogOutput::AwaitRoom(Millis limit) const {
  pollfd polled{descriptor_, POLLOUT, 0};
  return poll(&polled, 1, static_cast<int>(limit.count())) > 0;
}

std::int64_t LogOutput::TakeGap() {
  return failing_ ? 0 : dropped_ - std::exchange(reported_, dropped_);
}

}  // namespace redisstream
