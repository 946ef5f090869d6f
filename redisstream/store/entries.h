// A stream entry's fields, which are the built-in component's plus `origin`.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "redisstream/model/message.h"
#include "redisstream/redis/reply.h"

namespace redisstream {

// A message as it is stored. Empty metadata and an empty origin are left out of the entry.
struct StoredMessage {
  StoredMessage(Message message, std::string from);

  // Names and values, which point into this object.
  [[nodiscard]] std::vector<std::string_view> Fields() const;

  std::string data;
  std::string metadata;
  std::string origin;
  bool has_data = true;
  std::vector<std::string> other_fields{};  // Names and values.
  std::string identity{};  // If not empty, messages that have the same are stored once.
};

// How many of these messages Redis can store in one short step: at least one, if there are any.
template <typename Range, typename Project = std::identity>
std::size_t CountForOneStep(const Range& messages, Project project = {}) {
  constexpr std::size_t kMostMessages = 400;  // Each takes up to seven arguments.
  constexpr std::size_t kMostBytes = std::size_t{4} << 20;
  std::size_t count = 0;
  std::size_t bytes = 0;
  while (count < messages.size() && count < kMostMessages && bytes < kMostBytes) {
    const StoredMessage& message = std::invoke(project, messages[count++]);
    bytes += message.data.size() + message.metadata.size();
  }
  return count;
}

// Takes apart {ID, fields}, which may be followed by what take.lua knows about the entry.
Entry ToEntry(Reply& reply);

// The metadata that a dead letter has beside the original's.
inline constexpr std::string_view kDeadTopic = "dlq-topic";
inline constexpr std::string_view kDeadGroup = "dlq-group";
inline constexpr std::string_view kDeadEntryId = "dlq-entry-id";
inline constexpr std::string_view kDeadAttempts = "dlq-attempts";
inline constexpr std::string_view kDeadCause = "dlq-cause";

// It keeps every field of the original but `origin`.
StoredMessage ToDeadLetter(Entry entry, std::string_view topic, std::string_view group,
                           std::string_view cause);

}  // namespace redisstream
