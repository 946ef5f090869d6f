#include "tests/sim/witness.h"

#include <algorithm>

#include "redisstream/model/message.h"
#include "redisstream/model/text.h"

namespace redisstream::sim {
namespace {

// How many dropped entries a script's reply tells of.
std::int64_t DropsIn(std::string_view reply) {
  std::int64_t drops = 0;
  for (const std::string_view name :
       {"\nskipped\r\n:", "\nstale\r\n:", "\ntrimmed\r\n:", "\nlagged\r\n:"}) {
    const std::size_t at = reply.find(name);
    if (at != std::string_view::npos)
      drops += std::stol(std::string(reply.substr(at + name.size())));
  }
  return drops;
}

// The message whose payload starts at that place in a command or a reply.
std::optional<std::size_t> NumberAt(const History& history, std::string_view wire, std::size_t at) {
  return history.NumberOf(wire.substr(at, wire.find('\r', at) - at));
}

}  // namespace

Witness::Witness(Record& record, const RedisProcess& redis)
    : record_(record), history_(record.history), redis_(redis) {
  for (std::size_t i = 0; i < history_.topics.size(); ++i) {
    const Topic& topic = history_.topics[i];
    streams_.push_back({topic.name, i, false});
    if (topic.durable()) streams_.push_back({Cat("dlq-", kSharedGroup, '-', topic.name), i, true});
  }
}

bool Witness::MayBeTrimmed(const Stream& stream) const {
  return !stream.dead_letters && history_.retention != Retention::kNone;
}

std::size_t Witness::Ask(const std::vector<std::string>& changed, std::string& wire) {
  asked_.clear();
  std::size_t questions = 0;
  for (Stream& stream : streams_) {
    if (std::ranges::find(changed, stream.key) == changed.end()) continue;
    asked_.push_back(&stream);
    wire += Encode({"XRANGE", stream.key, '(' + stream.last.ToString(), "+"});
    ++questions;
    if (!MayBeTrimmed(stream)) continue;
    wire += Encode({"XRANGE", stream.key, "-", "+", "COUNT", "1"});
    ++questions;
  }
  return questions;
}

void Witness::Learn(std::span<const std::string> replies) {
  auto reply = replies.begin();
  for (Stream* stream : asked_) {
    const Reply added = Decode(*reply++);
    for (const Reply& entry : added.items) {
      stream->last = entry.At(0).Id();
      const Reply& fields = entry.At(1);
      const auto number = history_.NumberOf(fields.Field("data").text);
      if (!number) Abandon(Cat(stream->key, " got an entry that nobody published"));
      stream->dead_letters ? OnLetter(*stream, *number, fields) : OnStored(*stream, *number);
    }
    if (MayBeTrimmed(*stream)) OnOldest(*stream, Decode(*reply++).At(0));
  }
}

void Witness::OnStored(Stream& stream, std::size_t number) {
  record_.trace.Note(stream.topic, number, "redis", "stored as ", stream.last.ToString());
  if (Publication& first = history_.messages[number]; first.stored != kNever) {
    const std::size_t copy = history_.messages.size();
    record_.trace.Note(stream.topic, number, "redis", "that copy is called ",
                       History::Payload(copy));
    first.copies.push_back(copy);
    history_.messages.push_back(
        {first.topic, first.pod, first.nature, first.key, first.delay, first.published});
    number = copy;
  }
  Publication& message = history_.messages[number];
  std::vector<std::size_t>& stored = history_.topics[stream.topic].stored;
  message.id = stream.last;
  message.stored = Now();
  message.stored_by_redis = redis_.ClockMicros() / 1000;
  message.position = stored.size();
  stored.push_back(number);
  stream.messages.push_back(number);
}

void Witness::OnLetter(const Stream& stream, std::size_t number, const Reply& fields) {
  Metadata metadata = DecodeMetadata(fields.Field("metadata").text).value_or(Metadata{});
  const std::size_t copy =
      history_.CopyOf(number, EntryId::Parse(metadata["dlq-entry-id"]).value_or(EntryId{}));
  history_.messages[copy].letters.push_back(
      {Now(), std::stoi(metadata["dlq-attempts"]), history_.messages[number].letter_confirmed});
  record_.trace.Note(stream.topic, copy, "redis", "dead letter after ", metadata["dlq-attempts"],
                     " attempts: ", metadata["dlq-cause"]);
}

void Witness::OnOldest(Stream& stream, const Reply& oldest) {
  while (!stream.messages.empty()) {
    const std::size_t number = stream.messages.front();
    Publication& message = history_.messages[number];
    if (!oldest.IsNil() && message.id >= oldest.At(0).Id()) return;
    message.trimmed = Now();
    record_.trace.Note(stream.topic, number, "redis", "trimmed");
    stream.messages.pop_front();
  }
}

void Witness::OnDataLost() {
  for (Stream& stream : streams_) {
    for (const std::size_t number : stream.messages) history_.messages[number].wiped = Now();
    stream.messages.clear();
    stream.last = {};
  }
}

void Witness::NoteHandouts(const Process& client, std::string_view reply) {
  for (std::size_t at = reply.find(kPayloadStart); at != std::string_view::npos;
       at = reply.find(kPayloadStart, at + 1)) {
    auto number = NumberAt(history_, reply, at);
    if (!number) continue;
    if (!history_.messages[*number].copies.empty()) {
      // The entry's ID is the text before the list of its fields.
      const std::size_t end = reply.rfind("\r\n*", at);
      const std::size_t start = reply.rfind('\n', end) + 1;
      number = history_.CopyOf(
          *number, EntryId::Parse(reply.substr(start, end - start)).value_or(EntryId{}));
    }
    Publication& message = history_.messages[*number];
    message.handouts.push_back({client.pod, Now()});
    record_.trace.Note(message.topic, number, "redis", "handed to ", client.name);
  }
}

Task Witness::OnReply(const Process& client, const Command& command, std::string_view reply) {
  if (command.name == "XREAD" || command.name == "XREVRANGE") return {};  // They take nothing.
  if (Contains(reply, "\nparked\r\n:1")) ++history_.parkings;
  NoteHandouts(client, reply);

  if (!command.name.starts_with("EVAL") || command.changes.empty() || reply.starts_with('-'))
    return {};
  const auto stream = std::ranges::find(streams_, command.changes.front(), &Stream::key);
  if (stream == streams_.end()) return {};
  const std::string group = history_.topics[stream->topic].GroupOf(client.name);
  if (Contains(reply, "\nlagged\r\n")) {
    history_.jumps.push_back({stream->topic, group, Now()});
    record_.trace.Note(stream->topic, {}, "redis", "jumps to the tail for ", client.name);
  }
  const std::size_t payload =
      stream->dead_letters ? command.wire.find(kPayloadStart) : std::string::npos;
  const auto buried =
      payload == std::string::npos ? std::nullopt : NumberAt(history_, command.wire, payload);
  const std::int64_t drops = buried ? 1 : DropsIn(reply);
  if (drops == 0) return {};
  const std::size_t index = history_.drops.size();
  history_.drops.push_back({stream->topic, group, Now(), drops, Drop::Kind::kInLostReply});
  return [this, index, buried] {
    history_.drops[index].count = 0;
    if (buried) history_.messages[*buried].letter_confirmed = true;
  };
}

}  // namespace redisstream::sim
