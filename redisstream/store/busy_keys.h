#pragma once

#include <string>
#include <vector>

#include "redisstream/model/entry_id.h"
#include "redisstream/store/backend.h"

namespace redisstream {

// A partitionKey of a key_shared group that holds entries back.
struct BusyKey {
  std::string key;      // Empty if all of its entries have been trimmed.
  std::int64_t behind;  // How many entries wait behind `front`.
  EntryId front;
  std::string holder;     // The consumer under which `front` is pending.
  std::int64_t failures;  // Of `front`.
};

// At most `count`, with the most entries behind first. A group that is not key_shared has none.
void FindBusyKeys(Backend& backend, const std::string& topic, const std::string& group, int count,
                  Callback<std::vector<BusyKey>> done);

}  // namespace redisstream
