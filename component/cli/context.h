#pragma once

#include <memory>
#include <optional>
#include <set>

#include "component/cli/failure.h"
#include "component/cli/resolve.h"
#include "redisstream/store/backend.h"
#include "redisstream/store/upkeep_replies.h"

namespace redisstream::cli {

// Whether Redis could not be asked, as opposed to its having refused.
inline bool IsOutage(const Error& error) {
  return error.kind != ErrorKind::kDenied && error.kind != ErrorKind::kRejected;
}

// What a command works with: its manifest's settings, and a way to Redis that it can wait on.
class Context : private Observer {
 public:
  // Reads the manifest. Nothing is connected yet.
  Context(const Arguments& given, Output& said);
  Context(const Arguments& given, Manifest manifest, Output& said);

  const Arguments& arguments;
  Output& output;

  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] const Resolved& resolved() const { return resolved_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Warnings& setting_warnings() const { return setting_warnings_; }

  // The settings of the group that the arguments name, after any Subscription to the topic.
  [[nodiscard]] Settings GroupSettings() const;

  // The value of --limit.
  [[nodiscard]] std::int64_t Limit(std::int64_t unless_given) const;

  // Fails on settings that cannot work, such as a bad certificate, without connecting.
  Backend& backend();

  // Connects, and makes sure that the server and the user can do all that the component needs.
  void Probe();

  // Calls `start` with a callback, and runs the loop until that has been called.
  template <typename T, typename Start>
  Result<T> Try(Start start) {
    std::optional<Result<T>> answer;
    start([&](Result<T> result) {
      answer.emplace(std::move(result));
      loop_.Stop();
    });
    while (!answer) loop_.Run();
    return std::move(*answer);
  }
  template <typename T, typename Start>
  T Await(Start start) {
    return Must(Try<T>(std::move(start)));
  }

  Result<TopicFigures> Survey(const std::string& topic);

  // Each of these fails unless the arguments' topic, or that group of it, exists.
  TopicFigures RequireTopic();
  void RequireGroup(const std::string& group);

  // Every stream of this Redis, whoever made it.
  std::set<std::string> Streams();

  // Warns of one of those that cannot be read, such as another user's. An outage is a Failure.
  void PassOver(const std::string& stream, const Error& error);

 private:
  void On(const Scope& scope, const Event& event) override;

  Manifest manifest_;
  Resolved resolved_;
  Warnings setting_warnings_;
  Settings settings_;
  Loop loop_;
  std::unique_ptr<Router> router_;
  std::optional<Backend> backend_;
};

}  // namespace redisstream::cli
