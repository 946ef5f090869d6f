#include "redisstream/store/schedule.h"

#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {

void Schedule(Backend& backend, const std::string& topic, std::vector<Scheduled> messages,
              const Cancellation& cancellation, Callback<NextDue> done) {
  ScriptCall call("schedule", TopicKeys(topic).ForSchedule());
  for (Scheduled& scheduled : messages) {
    call.Item(scheduled.delay.absolute ? "at" : "after")
        .Item(std::to_string(scheduled.delay.millis))
        .Item(std::move(scheduled.message.data))
        .Item(std::move(scheduled.message.metadata))
        .Item(std::move(scheduled.message.origin));
  }
  const auto parse = [](Reply& reply) { return Fields(reply).NumberIfAny("next_due"); };
  call.Unless(cancellation).Run(backend.router.data(), parse, std::move(done));
}

void Produce(Backend& backend, const std::string& topic, Callback<NextDue> done) {
  const auto parse = [report = backend.report.About(topic)](Reply& reply) {
    report({.kind = EventKind::kPublished, .count = Fields(reply).Number("produced")});
    report({.kind = EventKind::kTrimmed,
            .detail = "scheduled messages whose bodies Redis has evicted",
            .count = Fields(reply).Number("evicted")});
    return Fields(reply).NumberIfAny("next_due");
  };
  ScriptCall("produce", TopicKeys(topic).ForSchedule())
      .Run(backend.router.control(), parse, std::move(done));
}

}  // namespace redisstream
