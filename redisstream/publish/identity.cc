#include "redisstream/publish/identity.h"

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "redisstream/model/digest.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

// Picks four attributes from the top level of a CloudEvent, and stops once it has them.
struct EventNameReader : nlohmann::json::json_sax_t {
  bool key(std::string& name) override {
    wanted = nullptr;
    if (depth == 1 && name == "id") wanted = &id;
    if (depth == 1 && name == "source") wanted = &source;
    if (depth == 1 && name == "specversion") wanted = &version;
    if (depth == 1 && name == "topic") wanted = &topic;
    return true;
  }
  bool string(std::string& text) override {
    if (depth == 1 && wanted != nullptr) *wanted = text;
    return !IsEvent() || topic.empty();
  }
  bool start_object(std::size_t /*size*/) override { return ++depth > 0; }
  bool start_array(std::size_t /*size*/) override { return ++depth > 1; }
  bool end_object() override { return --depth > 0; }
  bool end_array() override { return --depth > 0; }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool binary(nlohmann::json::binary_t& /*value*/) override { return false; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  [[nodiscard]] bool IsEvent() const { return !id.empty() && !source.empty() && !version.empty(); }

  int depth = 0;
  std::string* wanted = nullptr;
  std::string id;
  std::string source;
  std::string version;
  std::string topic;
};

struct EventName {
  std::string digest{};
  bool inherited = false;
};

// Names the messages of one request.
class Namer {
 public:
  Namer(std::string_view topic, const Metadata& of_bulk)
      : topic_(topic),
        key_(Lookup(of_bulk, kIdempotencyKey)),
        key_digest_(key_.empty() ? "" : DigestOf({key_})),
        event_id_(Lookup(of_bulk, "cloudevent.id")),
        raw_(IsRaw(of_bulk)) {}

  // daprd copies the request's metadata into some entries, so an equal value counts as inherited.
  [[nodiscard]] EventName NameOf(const Message& message) const {
    const std::string_view own = Lookup(message.metadata, kIdempotencyKey);
    if (!own.empty() && own != key_) return {DigestOf({own}), false};
    if (!key_.empty()) return {key_digest_, true};
    if (raw_ || IsRaw(message.metadata)) return {};
    EventNameReader event;
    nlohmann::json::sax_parse(message.data, &event);
    if (!event.IsEvent()) return {};
    // daprd forwards dead letters unchanged, and those of several topics or of one bulk publish can
    // share an id.
    if (!event.topic.empty() && event.topic != topic_)
      return {DigestOf({message.data}), event.id == event_id_};
    return {DigestOf({event.source, event.id}), event.id == event_id_};
  }

 private:
  static bool IsRaw(const Metadata& metadata) {
    return ParseBool(Lookup(metadata, "rawPayload")).value_or(false);
  }

  std::string_view topic_;
  std::string_view key_;
  std::string key_digest_;
  std::string_view event_id_;
  bool raw_;
};

}  // namespace

Result<std::vector<Identity>> Identify(std::string_view topic, const std::vector<Message>& messages,
                                       const Metadata& of_bulk) {
  const Namer namer(topic, of_bulk);
  std::vector<Identity> identities(messages.size());
  std::unordered_map<std::string_view, std::size_t> first_with;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const EventName name = namer.NameOf(messages[i]);
    std::string& digest = identities[i].digest;
    digest = name.digest;
    if (digest.empty() || messages.size() == 1) continue;
    // With the count, a retry of only some entries cannot pass for the ones that came before them.
    if (name.inherited)
      digest = DigestOf({name.digest, std::to_string(i), std::to_string(messages.size())});
    const auto [first, is_first] = first_with.try_emplace(digest, i);
    identities[i].repeated = !is_first;
    if (!is_first && messages[first->second].data != messages[i].data) {
      return Invalid("entries " + std::to_string(first->second + 1) + " and " +
                     std::to_string(i + 1) +
                     " of this bulk publish differ, if only in their envelopes, but have the same "
                     "idempotencyKey or CloudEvent id, so duplicateWindow would drop one; give "
                     "each entry its own");
    }
  }
  return identities;
}

}  // namespace redisstream
