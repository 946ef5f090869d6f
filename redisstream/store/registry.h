#pragma once

#include "redisstream/store/backend.h"
#include "redisstream/store/upkeep_replies.h"

namespace redisstream {

// The most topics to send in one call, and about how many a page of the registry has.
inline constexpr std::size_t kTopicsInAPage = 500;

// The list of one Redis user's topics, and the lease of their system manager.
class Registry {
 public:
  Registry(Backend& backend, const ConnectionSettings& settings);

  // Lists a topic, as news to the manager. `done` learns whether there is a manager.
  void Register(const std::string& topic, std::optional<std::int64_t> due, Callback<bool> done);

  // Lists topics again in case they were unlisted, which is no news.
  void Renew(const std::vector<std::string>& topics, Callback<bool> done);

  // Gives the manager news of those of these topics that are listed.
  void NoteUse(const std::vector<std::string>& topics, Callback<bool> done);

  // Sets when the topic next has a message due, and with `forget` unlists it. It does nothing if
  // the topic has been registered again since.
  void Conclude(const Registration& seen, std::optional<std::int64_t> due, bool forget,
                Callback<Ok> done);

  // Without `stand`, it only looks.
  void Elect(const std::string& token, bool stand, Millis lease, Callback<Election> done);
  void Resign(const std::string& token, Callback<Ok> done);

  // The first cursor is "0".
  void List(const std::string& cursor, Callback<RegistryPage> done);

 private:
  Backend& backend_;
  const std::vector<std::string> keys_;
};

}  // namespace redisstream
