#include "redisstream/runtime/readers.h"

#include <algorithm>

namespace redisstream {

Readers::Readers(Backend& backend, std::size_t most, Millis idle_limit)
    : router_(backend.router),
      most_(most),
      idle_limit_(idle_limit),
      timer_(backend.loop, [this] { CloseIdle(); }) {}

// The first free one is lent, so that the later ones fall idle when fewer are needed.
std::shared_ptr<Lane> Readers::Borrow(const std::string& topic, std::function<void()> recall) {
  if (router_.crowded()) {
    timer_.NoLaterThan(Clock::now());
    return nullptr;
  }
  const Result<Address> node = router_.topology().Locate(topic);
  if (!node.ok()) return nullptr;
  std::vector<Reader>& readers = nodes_[*node];
  auto reader = std::ranges::find_if(readers, &Reader::free);
  if (reader == readers.end()) {
    if (readers.size() >= most_) return nullptr;
    reader = readers.insert(reader, {router_.OpenLane()});
  }
  reader->borrowed_at = Clock::now();
  reader->recall = std::move(recall);
  timer_.NoLaterThan(reader->borrowed_at + idle_limit_);
  return reader->lane;
}

void Readers::OnCrowded() {
  for (const auto& [node, readers] : nodes_) {
    for (const Reader& reader : readers) {
      if (!reader.free()) reader.recall();
    }
  }
  timer_.NoLaterThan(Clock::now());
}

void Readers::CloseIdle() {
  const TimePoint now = Clock::now();
  for (auto& [node, readers] : nodes_) {
    std::erase_if(readers, [&](const Reader& reader) {
      return reader.free() && (router_.crowded() || now - reader.borrowed_at >= idle_limit_);
    });
  }
  std::erase_if(nodes_, [](const auto& pair) { return pair.second.empty(); });
  if (!nodes_.empty()) timer_.After(idle_limit_ / 2);
}

}  // namespace redisstream
