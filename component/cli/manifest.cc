#include "component/cli/manifest.h"

#include <algorithm>
#include <set>

#include "component/cli/failure.h"
#include "component/cli/resiliency.h"
#include "component/cli/resources.h"
#include "component/cli/yaml.h"
#include "component/options.h"
#include "redisstream/io/system.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream::cli {
namespace {

using Resources = std::vector<Resource>;

std::string TypeOf(const Resource& resource) {
  return Lower(TextField(Field(resource.node, "spec"), "type"));
}

bool IsPubSub(const Resource& resource) {
  return resource.Kind() == "Component" && TypeOf(resource).starts_with("pubsub.");
}

std::string Listed(const Resources& components) {
  std::vector<std::string> names;
  for (const Resource& each : components) {
    names.push_back(Quoted(each.Name()) + " (" + TypeOf(each) + ")");
  }
  return Join(names, ", ");
}

// Says what the files hold in place of a pub/sub Component.
std::string WhyNoComponent(const Resources& resources, const Arguments& arguments) {
  std::set<std::string> others;
  for (const Resource& resource : resources) {
    // Azure's own files have the key at the top, and its API's answers under "properties".
    if (!TextField(resource.node, "componentType").empty() ||
        !TextField(Field(resource.node, "properties"), "componentType").empty()) {
      return resource.file +
             ": this is Azure Container Apps' format, which daprd does not read; write it with "
             "kind: Component, and componentType, version and metadata under spec as type, version "
             "and metadata";
    }
    if (IsPubSub(resource)) {
      return resource.Where(resource.node) + "the scopes or the namespace of " +
             Quoted(resource.Name()) + " keep it from this app; check --app-id and --namespace";
    }
    const std::string kind = resource.Kind();
    const std::string type = TypeOf(resource);
    if (!kind.empty()) others.insert("; found " + Quoted(type.empty() ? kind : kind + ' ' += type));
  }
  return arguments.manifest + ": there is no resource of kind Component and type pubsub.*" +
         Join({others.begin(), others.end()}, "");
}

// --name can give our type any spelling, so a Component that is asked for by name may have any.
Resources Fitting(const Resources& resources, const Arguments& arguments) {
  Resources all;
  Resources fitting;
  for (const Resource& resource : resources) {
    if (!IsPubSub(resource) || !resource.for_this_app) continue;
    if (resource.Name().empty()) {
      throw Failure(resource.Where(resource.node) + "this Component has no metadata.name");
    }
    all.push_back(resource);
    if (arguments.component.empty() ? TypeOf(resource).starts_with(kBuiltInType)
                                    : resource.Name() == arguments.component) {
      fitting.push_back(resource);
    }
  }
  if (all.empty()) throw Failure(WhyNoComponent(resources, arguments));
  if (fitting.empty()) {
    throw Failure(arguments.manifest + ": choose one Component with --component; there are " +
                  Listed(all));
  }
  return fitting;
}

// Dapr's environment store takes a secret's name as it is. Others get a name that a shell can set.
std::vector<std::string> VariablesFor(const YAML::Node& reference) {
  const std::string name = TextField(reference, "name");
  const std::string key = TextField(reference, "key");
  const bool one_part = key.empty() || key == name;
  std::string variable = one_part ? name : name + '_' + key;
  for (char& c : variable) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalnum(byte) != 0 ? static_cast<char>(std::toupper(byte)) : '_';
  }
  if (one_part) return {name, variable};
  return {variable};
}

Manifest::Item ToItem(const Resource& component, const YAML::Node& node, Warnings& warnings) {
  const YAML::Node value = Field(node, "value");
  Manifest::Item item{Field(node, "name").Scalar(), ValueText(value), {}, {}};
  if (item.name.empty()) throw Failure(component.Where(node) + "this setting has no name");
  const std::string where = component.Where(node) + item.name + ": ";
  if (const YAML::Node secret = Field(node, "secretKeyRef"); !TextField(secret, "name").empty()) {
    item.variables = VariablesFor(secret);
  } else if (const std::string variable = TextField(node, "envRef"); !variable.empty()) {
    item.variables = {variable};
  } else if (value.IsMap() || value.IsSequence()) {
    item.fault = where + "YAML reads this value as a map or a list; put it in quotes, or " +
                 std::string(kRenderFirst);
  } else if (item.value != value.Scalar() && !ParseBool(value.Scalar())) {
    warnings.push_back(where +
                       "YAML reads this value as a number and respells it; quote it to keep it");
  }
  return item;
}

Manifest::Subscription ToSubscription(const YAML::Node& spec) {
  constexpr std::int64_t kDaprsBatchSize = 100;
  Manifest::Subscription subscription{
      TextField(spec, "topic"), {}, TextField(spec, "deadLetterTopic")};
  for (const auto& [key, value] : Entries(Field(spec, "metadata"))) {
    subscription.metadata[key] = ValueText(value);
  }
  const YAML::Node bulk = Field(spec, "bulkSubscribe");
  if (ValueText(Field(bulk, "enabled")) == "true") {
    const std::int64_t size = ParseInteger(ValueText(Field(bulk, "maxMessagesCount"))).value_or(0);
    subscription.batch_size = size > 0 ? size : kDaprsBatchSize;
  }
  return subscription;
}

