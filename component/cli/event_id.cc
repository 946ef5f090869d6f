#include "component/cli/event_id.h"

#include <nlohmann/json.hpp>

namespace redisstream::cli {

std::string EventIdIn(const std::string& data) {
  const auto event = nlohmann::json::parse(data, nullptr, /*allow_exceptions=*/false);
  const auto id = event.find("id");
  if (id == event.end() || !id->is_string() || !event.contains("specversion")) return {};
  return id->get<std::string>();
}

}  // namespace redisstream::cli
