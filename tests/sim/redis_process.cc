#include "tests/sim/redis_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "tests/sim/scheduler.h"
#include "tests/sim/text.h"

namespace redisstream::sim {
namespace {

constexpr std::chrono::seconds kRealPatience = 60s;

}  // namespace

RedisProcess::RedisProcess(std::filesystem::path folder, bool persistent)
    : folder_(std::move(folder)), persistent_(persistent) {
  const int file = open((folder_ / "clock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (ftruncate(file, sizeof *clock_) != 0) Abandon(Cat("cannot write in ", folder_));
  void* page = mmap(nullptr, sizeof *clock_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (page == MAP_FAILED) Abandon(Cat("cannot map a file in ", folder_));
  clock_ = static_cast<std::int64_t*>(page);
  close(file);
}

std::int64_t RedisProcess::ClockMicros() const { return WallMicros() + clock_offset_ / 1us; }

// NOLINTBEGIN(concurrency-mt-unsafe): the simulator has one thread.
void RedisProcess::Exec() const {
  const char* chosen = std::getenv("REDIS_SERVER");
  std::vector<std::string> words{
      chosen != nullptr && *chosen != 0 ? chosen : "redis-server", "--port", "0", "--unixsocket",
      folder_ / "socket", "--dir", folder_ / "data", "--logfile", folder_ / "log", "--save", "",
      // Redis writes the file before it replies, so when only the process is killed, this keeps
      // all that `appendfsync always` would.
      "--appendonly", persistent_ ? "yes" : "no", "--appendfsync", "no",
      "--auto-aof-rewrite-percentage", "0",
      // A hash table's order differs in each process. Hashes that stay lists keep one order.
      "--hash-max-ziplist-value", "4096", "--hash-max-ziplist-entries", "100000"};
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setenv("LD_PRELOAD", CLOCK_SHIM, 1);
  setenv("SIMULATOR_CLOCK", (folder_ / "clock").c_str(), 1);
  execvp(arguments[0], arguments.data());
  Abandon("cannot run " + words[0]);
}
// NOLINTEND(concurrency-mt-unsafe)

void RedisProcess::Launch() {
  std::filesystem::create_directory(folder_ / "data");
  *clock_ = ClockMicros();
  std::cout << std::flush;
  pid_ = fork();
  if (pid_ < 0) Abandon("cannot fork");
  if (pid_ == 0) Exec();

  const auto deadline = std::chrono::steady_clock::now() + kRealPatience;
  while (!Connect() || Call({"PING"}).text != "PONG") {
    if (waitpid(pid_, nullptr, WNOHANG) != 0 || std::chrono::steady_clock::now() > deadline) {
      Abandon(Cat("Redis did not start\n", std::ifstream(folder_ / "log").rdbuf()));
    }
    std::this_thread::sleep_for(2ms);
  }
  if (Call({"TIME"}).At(0).Number() != ClockMicros() / 1'000'000) {
    Abandon("this Redis does not read its clock through " CLOCK_SHIM);
  }
}

bool RedisProcess::Connect() {
  if (socket_ >= 0) return true;
  sockaddr_un address{AF_UNIX, {}};
  (folder_ / "socket").string().copy(&address.sun_path[0], sizeof address.sun_path - 1);
  socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const timeval patience{kRealPatience.count(), 0};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) return true;
  close(std::exchange(socket_, -1));
  return false;
}

void RedisProcess::Kill() {
  if (!running()) return;
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
  close(std::exchange(socket_, -1));
}

void RedisProcess::EraseData() { std::filesystem::remove_all(folder_ / "data"); }

std::vector<std::string> RedisProcess::Exchange(std::string_view commands, std::size_t count) {
  *clock_ = ClockMicros();
  if (send(socket_, commands.data(), commands.size(), MSG_NOSIGNAL) != std::ssize(commands)) {
    Abandon("cannot write to Redis");
  }
  std::vector<std::string> replies;
  std::string received;
  for (std::size_t at = 0; replies.size() < count;) {
    if (const auto length = ValueLength(std::string_view(received).substr(at))) {
      replies.push_back(received.substr(at, *length));
      at += *length;
      continue;
    }
    const ssize_t size = read(socket_, buffer_.data(), buffer_.size());
    if (size <= 0) Abandon(Cat("Redis does not answer\n", std::ifstream(folder_ / "log").rdbuf()));
    received.append(buffer_.data(), static_cast<std::size_t>(size));
  }
  return replies;
}

}  // namespace redisstream::sim
