#include "redisstream/store/entries.h"

#include <algorithm>

#include "redisstream/model/digest.h"
#include "redisstream/model/text.h"

namespace redisstream {

StoredMessage::StoredMessage(Message message, std::string from)
    : data(std::move(message.data)),
      metadata(message.metadata.empty() ? "" : EncodeMetadata(message.metadata)),
      origin(std::move(from)) {}

std::vector<std::string_view> StoredMessage::Fields() const {
  std::vector<std::string_view> fields;
  if (has_data) fields = {"data", data};
  if (!metadata.empty()) fields.insert(fields.end(), {"metadata", metadata});
  if (!origin.empty()) fields.insert(fields.end(), {"origin", origin});
  fields.insert(fields.end(), other_fields.begin(), other_fields.end());
  return fields;
}

Entry ToEntry(Reply& reply) {
  Entry entry;
  entry.id = reply.At(0).Id();
  entry.failures =
      static_cast<int>(std::clamp<std::int64_t>(reply.At(2).Number(), 0, INT32_MAX - 1));
  entry.idle = std::clamp<Millis>(Millis(reply.At(3).Number()), 0ms, 24h * 365);
  entry.interruptions =
      static_cast<int>(std::clamp<std::int64_t>(reply.At(4).Number(), 0, INT16_MAX));
  entry.replayed = reply.At(5).Flag();
  entry.has_data = false;
  if (reply.items.size() < 2) return entry;
  std::vector<Reply>& fields = reply.items[1].items;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    std::string& value = fields[i + 1].text;
    if (fields[i].text == "data") {
      entry.message.data = std::move(value);
      entry.has_data = true;
    } else if (fields[i].text == "origin") {
      entry.origin = std::move(value);
    } else if (fields[i].text == "metadata") {
      auto metadata = DecodeMetadata(value);
      entry.bad_metadata = !metadata;
      if (metadata) entry.message.metadata = std::move(*metadata);
    } else {
      entry.other_fields.push_back(std::move(fields[i].text));
      entry.other_fields.push_back(std::move(value));
    }
  }
  return entry;
}

StoredMessage ToDeadLetter(Entry entry, std::string_view topic, std::string_view group,
                           std::string_view cause) {
  constexpr std::size_t kLongestCause = 200;
  Metadata& metadata = entry.message.metadata;
  metadata[std::string(kDeadTopic)] = Printable(topic);
  metadata[std::string(kDeadGroup)] = Printable(group);
  metadata[std::string(kDeadEntryId)] = entry.id.ToString();
  metadata[std::string(kDeadAttempts)] = std::to_string(entry.failures);
  metadata[std::string(kDeadCause)] = HeaderSafe(
      (entry.has_data ? "" : "the entry has no data field, so it was delivered empty: ") +
          std::string(cause),
      kLongestCause);
  StoredMessage letter(std::move(entry.message), "");
  letter.has_data = entry.has_data;
  letter.other_fields = std::move(entry.other_fields);
  // A replay deletes the earlier letter only after the entry is back, so that one must not count.
  // The cause is left out, as whoever gives the entry up next may know only that it has no
  // attempts.
  if (!entry.replayed) letter.identity = DigestOf({topic, group, entry.id.ToString(), letter.data});
  return letter;
}

}  // namespace redisstream
