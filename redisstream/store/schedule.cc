#include "redisstream/store/schedule.h"

#include "redisstream/store/keys.h"
#include "redisstream/store/once.h"

namespace redisstream {

void Schedule(Backend& backend, const std::string& topic, std::span<Scheduled> messages,
              Millis duplicate_window, const Cancellation& cancellation,
              Callback<StoredStep> done) {
  OnceCall once(backend, "schedule", TopicKeys(topic).ForSchedule(), duplicate_window);
  for (Scheduled& scheduled : messages) {
    once.Item(once.Seen(scheduled.message.identity))
        .Item(scheduled.delay.absolute ? "at" : "after")
        .Item(std::to_string(scheduled.delay.millis))
        .Item(std::move(scheduled.message.data))
        .Item(std::move(scheduled.message.metadata))
        .Item(std::move(scheduled.message.origin));
  }
  const auto parse = [](Reply& reply) {
    const Fields fields(reply);
    return StoredStep{fields.NumberIfAny("next_due"), fields.Number("duplicates")};
  };
  once.Unless(cancellation);
  once.RunOnce(parse, std::move(done));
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
