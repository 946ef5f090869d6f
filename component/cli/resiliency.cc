#include "component/cli/resiliency.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "component/cli/yaml.h"

namespace redisstream::cli {

bool HasInboundTimeout(const Resource& component, const std::vector<Resource>& resources,
                       Warnings& warnings) {
  std::set<std::string> timeouts;
  std::optional<std::string> targeted;  // The timeout that the Component's target names, or "".
  for (const Resource& resource : resources) {
    if (resource.Kind() != "Resiliency") continue;
    if (resource.in_folder && !resource.first_in_file) {
      warnings.push_back(resource.Where(resource.node) +
                         "self-hosted daprd ignores a Resiliency that is not its file's first "
                         "document; give it a file of its own");
      continue;
    }
    const YAML::Node spec = Field(resource.node, "spec");
    for (const auto& timeout : Entries(Field(Field(spec, "policies"), "timeouts"))) {
      timeouts.insert(timeout.first);
    }
    for (const auto& [name, target] : Entries(Field(Field(spec, "targets"), "components"))) {
      if (name == component.Name()) targeted = TextField(Field(target, "inbound"), "timeout");
    }
  }
  // daprd applies its default policies only to a Component that no target names.
  if (targeted) return timeouts.contains(*targeted);
  return std::ranges::any_of(
      std::array{"PubsubComponentInbound", "ComponentInbound", "Component", ""},
      [&](const std::string& level) {
        return timeouts.contains("Default" + level + "TimeoutPolicy");
      });
}

}  // namespace redisstream::cli
