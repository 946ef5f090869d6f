// Small changes to YAML text that leave every other byte as it was typed. yaml-cpp says where a
// node starts, but writing its nodes out again would lose comments, quotes and layout.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <string_view>
#include <vector>

namespace redisstream::cli {

// Replaces `length` bytes at `at`.
struct TextEdit {
  std::size_t at;
  std::size_t length;
  std::string text;
};

// Each of these takes a node that was parsed from `text`. It throws a Failure if the node is
// written in a way that it cannot follow.

// Replaces a scalar that is `word` in any letter case, within whatever quotes it has.
TextEdit ReplaceWord(const std::string& text, const YAML::Node& scalar, std::string_view word,
                     std::string replacement);

// Puts a name and a value at the head of a list, in the style of the item that is there.
TextEdit PrependSetting(const std::string& text, const YAML::Node& list, const std::string& name,
                        const std::string& value);

std::string ApplyEdits(std::string text, std::vector<TextEdit> edits);

}  // namespace redisstream::cli
