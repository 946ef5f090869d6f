#include "redisstream/store/admin_schedule.h"

#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {
namespace {

ScriptCall CallAtPlace(std::string_view script, const std::string& topic,
                       const SchedulePlace& place) {
  ScriptCall call(script, TopicKeys(topic).ForSchedule());
  call.With("due", place.due).With("number", place.number).With("digest", place.digest);
  return call;
}

}  // namespace

void ReadSchedule(Backend& backend, const std::string& topic, const SchedulePlace& after,
                  Callback<std::vector<ListedMessage>> done) {
  const auto parse = [](Reply& reply) {
    std::vector<ListedMessage> messages;
    for (Reply& item : Fields(reply).List("messages")) {
      const Fields row(item);
      messages.push_back({{row.Number("due"), row.Text("number"), row.Text("digest")},
                          std::move(row.Value("data").text)});
    }
    return messages;
  };
  CallAtPlace("admin_scheduled", topic, after).Run(backend.router.data(), parse, std::move(done));
}

void Unschedule(Backend& backend, const std::string& topic, const SchedulePlace& place,
                Callback<bool> done) {
  const auto parse = [](Reply& reply) { return Fields(reply).Flag("cancelled"); };
  CallAtPlace("admin_cancel", topic, place).Run(backend.router.control(), parse, std::move(done));
}

}  // namespace redisstream
