#include "redisstream/store/script_call.h"

#include <map>
#include <set>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

const std::map<std::string_view, std::string_view>& Sources() {
  static const std::map<std::string_view, std::string_view> sources{
#include "lua_sources.inc"
  };
  return sources;
}

// Appends a file with the files that it includes, and without its comment lines.
void Expand(const std::string& name, std::set<std::string>& seen,
            std::string& text) {  // NOLINT(misc-no-recursion)
  constexpr std::string_view kInclude = "--#include ";
  if (!seen.insert(name).second) return;
  for (const std::string& line : Split(Sources().at(name), "\n")) {
    if (line.starts_with(kInclude)) Expand(line.substr(kInclude.size()), seen, text);
    if (!line.starts_with("--")) text += line + '\n';
  }
}

const Script& Load(std::string_view name) {
  static std::map<std::string, Script, std::less<>> scripts;
  if (const auto found = scripts.find(name); found != scripts.end()) return found->second;
  std::set<std::string> seen;
  std::string text;
  Expand("prelude", seen, text);
  Expand(std::string(name), seen, text);
  return scripts.emplace(name, Script(std::move(text))).first->second;
}

}  // namespace

ScriptCall::ScriptCall(std::string_view name, std::vector<std::string> keys)
    : script_(Load(name)), words_(std::move(keys)) {
  words_.insert(words_.begin(), std::to_string(words_.size()));
}

ScriptCall& ScriptCall::With(std::string_view name, std::string value) {
  words_.emplace_back(name);
  words_.push_back(std::move(value));
  return *this;
}

ScriptCall& ScriptCall::Item(std::string value) {
  items_.push_back(std::move(value));
  return *this;
}

ScriptCall& ScriptCall::Unless(Cancellation cancellation) {
  cancellation_ = std::move(cancellation);
  return *this;
}

Request ScriptCall::ToRequest() {
  words_.emplace_back();
  std::move(items_.begin(), items_.end(), std::back_inserter(words_));
  std::string key = words_[1];
  Request request(std::move(key), script_, std::move(words_));
  request.cancellation = std::move(cancellation_);
  return request;
}

}  // namespace redisstream
