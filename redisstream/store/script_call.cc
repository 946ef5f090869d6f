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
    : script_(Load(name)), keys_(std::move(keys)) {}

std::size_t ScriptCall::AddKey(std::string key) {
  keys_.push_back(std::move(key));
  return keys_.size();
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

ScriptCall& ScriptCall::InAnyOrder() {
  any_order_ = true;
  return *this;
}

ScriptCall& ScriptCall::Resent(std::shared_ptr<Resending> resending) {
  resending_ = std::move(resending);
  return *this;
}

Request ScriptCall::ToRequest() {
  words_.emplace_back();
  std::vector<std::string> arguments;
  arguments.reserve(1 + keys_.size() + words_.size() + items_.size());
  arguments.push_back(std::to_string(keys_.size()));
  for (std::vector<std::string>* part : {&keys_, &words_, &items_})
    std::move(part->begin(), part->end(), std::back_inserter(arguments));
  std::string key = arguments[1];
  Request request(std::move(key), script_, std::move(arguments));
  request.any_order = any_order_;
  request.cancellation = std::move(cancellation_);
  request.resending = std::move(resending_);
  return request;
}

}  // namespace redisstream
