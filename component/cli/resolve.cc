#include "component/cli/resolve.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cstdlib>

#include "component/cli/failure.h"
#include "redisstream/io/system.h"
#include "redisstream/model/text.h"

namespace redisstream::cli {
namespace {

struct Template {
  std::string name;
  std::string value;  // Empty if unknown.
  std::string stand_in;
  std::string_view source;
};

// Null if unset, which an empty secret is not.
const char* Variable(const std::string& name) {
  return std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
}

std::string FirstOf(std::initializer_list<std::string> choices) {
  const auto* found =
      std::find_if(choices.begin(), choices.end(), [](auto& text) { return !text.empty(); });
  return found == choices.end() ? "" : *found;
}

std::vector<Template> TemplatesFor(const Manifest& manifest, const Arguments& arguments) {
  const std::string app = FirstOf({arguments.app_id, Environment("APP_ID"),
                                   manifest.scopes.size() == 1 ? manifest.scopes.front() : ""});
  const std::string space = FirstOf(
      {arguments.dapr_namespace, Environment("NAMESPACE"), manifest.dapr_namespace, "default"});
  return {
      {"{appID}", app, "{appID}", "--app-id"},
      {"{namespace}", app.empty() ? "" : space + '.' + app, "{namespace}", "--app-id"},
      {"{podName}", FirstOf({arguments.pod_name, Environment("POD_NAME")}), "pod-0", "--pod-name"},
      {"{uuid}", "", "00000000-0000-0000-0000-000000000000", "--set"}};
}

// ${NAME} is for a deployment script to fill in. One that the environment lacks stays as it is.
void FillVariables(const std::string& key, std::string& value, Output& output) {
  for (auto at = value.find("${"); at != std::string::npos; at = value.find("${", at)) {
    const std::size_t end = value.find('}', at);
    if (end == std::string::npos) return;
    const char* found = Variable(value.substr(at + 2, end - at - 2));
    output.Warn(key + ": daprd does not fill in ${...}, so your deployment must" +
                (found == nullptr ? "; it is not in this environment" : ""));
    if (found != nullptr) value.replace(at, end + 1 - at, found);
    at = found == nullptr ? end : at + std::string_view(found).size();
  }
}

std::string SecretFor(const Manifest::Item& item, const Arguments& arguments, Output& output) {
  for (const std::string& variable : item.variables) {
    if (const char* value = Variable(variable)) return value;
  }
  const std::string missing = item.name + " comes from a secret; put it in the variable " +
                              item.variables.back() + ", or pass --set " + item.name + "=VALUE";
  if (!arguments.offline) throw Failure(missing);
  output.Warn("not checked: " + missing);
  return {};
}

Metadata ParseOverrides(const std::vector<std::string>& overrides) {
  Metadata parsed;
  for (const std::string& text : overrides) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) throw Failure("--set takes KEY=VALUE");
    parsed[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return parsed;
}

void FillTemplates(const std::vector<Template>& templates, Resolved& resolved) {
  for (auto& [key, value] : resolved.metadata) {
    const std::string written = value;
    for (const Template& each : templates) {
      if (!Contains(value, each.name)) continue;
      if (each.value.empty() && key == "consumerID") {
        resolved.open_group = written;
      } else if (each.value.empty()) {
        throw Failure(key + " holds " + each.name + "; pass " += each.source);
      }
      absl::StrReplaceAll({{each.name, each.value.empty() ? each.stand_in : each.value}}, &value);
    }
  }
}

}  // namespace

Resolved Resolve(const Manifest& manifest, const Arguments& arguments, Output& output) {
  Resolved resolved;
  Metadata& metadata = resolved.metadata;
  Metadata overrides = ParseOverrides(arguments.overrides);
  if (!arguments.group.empty()) overrides["consumerID"] = arguments.group;
  for (const Manifest::Item& item : manifest.items) {
    if (!item.variables.empty()) resolved.secret_keys.insert(Lower(item.name));
    const auto overrides_it = [&](auto& pair) { return EqualsIgnoringCase(pair.first, item.name); };
    if (std::any_of(overrides.begin(), overrides.end(), overrides_it)) continue;
    if (!item.fault.empty()) throw Failure(item.fault);
    if (metadata.contains(item.name)) output.Warn(item.name + " is set twice; the last one counts");
    std::string& value = metadata[item.name] = item.value;
    if (item.variables.empty()) {
      FillVariables(item.name, value, output);
    } else {
      value = SecretFor(item, arguments, output);
    }
  }
  for (const auto& [key, value] : overrides) {
    metadata[EqualsIgnoringCase(key, "consumerID") ? "consumerID" : key] = value;
  }
  if (Trim(metadata["consumerID"]).empty()) metadata["consumerID"] = "{appID}";
  FillTemplates(TemplatesFor(manifest, arguments), resolved);
  for (const auto& [key, value] : metadata) {
    if (resolved.secret_keys.contains(Lower(key))) output.Hide(std::string(Trim(value)));
  }
  return resolved;
}

}  // namespace redisstream::cli
