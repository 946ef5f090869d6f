#include "redisstream/store/streams.h"

#include "redisstream/store/keys.h"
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
  for (std::size_t i = trims_itself ? 1 : 0; i < trims.size(); ++i) {
    // The janitor makes up for a trim that fails, and reports its own failure.
    lane.Send(
        {topic, {"XTRIM", topic, trims[i].rule, "~", trims[i].threshold}},
        [](const Result<Reply>&) {}, deadline);
  }
}

void AppendDeadLetter(Backend& backend, const std::string& stream, const StoredMessage& letter,
                      Callback<Ok> done) {
  ScriptCall call("bury", TopicKeys(stream).ForTopic());
  for (const std::string_view word : letter.Fields()) call.Item(std::string(word));
  call.Run(backend.router.data(), std::move(done));
}

}  // namespace redisstream
