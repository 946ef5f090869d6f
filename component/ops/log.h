#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "component/ops/log_output.h"
#include "component/options.h"
#include "redisstream/io/loop.h"
#include "redisstream/model/event.h"

namespace spdlog {
class logger;
}

namespace redisstream {

// Writes events to stderr. The first of a kind is written at once; its repeats are summed up.
class Log : public Observer {
 public:
  Log(Loop& loop, const Options& options);

  void On(const Scope& scope, const Event& event) override;

  // Writes the sums that are owed, and stops the timers.
  void Flush();

  // The last call before the exit. It gives a slow reader a bounded time to take the waiting lines.
  void Finish();

  [[nodiscard]] std::int64_t dropped_lines() const { return output_.dropped(); }

 private:
  using Key = std::tuple<Scope, EventKind, std::string>;
  struct Repeats {
    std::int64_t count = 0;
    std::string detail;
    std::optional<EntryId> id;
  };

  void Write(const Scope& scope, const Event& event, bool summary);
  void Append(const Scope& scope, const Event& event, bool summary);
  bool Drain();
  bool WriteRepeats(const Key& key, Repeats& repeats);
  void Forget(const Scope& scope, std::optional<EventKind> only);
  void Summarise();

  const bool json_;
  LogOutput output_;
  std::shared_ptr<spdlog::logger> logger_;
  std::map<Key, Repeats> repeats_;
  Timer timer_;
  Timer drain_;
};

}  // namespace redisstream
