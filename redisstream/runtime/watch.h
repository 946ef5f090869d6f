#pragma once

#include <string>
#include <vector>

#include "redisstream/group/commands.h"
#include "redisstream/group/replies.h"
#include "redisstream/store/watching.h"

namespace redisstream {

class WatchSource;

// One feed's watch on its topic and its wake stream. The feed owns it, and the Watcher works it.
struct Watch {
  const std::string stream;
  const std::string wake;
  command::Watch wanted{};
  Callback<News> done{};  // Set while the feed waits.
  WatchSource* source = nullptr;
  TimePoint news_at{};  // When the topic was last seen to have grown.

  // Adds its streams. One that is there already keeps the earlier ID.
  void AddTo(Positions& streams) const;

  // What is new to it among the entries that were found. Nothing if none is.
  [[nodiscard]] std::optional<News> NewsAmong(const Positions& found) const;
};

// Replies to watches. A feed starts its next watch from inside its callback, so a source first
// brings its own state up to date, and then sends them all.
class WatchReplies {
 public:
  // Ends that wait, if the feed is waiting.
  void Add(Watch& watch, Result<News> news);
  void Send();

 private:
  std::vector<std::pair<Callback<News>, Result<News>>> replies_;
};

// One way of learning that streams have grown. It goes by IDs, so an entry that was added while
// nobody looked is found at the next look, and a lost notice can only delay it.
class WatchSource {
 public:
  virtual ~WatchSource() = default;

  // The feed has begun to wait. No reply comes from inside this call.
  virtual void Start(Watch& watch) = 0;
  virtual void Forget(Watch& watch) = 0;
};

}  // namespace redisstream
