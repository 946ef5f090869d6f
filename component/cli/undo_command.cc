#include "component/cli/undo_command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "redisstream/model/setting.h"
#include "redisstream/model/text.h"

namespace redisstream::cli {
namespace {

std::string ShellWord(const std::string& word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) || Contains("-_=./:,@+", {&c, 1});
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return '\'' + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + '\'';
}

bool IsSecretKey(const Context& context, std::string_view key) {
  const auto is_key = [&](std::string_view name) { return EqualsIgnoringCase(name, key); };
  return context.resolved().secret_keys.contains(Lower(key)) ||
         std::ranges::any_of(SettingsTable(), [&](const Setting& row) {
           return row.secret && (is_key(row.key) || std::ranges::any_of(row.aliases, is_key));
         });
}

}  // namespace

std::string UndoCommand(const Context& context, const std::string& topic, const std::string& group,
                        EntryId undo_id) {
  const Arguments& given = context.arguments;
  std::vector<std::string> words{"dapr-redisstream", "group", "reset", given.manifest};
  // Such a topic would be read as an option, so it goes last, after "--".
  const bool looks_like_option = topic.starts_with('-');
  if (!looks_like_option) words.push_back(topic);
  const auto add = [&](const std::string& option, const std::string& value) {
    if (!value.empty()) words.push_back(option + '=' + value);
  };
  add("--group", group);
  add("--to", undo_id.ToString());
  add("--component", given.component);
  add("--app-id", given.app_id);
  add("--pod-name", given.pod_name);
  add("--namespace", given.dapr_namespace);
  for (const std::string& setting : given.overrides) {
    const std::string key = setting.substr(0, setting.find('='));
    if (EqualsIgnoringCase(key, "deliverPolicy")) continue;
    add("--set", IsSecretKey(context, key) ? key + "=..." : setting);
  }
  add("--set", "deliverPolicy=all");
  words.emplace_back("--yes");
  if (looks_like_option) words.insert(words.end(), {"--", topic});
  std::ranges::transform(words, words.begin(), ShellWord);
  return Join(words, " ");
}

}  // namespace redisstream::cli
