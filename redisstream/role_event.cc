#include "redisstream/role_event.h"

#include <nlohmann/json.hpp>

#include "redisstream/io/system.h"
#include "redisstream/model/backoff.h"
#include "redisstream/model/values.h"

namespace redisstream {

Message RoleEvent(const Scope& scope, const std::string& member, bool active,
                  const std::string& to_topic) {
  const nlohmann::json event{{"specversion", "1.0"},
                             {"id", RandomToken()},
                             {"source", "dapr-redisstream"},
                             {"type", "redisstream.active.changed"},
                             {"time", FormatTime(UnixMillis())},
                             {"datacontenttype", "application/json"},
                             {"pubsubname", scope.component},
                             {"topic", to_topic},
                             {"data",
                              {{"topic", scope.topic},
                               {"group", scope.group},
                               {"active", active},
                               {"host", HostName()},
                               {"member", member}}}};
  return {event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace), {}};
}

}  // namespace redisstream
