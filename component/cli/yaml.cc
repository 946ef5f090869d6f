#include "component/cli/yaml.h"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <sstream>
#include <utility>

#include "redisstream/model/text.h"

namespace redisstream::cli {
namespace {

// A first pass over the text, which throws at what would take unbounded time or memory to read.
class BoundsCheck : public YAML::EventHandler {
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  static constexpr std::size_t kMostAliased = std::size_t{1} << 20;
  static constexpr std::size_t kPerValue = 10;  // For its indentation and punctuation.

  // At a stray comma yaml-cpp 0.7 finds empty documents for ever.
  void OnDocumentStart(const Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "unexpected character");
    }
    size_of_.clear();
  }
  void OnDocumentEnd() override {}

  void OnAlias(const Mark& mark, Anchor anchor) override {
    const auto found = size_of_.find(anchor);
    if (found == size_of_.end()) throw YAML::ParserException(mark, "an anchor contains itself");
    size_ += found->second;
    aliased_ += found->second;
    if (aliased_ > kMostAliased) {
      throw TooManyAliases(mark, "its YAML aliases (*name) stand for more than the limit of 1 MiB");
    }
  }

  void OnNull(const Mark& mark, Anchor anchor) override { OnScalar(mark, {}, anchor, {}); }
  void OnScalar(const Mark&, const std::string&, Anchor anchor, const std::string& text) override {
    Open(anchor);
    size_ += text.size();
    Close();
  }
  void OnSequenceStart(const Mark&, const std::string&, Anchor anchor, Style) override {
    Open(anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapStart(const Mark&, const std::string&, Anchor anchor, Style) override { Open(anchor); }
  void OnMapEnd() override { Close(); }

  void Open(Anchor anchor) {
    open_.emplace_back(anchor, size_);
    size_ += kPerValue;
  }
  void Close() {
    const auto [anchor, size_before] = open_.back();
    open_.pop_back();
    if (anchor != YAML::NullAnchor) size_of_[anchor] = size_ - size_before;
  }

  int last_start_ = -1;
  std::size_t size_ = 0;     // Of all so far, with its aliases written out.
  std::size_t aliased_ = 0;  // The part of that which came from aliases.
  std::vector<std::pair<Anchor, std::size_t>> open_;
  std::map<Anchor, std::size_t> size_of_;
};

YAML::Node OwnField(const YAML::Node& map, std::string_view name) {
  YAML::Node found;
  if (!map.IsMap()) return found;
  for (const auto& pair : map) {
    if (EqualsIgnoringCase(pair.first.Scalar(), name)) found.reset(pair.second);
  }
  return found;
}

// A map and all that is merged into it with "<<", with the one whose fields win first.
std::vector<YAML::Node> WithMerged(const YAML::Node& map) {
  std::vector<YAML::Node> sources{map};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const YAML::Node merged = OwnField(sources[i], "<<");
    if (merged.IsMap()) sources.push_back(merged);
    if (merged.IsSequence()) std::copy(merged.begin(), merged.end(), std::back_inserter(sources));
  }
  return sources;
}

std::optional<std::string> NumberText(std::string text) {
  if (text.empty() || text.front() == '_') return {};
  std::erase(text, '_');
  if (text.starts_with('+')) text.erase(0, 1);
  const char* const end = text.data() + text.size();

  int base = text.starts_with('0') ? 8 : 10;
  std::size_t digits_at = 0;
  for (const auto& [prefix, its_base] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (Lower(text).starts_with(prefix)) std::tie(base, digits_at) = std::pair(its_base, 2U);
  }
  std::uint64_t whole = 0;
  const auto as_whole = std::from_chars(text.data() + digits_at, end, whole, base);
  if (as_whole.ec == std::errc{} && as_whole.ptr == end) return std::to_string(whole);

  double real = 0;
  if (text.find_first_not_of("0123456789.eE+-") != std::string::npos) return {};
  const auto as_real = std::from_chars(text.data(), end, real);
  if (as_real.ec != std::errc{} || as_real.ptr != end) return {};
  std::array<char, 64> shortest{};
  const auto format = std::abs(real) < 1e21 && (real == 0 || std::abs(real) >= 1e-6)
                          ? std::chars_format::fixed
                          : std::chars_format::scientific;
  return std::string(shortest.data(),
                     std::to_chars(shortest.begin(), shortest.end(), real, format).ptr);
}

}  // namespace

std::vector<YAML::Node> LoadResources(std::string text) {
  if (!Contains(text, "\n")) std::replace(text.begin(), text.end(), '\r', '\n');
  std::istringstream input(text);
  YAML::Parser parser(input);
  for (BoundsCheck check; parser.HandleNextDocument(check);) {
  }
  std::vector<YAML::Node> resources;
  for (const YAML::Node& document : YAML::LoadAll(text)) {
    resources.push_back(document);
    const YAML::Node items = Field(document, "items");
    if (items.IsSequence()) std::copy(items.begin(), items.end(), std::back_inserter(resources));
  }
  return resources;
}

YAML::Node Field(const YAML::Node& map, std::string_view name) {
  for (const YAML::Node& source : WithMerged(map)) {
    if (const YAML::Node own = OwnField(source, name); !own.IsNull()) return own;
  }
  return {};
}

std::map<std::string, YAML::Node> Entries(const YAML::Node& map) {
  std::map<std::string, YAML::Node> entries;
  for (const YAML::Node& source : WithMerged(map)) {
    if (!source.IsMap()) continue;
    std::map<std::string, YAML::Node> own;
    for (const auto& pair : source) own[pair.first.Scalar()].reset(pair.second);
    entries.merge(own);
  }
  entries.erase("<<");
  return entries;
}

std::string TextField(const YAML::Node& map, std::string_view name) {
  return std::string(Trim(Field(map, name).Scalar()));
}

std::string ValueText(const YAML::Node& scalar) {
  if (!scalar.IsScalar() || scalar.Tag() != "?") return scalar.Scalar();
  if (bool flag = false; YAML::convert<bool>::decode(scalar, flag)) return flag ? "true" : "false";
  return NumberText(scalar.Scalar()).value_or(scalar.Scalar());
}

}  // namespace redisstream::cli
