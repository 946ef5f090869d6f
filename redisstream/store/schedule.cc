#include "redisstream/store/schedule.h"

#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {

std::span<Scheduled> FirstStepOf(std::span<Scheduled> messages) {
  constexpr std::size_t kMostMessages = 500;  // Each takes five arguments.
  constexpr std::size_t kMostBytes = std::size_t{4} << 20;
  std::size_t count = 0;
  std::size_t bytes = 0;
  while (count < messages.size() && count < kMostMessages && bytes < kMostBytes) {
    const StoredMessage& message = messages[count++].message;
    bytes += message.data.size() + message.metadata.size();
  }
  return messages.first(count);
}

void Schedule(Backend& backend, const std::string& topic, std::span<Scheduled> messages,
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
