#include "component/ops/exposition.h"

#include <absl/strings/str_replace.h>
#include <prometheus/text_serializer.h>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

// Control characters become \xNN. So does the backslash of a name that already holds "\x", since
// two names with one label would be two samples of one series, which Prometheus refuses.
std::string LabelValue(const std::string& name) {
  return Printable(absl::StrReplaceAll(name, {{"\\x", "\\x5Cx"}}));
}

}  // namespace

prometheus::ClientMetric& Exposition::Add(const Metric& metric) {
  const auto [found, added] = families_.try_emplace(metric.name);
  if (added)
    found->second = {
        "redisstream_" + std::string(metric.name), std::string(metric.help), metric.type, {}};
  return found->second.metric.emplace_back();
}

prometheus::ClientMetric& Exposition::Add(const Metric& metric, const Scope& scope) {
  prometheus::ClientMetric& sample = Add(metric);
  sample.label = {{"component", LabelValue(scope.component)},
                  {"topic", LabelValue(scope.topic)},
                  {"group", LabelValue(scope.group)}};
  return sample;
}

void Exposition::Set(const Metric& metric, const Scope& scope, double value, std::string_view label,
                     std::string_view label_value) {
  prometheus::ClientMetric& sample = Add(metric, scope);
  if (!label.empty()) sample.label.push_back({std::string(label), std::string(label_value)});
  sample.counter.value = sample.gauge.value = value;
}

std::string Exposition::ToText() {
  std::vector<prometheus::MetricFamily> families;
  for (auto& [name, family] : families_) families.push_back(std::move(family));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace redisstream
