#include "component/cli/resources.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "component/cli/failure.h"
#include "component/cli/yaml.h"
#include "redisstream/io/system.h"
#include "redisstream/model/text.h"

namespace redisstream::cli {
namespace {

std::string Place(const std::string& file, const YAML::Mark& mark) {
  return file + ": line " + std::to_string(mark.line + 1) + ": ";
}

// For a syntax error, which yaml-cpp words in its own terms.
std::string LikelyCause(const std::string& text) {
  if (Contains(text, "{{")) return "; " + std::string(kRenderFirst);
  if (Contains(text, "```")) return "; remove the Markdown fence";
  if (Contains(text, "\n\t")) return "; indent with spaces, not tabs";
  if (Contains(text, "\xC2\xA0")) return "; the file has a no-break space";
  if (Contains(text, "value: {")) return "; quote a value that starts with {";
  return {};
}

std::vector<YAML::Node> DocumentsIn(const std::string& file) {
  const auto text = ReadFile(file == "-" ? "/dev/stdin" : file);
  if (!text) throw Failure("cannot read the file " + Quoted(file));
  try {
    return LoadResources(*text);
  } catch (const YAML::Exception& error) {
    throw Failure(ExplainYamlError(file, *text, error));
  }
}

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_directory(path, ignored);
}

std::set<std::string> YamlFilesIn(const std::string& folder) {
  std::set<std::string> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = Lower(entry.path().filename().string());
    if ((name.ends_with(".yaml") || name.ends_with(".yml")) && !IsFolder(entry.path())) {
      files.insert(entry.path());
    }
  }
  if (error) throw Failure("cannot read the folder " + Quoted(folder) + ": " + error.message());
  if (files.empty()) {
    throw Failure("the folder " + Quoted(folder) +
                  " has no .yaml or .yml file; like daprd, this command does not read subfolders");
  }
  return files;
}

// daprd leaves out what is scoped to other apps and, if NAMESPACE is set, what is in another.
bool IsForThisApp(const Resource& resource, const Arguments& arguments) {
  const std::string app = arguments.app_id.empty() ? Environment("APP_ID") : arguments.app_id;
  const std::string space =
      arguments.dapr_namespace.empty() ? Environment("NAMESPACE") : arguments.dapr_namespace;
  const std::vector<std::string> scopes = resource.Scopes();
  return (app.empty() || scopes.empty() || std::ranges::count(scopes, app) > 0) &&
         (space.empty() || resource.Namespace().empty() || resource.Namespace() == space);
}

}  // namespace

std::string ExplainYamlError(const std::string& file, const std::string& text,
                             const YAML::Exception& error) {
  const std::string place = Place(file, error.mark);
  if (dynamic_cast<const TooManyAliases*>(&error) != nullptr) return place + error.msg;
  // After a colon, yaml-cpp quotes the text, which may be part of a password.
  return place + "not valid YAML (" + error.msg.substr(0, error.msg.find(':')) + ")" +
         LikelyCause(text);
}

std::string Resource::Kind() const { return TextField(node, "kind"); }
std::string Resource::Name() const { return TextField(Field(node, "metadata"), "name"); }
std::string Resource::Namespace() const { return TextField(Field(node, "metadata"), "namespace"); }
std::string Resource::Where(const YAML::Node& part) const { return Place(file, part.Mark()); }

std::vector<std::string> Resource::Scopes() const {
  std::vector<std::string> apps;
  if (const YAML::Node scopes = Field(node, "scopes"); scopes.IsSequence()) {
    for (const YAML::Node& scope : scopes) apps.push_back(scope.Scalar());
  }
  return apps;
}

bool MayMeet(const Resource& one, const Resource& other) {
  const std::vector<std::string> apps = one.Scopes();
  const std::vector<std::string> others = other.Scopes();
  const bool share_app =
      apps.empty() || others.empty() || std::ranges::find_first_of(apps, others) != apps.end();
  return share_app && (one.Namespace().empty() || other.Namespace().empty() ||
                       one.Namespace() == other.Namespace());
}

bool NamesWholeSet(const Arguments& arguments) {
  return !arguments.more_manifests.empty() || IsFolder(arguments.manifest);
}

std::vector<Resource> ReadResources(const Arguments& arguments) {
  std::vector<std::string> paths{arguments.manifest};
  paths.insert(paths.end(), arguments.more_manifests.begin(), arguments.more_manifests.end());
  // A single file is taken as it is, whichever app it is scoped to.
  const bool whole_set = NamesWholeSet(arguments);
  std::vector<Resource> resources;
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    const bool folder = IsFolder(path);
    for (const std::string& file : folder ? YamlFilesIn(path) : std::set{path}) {
      if (!seen.insert(std::filesystem::path(file).lexically_normal()).second) continue;
      bool first = true;
      for (const YAML::Node& document : DocumentsIn(file)) {
        Resource resource{document, file, folder, std::exchange(first, false)};
        resource.for_this_app = !whole_set || IsForThisApp(resource, arguments);
        resources.push_back(resource);
      }
    }
  }
  return resources;
}

}  // namespace redisstream::cli
