#include "component/cli/migrate.h"

#include <filesystem>
#include <iostream>

#include "component/cli/failure.h"
#include "component/cli/manifest.h"
#include "component/cli/resources.h"
#include "component/cli/yaml.h"
#include "component/cli/yaml_edits.h"
#include "redisstream/io/system.h"
#include "redisstream/model/text.h"

namespace redisstream::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr const char* kPolicyKey = "deliverPolicy";

// As much of a resource as an edit could change. Comparing it afterwards proves the edit right.
struct Outline {
  std::string type;
  std::vector<std::pair<std::string, std::string>> settings{};
  bool operator==(const Outline&) const = default;
};

Outline OutlineOf(const YAML::Node& resource) {
  const YAML::Node spec = Field(resource, "spec");
  Outline outline{Lower(TextField(spec, "type"))};
  if (const YAML::Node items = Field(spec, "metadata"); items.IsSequence()) {
    for (const YAML::Node& item : items) {
      outline.settings.emplace_back(TextField(item, "name"), TextField(item, "value"));
    }
  }
  return outline;
}

// The last item with that name, which is the one that counts. daprd looks for consumerID in that
// exact spelling, and puts the app ID in place of any other.
std::optional<YAML::Node> SettingIn(const YAML::Node& items, std::string_view name, bool any_case) {
  std::optional<YAML::Node> found;
  if (!items.IsSequence()) return found;
  for (const YAML::Node& item : items) {
    const std::string own = TextField(item, "name");
    if (any_case ? EqualsIgnoringCase(own, name) : own == name) found.emplace(item);
  }
  return found;
}

// Whether a secret, a variable or a deployment script supplies the value.
bool IsSuppliedLater(const YAML::Node& item) {
  const std::string value = TextField(item, "value");
  return !Field(item, "secretKeyRef").IsNull() || !Field(item, "envRef").IsNull() ||
         Contains(value, "${") || Contains(value, "{{");
}

std::string LineOfNode(const YAML::Node& node) {
  return "line " + std::to_string(node.Mark().line + 1) + ": ";
}

struct PolicyChoice {
  std::string policy;  // Empty if the manifest has one.
  std::string reason;
};

PolicyChoice KeepPolicy(const YAML::Node& item) {
  if (IsSuppliedLater(item)) return {"", "deliverPolicy is already set, and stays."};
  const std::string policy = TextField(item, "value");
  if (policy.empty())
    throw Failure(LineOfNode(item) + "deliverPolicy has no value; give it one, or remove it");
  Warnings about_other_settings;
  Must(ParseSettings({{"consumerID", "any"}, {kPolicyKey, policy}}, about_other_settings),
       LineOfNode(item));
  return {"", "deliverPolicy is already " + policy + ", and stays."};
}

PolicyChoice ChoosePolicy(const YAML::Node& items) {
  if (const auto given = SettingIn(items, kPolicyKey, /*any_case=*/true)) return KeepPolicy(*given);
  const YAML::Node item = SettingIn(items, "consumerID", /*any_case=*/false).value_or(YAML::Node());
  if (const YAML::Node value = Field(item, "value"); value.IsMap() || value.IsSequence()) {
    throw Failure(LineOfNode(item) +
                  "YAML reads this consumerID as a map or a list; put it in quotes");
  }
  const std::string group = TextField(item, "value");
  for (const std::string per_pod : {"{podName}", "{uuid}"}) {
    if (!Contains(group, per_pod)) continue;
    return {"live",
            "deliverPolicy is live, because consumerID has " + per_pod +
                ", so each replica has a group of its own. A subscription gets only what is "
                "published while it is open. If it must also get what it missed, write all."};
  }
  const std::string effect =
      " A group keeps its backlog and resumes where it was, as under pubsub.redis. ";
  if (IsSuppliedLater(item)) {
    return {"all",
            "deliverPolicy is all, because consumerID is filled in later and all skips nothing." +
                effect + "If each replica gets a consumerID of its own, write live."};
  }
  return {"all", "deliverPolicy is all, because replicas share the group " +
                     (group.empty() ? "that is named after their app ID" : Quoted(group)) + '.' +
                     effect + "If only new messages matter, write live."};
}

