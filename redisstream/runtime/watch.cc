#include "redisstream/runtime/watch.h"

namespace redisstream {

void Watch::AddTo(Positions& streams) const {
  const auto add = [&](const std::string& key, std::optional<EntryId> after) {
    if (!after) return;
    EntryId& position = streams.try_emplace(key, *after).first->second;
    position = std::min(position, *after);
  };
  add(stream, wanted.after);
  add(wake, wanted.wake_after);
}

std::optional<News> Watch::NewsAmong(const Positions& found) const {
  const auto later = [&](const std::string& key, std::optional<EntryId> after) {
    const auto entry = found.find(key);
    const bool is_later = after && entry != found.end() && entry->second > *after;
    return is_later ? std::optional(entry->second) : std::nullopt;
  };
  const News news{later(stream, wanted.after), later(wake, wanted.wake_after)};
  return news.entry || news.wake ? std::optional(news) : std::nullopt;
}

void WatchReplies::Add(Watch& watch, Result<News> news) {
  if (!watch.done) return;
  if (news.ok() && news->entry) watch.news_at = Clock::now();
  replies_.emplace_back(std::exchange(watch.done, {}), std::move(news));
}

void WatchReplies::Send() {
  for (auto& [done, news] : std::exchange(replies_, {})) done(std::move(news));
}

}  // namespace redisstream
