// The further steps for a crowded topic: one with too many groups for one script.
#pragma once

#include "redisstream/store/retention.h"

namespace redisstream {

struct CrowdTrim {
  TrimTerms terms;
  std::string needs;  // As the first step gave it. Only the scripts read it (lua/upkeep/needs.lua).
};

struct CrowdFindings {
  std::vector<GroupFigures> groups;  // As they were before any trimming.
  std::string blocker;
  bool more_to_trim = false;
  bool more_to_audit = false;
};

// Lists the groups outside Lua, where that is several times cheaper, and describes them a page at a
// time. With `trim`, it then trims, and reports what that removed. `now` is Redis's time.
void VisitCrowd(Backend& backend, const std::string& topic, std::int64_t now,
                std::optional<CrowdTrim> trim, Callback<CrowdFindings> done);

}  // namespace redisstream
