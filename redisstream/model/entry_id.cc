#include "redisstream/model/entry_id.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <charconv>

namespace redisstream {

std::optional<EntryId> EntryId::Parse(std::string_view text) {
  EntryId id;
  const auto first = std::from_chars(text.begin(), text.end(), id.millis);
  if (first.ec != std::errc{} || first.ptr == text.end() || *first.ptr != '-') return {};
  const auto second = std::from_chars(first.ptr + 1, text.end(), id.sequence);
  if (second.ec != std::errc{} || second.ptr != text.end()) return {};
  return id;
}

EntryId EntryId::JustBefore(std::int64_t unix_millis) {
  if (unix_millis <= 0) return {};
  return {static_cast<std::uint64_t>(unix_millis - 1), UINT64_MAX};
}

Millis EntryId::AgeAt(std::int64_t unix_millis) const {
  const auto now = static_cast<std::uint64_t>(unix_millis);
  return Millis(now - std::min(now, millis));
}

std::string EntryId::ToString() const { return absl::StrCat(millis, "-", sequence); }

}  // namespace redisstream