class Migration {
 public:
  Migration(const Arguments& arguments, Output& output)
      : arguments_(arguments), output_(output), type_(ServedType(arguments)) {}

  std::string Rewrite(const std::string& text) {
    std::vector<Outline> expected;
    for (const YAML::Node& resource : LoadResources(text)) {
      expected.push_back(OutlineOf(resource));
      if (TextField(resource, "kind") == "Component") Plan(text, resource, expected.back());
    }
    if (explanations_.empty()) {
      throw Failure("there is no Component " +
                    (arguments_.component.empty() ? "" : Quoted(arguments_.component) + ' ') +
                    "of type " + std::string(kBuiltInType));
    }
    std::string edited = ApplyEdits(text, edits_);
    std::vector<Outline> found;
    for (const YAML::Node& resource : LoadResources(edited)) found.push_back(OutlineOf(resource));
    if (found != expected) {
      throw Failure(
          "the change would also reach another resource, through a YAML alias; edit the file by "
          "hand");
    }
    return edited;
  }

  [[nodiscard]] const std::vector<std::string>& explanations() const { return explanations_; }

 private:
  // Adds the edits for one Component, and says in `outline` what they should make of it.
  void Plan(const std::string& text, const YAML::Node& component, Outline& outline) {
    const std::string name = TextField(Field(component, "metadata"), "name");
    if (!arguments_.component.empty() && name != arguments_.component) return;
    const YAML::Node spec = Field(component, "spec");
    const YAML::Node items = Field(spec, "metadata");
    const std::string subject = "Component " + Quoted(name);
    if (outline.type != kBuiltInType) {
      if (outline.type != Lower(type_)) return;
      explanations_.push_back(subject + " is already of type " + type_ + ", and is unchanged.");
      // It may have run as live for a long time, and a policy that we chose would change that.
      if (SettingIn(items, kPolicyKey, /*any_case=*/true)) return;
      return output_.Warn(
          subject + " sets no deliverPolicy, so it is live; a work queue needs deliverPolicy: all");
    }
    if (!items.IsSequence())
      throw Failure(LineOfNode(component) + "spec.metadata must be a list of names and values");

    const auto [policy, reason] = ChoosePolicy(items);
    edits_.push_back(ReplaceWord(text, Field(spec, "type"), kBuiltInType, type_));
    outline.type = Lower(type_);
    if (!policy.empty()) {
      edits_.push_back(PrependSetting(text, items, kPolicyKey, policy));
      outline.settings.emplace(outline.settings.begin(), kPolicyKey, policy);
    }
    explanations_.push_back(subject + ": " + reason);
  }

  const Arguments& arguments_;
  Output& output_;
  std::string type_;
  std::vector<TextEdit> edits_;
  std::vector<std::string> explanations_;
};

}  // namespace

void Migrate(const Arguments& arguments, Output& output) {
  const std::string& path = arguments.manifest;
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    throw Failure(Quoted(path) + " is a folder; migrate takes one file at a time");
  const auto text = ReadFile(path == "-" ? "/dev/stdin" : path);
  if (!text) throw Failure("cannot read the file " + Quoted(path));
  // yaml-cpp counts positions in UTF-8, and from after the mark.
  const std::size_t start = text->starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  Migration migration(arguments, output);
  try {
    if (text->empty()) throw Failure("the file is empty");
    if (text->find('\0') != std::string::npos) throw Failure("save the file as UTF-8 first");
    const std::string edited = migration.Rewrite(text->substr(start));
    std::cout << text->substr(0, start) << edited << std::flush;
  } catch (const YAML::Exception& error) {
    throw Failure(ExplainYamlError(path, *text, error));
  } catch (const Failure& failure) {
    throw Failure(path + ": " + failure.what());
  }
  for (const std::string& line : migration.explanations()) std::cerr << Printable(line) << '\n';
}

}  // namespace redisstream::cli
