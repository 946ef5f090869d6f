#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "redisstream/model/text.h"

namespace redisstream {

// A `tags` expression: empty or "*" for every message, else tags separated by "||".
class TagFilter {
 public:
  TagFilter() = default;
  explicit TagFilter(std::string_view expression) : tags_(Split(expression, "||")) {
    if (Trim(expression) == "*") tags_.clear();
    std::sort(tags_.begin(), tags_.end());
    tags_.erase(std::unique(tags_.begin(), tags_.end()), tags_.end());
  }

  [[nodiscard]] bool MatchesAll() const { return tags_.empty(); }
  [[nodiscard]] bool Matches(std::string_view tag) const {
    return MatchesAll() || std::binary_search(tags_.begin(), tags_.end(), tag);
  }

  // The same text for any two expressions that select the same messages.
  [[nodiscard]] std::string ToString() const { return MatchesAll() ? "*" : Join(tags_, " || "); }
  bool operator==(const TagFilter&) const = default;

 private:
  std::vector<std::string> tags_;
};

}  // namespace redisstream
