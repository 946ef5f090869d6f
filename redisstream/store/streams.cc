#include "redisstream/store/streams.h"

#include "redisstream/store/keys.h"
#include "redisstream/store/once.h"
#include "redisstream/store/script_call.h"

namespace redisstream {
namespace {

struct Limit {
  std::string_view rule;
  std::string threshold;
};

std::vector<Limit> LimitsNow(const UpkeepSettings& settings, const RedisClock& clock) {
  std::vector<Limit> limits;
  if (settings.max_len.value_or(0) > 0)
    limits.push_back({"MAXLEN", std::to_string(*settings.max_len)});
  if (settings.stream_ttl.value_or(kOff) != kOff) {
    const std::int64_t oldest = clock.Now() - settings.stream_ttl->count();
    limits.push_back({"MINID", std::to_string(std::max<std::int64_t>(oldest, 0))});
  }
  return limits;
}

std::vector<std::string_view> AddCommand(const std::string& topic, const StoredMessage& message,
                                         const Limit* limit) {
  std::vector<std::string_view> command{"XADD", topic};
  if (limit != nullptr) command.insert(command.end(), {limit->rule, "~", limit->threshold});
  command.emplace_back("*");
  for (const std::string_view word : message.Fields()) command.push_back(word);
  return command;
}

// Errors inside a transaction come in its reply.
Status Confirmed(const Result<Reply>& reply) {
  if (!reply.ok()) return reply.error();
  if (reply->IsNil()) return Error{ErrorKind::kRejected, "Redis did not run the write"};
  for (const Reply& part : reply->items) {
    if (part.type == Reply::Type::kError) return ErrorFromRedis(part.text);
  }
  return Ok{};
}

// The janitor makes up for a trim that fails, and reports its own failure.
void TrimAfter(Lane& lane, const std::string& topic, std::span<const Limit> limits,
               TimePoint deadline) {
  for (const Limit& limit : limits) {
    lane.Send(
        {topic, {"XTRIM", topic, limit.rule, "~", limit.threshold}}, [](const Result<Reply>&) {},
        deadline);
  }
}

Tail ToTail(Reply& reply) {
  const Fields fields(reply);
  return {fields.Id("tail"), fields.Number("now")};
}

}  // namespace

void ReadTail(Backend& backend, const std::string& topic, Callback<Tail> done) {
  Request request = ScriptCall("tail", {topic}).ToRequest();
  request.repeatable = true;
  backend.router.control().Send(std::move(request), [done = std::move(done)](Result<Reply> reply) {
    done(reply.ok() ? Decode<Tail>(ToTail, *reply) : reply.error());
  });
}

// A batch is trimmed after its transaction, so that a waiting reader sees its start first.
void Append(Backend& backend, const std::string& topic, const std::vector<StoredMessage>& messages,
            const UpkeepSettings& limits, TimePoint deadline, Callback<Ok> done,
            Cancellation cancellation) {
  const std::vector<Limit> trims = LimitsNow(limits, backend.clock);
  const bool single = messages.size() == 1;
  const bool trims_itself = single && !trims.empty();
  Request request(topic, single
                             ? AddCommand(topic, messages[0], trims_itself ? trims.data() : nullptr)
                             : std::vector<std::string_view>{"MULTI"});
  if (!single) {
    for (const StoredMessage& message : messages) request.Add(AddCommand(topic, message, nullptr));
    request.Add({"EXEC"});
  }
  request.cancellation = std::move(cancellation);
  Lane& lane = backend.router.data();
  lane.Send(
      std::move(request),
      [done = std::move(done)](const Result<Reply>& reply) { done(Confirmed(reply)); }, deadline);
  TrimAfter(lane, topic, std::span(trims).subspan(trims_itself ? 1 : 0), deadline);
}

void AppendOnce(Backend& backend, const std::string& topic, std::span<StoredMessage> messages,
                Millis duplicate_window, const UpkeepSettings& limits, TimePoint deadline,
                Callback<std::int64_t> done, Cancellation cancellation) {
  OnceCall once(backend, "append", {topic}, duplicate_window);
  for (StoredMessage& message : messages) {
    once.Item(once.Seen(message.identity))
        .Item(std::move(message.data))
        .Item(std::move(message.metadata))
        .Item(std::move(message.origin));
  }
  const std::vector<Limit> trims = LimitsNow(limits, backend.clock);
  const bool trims_itself = messages.size() == 1 && !trims.empty();
  if (trims_itself)
    once.With("trim_rule", std::string(trims[0].rule)).With("trim_threshold", trims[0].threshold);
  once.Unless(std::move(cancellation));
  const auto parse = [](Reply& reply) { return Fields(reply).Number("duplicates"); };
  once.RunOnce(parse, std::move(done), deadline);
  TrimAfter(backend.router.data(), topic, std::span(trims).subspan(trims_itself ? 1 : 0), deadline);
}

void AppendDeadLetter(Backend& backend, const std::string& stream, const StoredMessage& letter,
                      Callback<Ok> done) {
  OnceCall once(backend, "bury", TopicKeys(stream).ForTopic(), kOff);
  once.WantReceipt(letter.identity);
  for (const std::string_view word : letter.Fields()) once.Item(std::string(word));
  once.RunOnce([](const Reply&) { return Ok{}; }, std::move(done));
}

}  // namespace redisstream
