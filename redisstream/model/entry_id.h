#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "redisstream/model/time.h"

namespace redisstream {

// A stream entry's ID: Redis's clock at the write, and a sequence within that millisecond.
struct EntryId {
  std::uint64_t millis = 0;
  std::uint64_t sequence = 0;

  // Reads "millis-sequence".
  static std::optional<EntryId> Parse(std::string_view text);

  // The greatest ID below all that are written at `unix_millis` or later.
  static EntryId JustBefore(std::int64_t unix_millis);

  // The time since the write, if Redis chose the ID. 0 if the ID is ahead of the clock.
  [[nodiscard]] Millis AgeAt(std::int64_t unix_millis) const;

  [[nodiscard]] std::string ToString() const;
  auto operator<=>(const EntryId&) const = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace redisstream
