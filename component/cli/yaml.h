// Reads YAML as daprd does, where yaml-cpp alone would differ.
#pragma once

#include <yaml-cpp/yaml.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace redisstream::cli {

// Thrown where aliases would add more than 1 MiB to the file if they were written out. A few
// kilobytes of aliases of aliases can stand for gigabytes.
struct TooManyAliases : YAML::ParserException {
  using YAML::ParserException::ParserException;
};

// Every document, and every item of a Kubernetes List. Throws YAML::Exception.
std::vector<YAML::Node> LoadResources(std::string text);

// A field in any letter case, or one merged in with "<<". Null if there is none.
YAML::Node Field(const YAML::Node& map, std::string_view name);

// The entries of a map whose keys are the user's own names, with those merged in. Empty if it is
// no map.
std::map<std::string, YAML::Node> Entries(const YAML::Node& map);

// Empty unless the field is a scalar.
std::string TextField(const YAML::Node& map, std::string_view name);

// The text that a component gets. Without quotes, YAML 1.1 makes "true" of yes and "8" of 010.
std::string ValueText(const YAML::Node& scalar);

}  // namespace redisstream::cli
