#include "redisstream/store/busy_keys.h"

#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {

void FindBusyKeys(Backend& backend, const std::string& topic, const std::string& group, int count,
                  Callback<std::vector<BusyKey>> done) {
  const auto parse = [](Reply& reply) {
    std::vector<BusyKey> keys;
    for (Reply& item : Fields(reply).List("keys")) {
      const Fields row(item);
      keys.push_back({row.Text("key"), row.Number("behind"), row.Id("front"), row.Text("holder"),
                      row.Number("failures")});
    }
    return keys;
  };
  ScriptCall("busy_keys", TopicKeys(topic).ForGroup(group))
      .With("group", group)
      .With("count", count)
      .Run(backend.router.control(), parse, std::move(done));
}

}  // namespace redisstream
