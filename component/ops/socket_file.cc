#include "component/ops/socket_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <fstream>
#include <thread>
#include <utility>

#include "component/ops/listeners.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

namespace fs = std::filesystem;

Error Failure(const std::string& doing, const fs::path& path,
              std::error_code error = {errno, std::generic_category()}) {
  return Invalid("cannot " + doing + ' ' + path.string() + ": " + error.message());
}

fs::path SocketPath(const fs::path& folder, const std::string& name) {
  return fs::absolute(folder / (name + ".sock")).lexically_normal();
}

// Whatever the umask, daprd must be able to look into a folder that we create.
Status MakeFolder(const fs::path& folder) {
  const mode_t before = umask(022);
  std::error_code error;
  fs::create_directories(folder, error);
  umask(before);
  return error ? Status(Failure("create the socket folder", folder, error)) : Ok{};
}

}  // namespace

Result<std::unique_ptr<SocketFile>> SocketFile::Claim(const fs::path& folder,
                                                      const std::string& name) {
  const fs::path path = SocketPath(folder, name);
  const fs::path state = path.parent_path() / ('.' + name);
  if (path.string().size() >= sizeof sockaddr_un::sun_path) {
    return Invalid("the socket path " + path.string() + " is too long: Linux allows 107 bytes");
  }
  if (const Status made = MakeFolder(path.parent_path()); !made.ok()) return made.error();
  if (mkdir(state.c_str(), 0700) != 0 && errno != EEXIST) return Failure("create", state);
  const int lock = open(state.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (lock < 0) return Failure("open", state);
  std::unique_ptr<SocketFile> file(new SocketFile(path, state, lock));
  if (flock(lock, LOCK_EX | LOCK_NB) != 0 || IsListening(path)) {
    return Invalid("another process is already listening on " + path.string() +
                   "; stop it, or give this one another --name");
  }
  if (const auto found = fs::symlink_status(path); fs::exists(found) && !fs::is_socket(found)) {
    return Invalid(path.string() + " exists and is not a socket");
  }
  unlink(file->private_path().c_str());
  return file;
}

Status SocketFile::Await(const fs::path& folder, const std::string& name, Millis timeout) {
  constexpr Millis kBetweenKnocks = 20ms;
  const fs::path path = SocketPath(folder, name);
  for (const TimePoint start = Clock::now(); !IsListening(path);) {
    if (Clock::now() - start >= timeout)
      return Invalid("nothing listens on " + path.string() + " after " + FormatDuration(timeout));
    std::this_thread::sleep_for(kBetweenKnocks);
  }
  return Ok{};
}

SocketFile::~SocketFile() {
  Withdraw();
  close(lock_);
}

Status SocketFile::Publish(unsigned mode) {
  if (chmod(private_path().c_str(), mode) != 0) return Failure("set the mode of", path_);
  if (rename(private_path().c_str(), path_.c_str()) != 0) return Failure("create", path_);
  published_ = true;
  return Ok{};
}

void SocketFile::Withdraw() {
  if (std::exchange(published_, false)) unlink(path_.c_str());
}

bool SocketFile::ServedDaprd() const { return access((state_ / "served").c_str(), F_OK) == 0; }

std::set<std::string> SocketFile::ServedInstances() const {
  std::set<std::string> instances;
  std::ifstream note(state_ / "served");
  for (std::string name; std::getline(note, name);) instances.insert(name);
  return instances;
}

void SocketFile::SetServedDaprd(bool served, const std::set<std::string>& instances) const {
  if (!served) return void(unlink((state_ / "served").c_str()));
  std::ofstream note(state_ / "served");
  for (const std::string& name : instances) note << name << '\n';
}

}  // namespace redisstream
