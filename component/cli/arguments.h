#pragma once

#include <string>
#include <vector>

namespace redisstream::cli {

// A command line, as typed. Each command takes a part of it; commands.cc says which.
struct Arguments {
  std::string manifest;
  std::vector<std::string> more_manifests;
  std::string component;
  std::vector<std::string> overrides;
  std::string app_id;
  std::string pod_name;
  std::string dapr_namespace;
  std::string socket_name;
  std::string topic;
  std::string group;
  std::string position;
  std::string idle = "24h";
  std::string stream;
  std::vector<std::string> ids;
  std::string limit;
  bool json = false;
  bool yes = false;
  bool offline = false;
  bool data = false;
  bool republish = false;
  bool no_follow = false;
};

}  // namespace redisstream::cli