std::string PubSubOf(const Resource& subscription) {
  return TextField(Field(subscription.node, "spec"), "pubsubname");
}

Manifest ToManifest(const Resource& component, const Resources& beside, Warnings& warnings) {
  const YAML::Node spec = Field(component.node, "spec");
  Manifest manifest;
  manifest.name = component.Name();
  manifest.type = TypeOf(component);
  manifest.version = TextField(spec, "version");
  manifest.dapr_namespace = component.Namespace();
  manifest.scopes = component.Scopes();
  const YAML::Node items = Field(spec, "metadata");
  if (!items.IsSequence()) {
    throw Failure(component.Where(component.node) +
                  "spec.metadata must be a list of names and values");
  }
  for (const YAML::Node& item : items) manifest.items.push_back(ToItem(component, item, warnings));
  for (const Resource& resource : beside) {
    if (resource.Kind() == "Subscription" && PubSubOf(resource) == manifest.name) {
      manifest.subscriptions.push_back(ToSubscription(Field(resource.node, "spec")));
    }
  }
  return manifest;
}

// The other resources that a daprd with this Component may load.
Resources LoadedWith(const Resource& component, const Resources& resources, Warnings& warnings) {
  Resources loaded;
  for (const Resource& other : resources) {
    if (other.node.is(component.node) || !other.for_this_app) continue;
    if (!MayMeet(component, other)) continue;
    if (other.Kind() == "Component" && other.Name() == component.Name()) {
      const std::string clash = component.Where(component.node) + "daprd will not start, as " +
                                other.file + " has another Component named " + Quoted(other.Name());
      // With two pub/subs of one name, it is not even clear which one to check.
      if (IsPubSub(other)) throw Failure(clash);
      warnings.push_back(clash);
    }
    loaded.push_back(other);
  }
  return loaded;
}

void WarnOfUnusedResources(const Resources& resources, Warnings& warnings) {
  std::set<std::string> pubsubs;
  for (const Resource& resource : resources) {
    if (IsPubSub(resource) && resource.for_this_app) pubsubs.insert(resource.Name());
  }
  for (const Resource& resource : resources) {
    const bool subscription = resource.Kind() == "Subscription";
    const std::string version = TextField(resource.node, "apiVersion");
    // Other projects have a kind of that name too.
    const bool daprs = subscription ? !PubSubOf(resource).empty() : IsPubSub(resource);
    if (!daprs || !resource.for_this_app) continue;
    const std::string where = resource.Where(resource.node);
    if (version != "dapr.io/v1alpha1" && !(subscription && version == "dapr.io/v2alpha1")) {
      warnings.push_back(where + "daprd ignores this " + resource.Kind() +
                         ", as its apiVersion is " + Quoted(version) + "; write dapr.io/" +
                         (subscription ? "v2alpha1" : "v1alpha1"));
    }
    if (subscription && !pubsubs.contains(PubSubOf(resource))) {
      warnings.push_back(where + "this Subscription's pubsubname is " + Quoted(PubSubOf(resource)) +
                         ", but the pub/sub Components here are " +
                         Join({pubsubs.begin(), pubsubs.end()}, ", "));
    }
  }
}

}  // namespace

std::string ServedType(const Arguments& arguments) {
  std::string name = arguments.socket_name;
  if (name.empty()) name = Environment("REDISSTREAM_NAME");
  return "pubsub." + (name.empty() ? Options{}.name : name);
}

// It keeps the Subscriptions of every app, so that `group prune` spares all their groups.
Manifest ReadManifest(const Arguments& arguments, Warnings& warnings) {
  const Resources resources = ReadResources(arguments);
  const Resources fitting = Fitting(resources, arguments);
  if (fitting.size() > 1) {
    throw Failure(arguments.manifest + ": choose one Component with --component" +
                  (NamesWholeSet(arguments) ? " or --app-id" : "") + "; there are " +
                  Listed(fitting));
  }
  return ToManifest(fitting.front(), resources, warnings);
}

std::vector<Manifest> ReadManifests(const Arguments& arguments, Warnings& warnings) {
  const Resources resources = ReadResources(arguments);
  std::vector<Manifest> manifests;
  for (const Resource& component : Fitting(resources, arguments)) {
    const Resources beside = LoadedWith(component, resources, warnings);
    manifests.push_back(ToManifest(component, beside, warnings));
    manifests.back().has_inbound_timeout = HasInboundTimeout(component, beside, warnings);
  }
  WarnOfUnusedResources(resources, warnings);
  return manifests;
}

}  // namespace redisstream::cli
