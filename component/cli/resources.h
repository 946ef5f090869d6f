// Finds Dapr's resources in the files and folders that a command is given.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

#include "component/cli/arguments.h"

namespace redisstream::cli {

inline constexpr std::string_view kRenderFirst =
    "render a Helm template first, and pass - to read standard input";

// One YAML document. It cannot be assigned to, as assigning to a YAML::Node changes its document.
struct Resource {
  const YAML::Node node;
  std::string file;
  bool in_folder = false;      // It was found as self-hosted daprd would find it.
  bool first_in_file = false;  // That daprd reads a Resiliency only there.
  bool for_this_app = true;    // False if its scopes or its namespace keep it from the named app.

  [[nodiscard]] std::string Kind() const;
  [[nodiscard]] std::string Name() const;
  [[nodiscard]] std::string Namespace() const;
  [[nodiscard]] std::vector<std::string> Scopes() const;

  // Starts a message about a part of this resource, as in "orders.yaml: line 7: ".
  [[nodiscard]] std::string Where(const YAML::Node& part) const;
};

// Says where `text` is at fault, and the likely cause. It quotes none of the text.
std::string ExplainYamlError(const std::string& file, const std::string& text,
                             const YAML::Exception& error);

// Whether one daprd could load both, going by their scopes and namespaces.
bool MayMeet(const Resource& one, const Resource& other);

// Whether the arguments name a folder or several files, and so presumably all that daprd reads.
bool NamesWholeSet(const Arguments& arguments);

// As in daprd, a folder stands for its .yaml and .yml files in the order of their names, without
// its subfolders. Throws a Failure at a file that cannot be read.
std::vector<Resource> ReadResources(const Arguments& arguments);

}  // namespace redisstream::cli
