// The launcher has two children. One serves the socket, and the other is the user's command. The
// server is out of the terminal's reach, so that after Ctrl-C it serves daprd until that has
// stopped.
#include "component/launcher.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <system_error>

#include "component/process.h"
#include "redisstream/io/hang_up.h"
#include "redisstream/io/system.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

// As a shell has them.
constexpr int kStatusCannotRun = 126;
constexpr int kStatusNotFound = 127;
constexpr int kStatusOfSignals = 128;

void Complain(const std::string& text) { std::cerr << "dapr-redisstream: " + text + '\n'; }

// A folder that only this user can enter. A socket's path is short, so a long TMPDIR will not do.
std::string MakePrivateFolder(const std::string& name) {
  const std::string leaf = "/dapr-redisstream-XXXXXX";
  std::string folder = Environment("TMPDIR");
  const std::size_t longest = (folder + leaf + "/." + name + ".sock").size();
  if (!folder.starts_with('/') || longest >= sizeof sockaddr_un::sun_path) folder = "/tmp";
  std::string path = folder + leaf;
  if (mkdtemp(path.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create a folder in " + folder);
  }
  return path;
}

// The process group that our terminal sends Ctrl-C to. Nothing without a terminal.
std::optional<pid_t> ForegroundGroup() {
  const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (terminal < 0) return {};
  const pid_t group = tcgetpgrp(terminal);
  close(terminal);
  return group < 0 ? std::nullopt : std::optional(group);
}

// The exit status of a child that has ended.
std::optional<int> Reap(pid_t child, int flags = WNOHANG) {
  int status = 0;
  if (waitpid(child, &status, flags) != child) return {};
  return WIFSIGNALED(status) ? kStatusOfSignals + WTERMSIG(status) : WEXITSTATUS(status);
}

class Launcher {
 public:
  explicit Launcher(Options options) : options_(std::move(options)) {
    std::signal(SIGCHLD, SIG_DFL);  // NOLINT(cert-err33-c): if ignored, it would lose the statuses.
    sigemptyset(&awaited_);
    for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
      sigaddset(&awaited_, number);
    }
    if (!IgnoresHangUp()) sigaddset(&awaited_, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &awaited_, &inherited_mask_);
    options_.socket_folder = MakePrivateFolder(options_.name);
  }
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  // The server comes here too, so the folder goes even if the launcher was killed.
  ~Launcher() {
    std::error_code ignored;
    std::filesystem::remove_all(options_.socket_folder, ignored);
  }

  int Run(std::vector<std::string> command) {
    server_ = Fork(/*own_group=*/true);
    if (server_ == 0) {
      // Outside the foreground, a write to the terminal could stop the process.
      std::signal(SIGTTOU, SIG_IGN);  // NOLINT(cert-err33-c)
      return Serve(options_);
    }
    std::optional<int> status = AwaitSocket();
    if (!status) {
      command_ = Fork(/*own_group=*/!shares_terminal_);
      if (command_ == 0) Execute(std::move(command));
      status = AwaitCommand();
    }
    if (!server_status_) {
      kill(server_, SIGTERM);
      server_status_ = Reap(server_, 0);
    }
    return *status == 0 && server_status_ != 0 ? 1 : *status;
  }

 private:
  // The child gets SIGTERM if the launcher is killed.
  [[nodiscard]] pid_t Fork(bool own_group) const {
    const pid_t launcher = getpid();
    const pid_t child = fork();
    if (child < 0)
      throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child > 0) return child;
    if (own_group) setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != launcher) _exit(1);
    pthread_sigmask(SIG_SETMASK, &inherited_mask_, nullptr);
    return 0;
  }

  [[noreturn]] void Execute(std::vector<std::string> command) const {
    std::signal(SIGPIPE, SIG_DFL);  // NOLINT(cert-err33-c): main ignores it.
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
    setenv("DAPR_COMPONENTS_SOCKETS_FOLDER", options_.socket_folder.c_str(), 1);
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (std::string& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    execvp(words.front(), words.data());
    const int cause = errno;
    Complain("cannot run " + Quoted(command.front()) + ": " +
             std::generic_category().message(cause));
    _exit(cause == ENOENT ? kStatusNotFound : kStatusCannotRun);
  }

  // daprd looks for sockets only once, as it starts. Returns an exit status if ours will not come.
  std::optional<int> AwaitSocket() {
    const std::string path = options_.socket_folder + '/' + options_.name + ".sock";
    const timespec poll{.tv_sec = 0, .tv_nsec = 5'000'000};
    while (access(path.c_str(), F_OK) != 0) {
      const int number = sigtimedwait(&awaited_, nullptr, &poll);
      if (number > 0 && number != SIGCHLD) return kStatusOfSignals + number;
      server_status_ = Reap(server_);
      if (server_status_) return 1;
    }
    return {};
  }

  int AwaitCommand() {
    bool abandoned = false;
    while (true) {
      if (const auto status = Reap(command_)) {
        // What the command has left running would soon have no socket.
        if (!shares_terminal_) kill(-command_, SIGTERM);
        return abandoned ? 1 : *status;
      }
      if (!server_status_) server_status_ = Reap(server_);
      if (server_status_ && !std::exchange(abandoned, true)) {
        Complain("the component has exited with status " + std::to_string(*server_status_) +
                 ", and daprd cannot go on without it; stopping the command");
        kill(command_, SIGTERM);
      }
      siginfo_t received{};
      if (sigwaitinfo(&awaited_, &received) > 0 && received.si_signo != SIGCHLD) PassOn(received);
    }
  }

  // daprd takes a second signal as an order to exit at once, so none may reach it twice.
  void PassOn(const siginfo_t& received) {
    if (received.si_signo == SIGHUP && had_terminal_ && !ForegroundGroup()) {
      // The terminal has closed. From 1.18, daprd would only reload on SIGHUP, and stay for ever.
      if (!std::exchange(hung_up_, true)) kill(command_, SIGTERM);
    } else if (!shares_terminal_ || received.si_code != SI_KERNEL) {
      kill(command_, received.si_signo);
    }
  }

  Options options_;
  const bool had_terminal_ = ForegroundGroup().has_value();

  // In the foreground the command stays in our process group, so that it can use the terminal,
  // whose signals then reach it directly. Otherwise it has its own, and gets each signal from us
  // alone.
  const bool shares_terminal_ = ForegroundGroup() == getpgrp();
  bool hung_up_ = false;
  sigset_t awaited_{};
  sigset_t inherited_mask_{};
  pid_t server_ = 0;
  pid_t command_ = 0;
  std::optional<int> server_status_;
};

}  // namespace

int Launch(Options options, std::vector<std::string> command) {
  return Launcher(std::move(options)).Run(std::move(command));
}

}  // namespace redisstream
