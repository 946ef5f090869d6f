#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "redisstream/model/error.h"
#include "redisstream/model/time.h"

namespace redisstream {

// The socket's place in daprd's folder. It is bound inside a private folder beside it, and moved
// into view only when it listens and has its mode. That folder is also the lock on the name.
class SocketFile {
 public:
  // Fails if another process serves this name.
  static Result<std::unique_ptr<SocketFile>> Claim(const std::filesystem::path& folder,
                                                   const std::string& name);
  // Blocks until some process serves this name.
  static Status Await(const std::filesystem::path& folder, const std::string& name, Millis timeout);

  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  [[nodiscard]] std::string path() const { return path_; }
  [[nodiscard]] std::string private_path() const { return state_ / "s"; }

  // Replaces any stale socket.
  Status Publish(unsigned mode);
  void Withdraw();

  // A note that outlives the process: a daprd has initialised us, and has not been seen to go.
  [[nodiscard]] bool ServedDaprd() const;
  [[nodiscard]] std::set<std::string> ServedInstances() const;
  void SetServedDaprd(bool served, const std::set<std::string>& instances = {}) const;

 private:
  SocketFile(std::filesystem::path path, std::filesystem::path state, int lock)
      : path_(std::move(path)), state_(std::move(state)), lock_(lock) {}

  const std::filesystem::path path_;
  const std::filesystem::path state_;
  const int lock_;
  bool published_ = false;
};

}  // namespace redisstream
