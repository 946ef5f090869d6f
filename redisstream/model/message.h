#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redisstream/model/entry_id.h"
#include "redisstream/model/time.h"

namespace redisstream {

using Metadata = std::map<std::string, std::string, std::less<>>;

// The value under `key`, preferring that exact spelling to any other letter case; else empty.
std::string_view Lookup(const Metadata& metadata, std::string_view key);

// The stored form: a JSON object of strings, written as the built-in component writes it.
std::string EncodeMetadata(const Metadata& metadata);

// Every string in the result is valid UTF-8. Nothing, unless `json` is a flat object or null.
std::optional<Metadata> DecodeMetadata(std::string_view json);

struct Message {
  std::string data;
  Metadata metadata;

  // What daprd must be told for the message to look as it does from the built-in.
  [[nodiscard]] std::string_view ContentType() const;

  // The serialized size of this message's delivery to daprd.
  [[nodiscard]] std::size_t DeliverySize(std::string_view topic) const;
};

// Delivery IDs have a fixed width, so a message that fits at its publish fits at each delivery.
inline constexpr std::size_t kDeliveryIdLength = 16;

// A pending entry of a group, with its body.
struct Entry {
  EntryId id;
  Message message;
  std::string origin;         // The publisher's consumerID, if it set noLocal.
  bool bad_metadata = false;  // The stored metadata was unreadable, and is left out.
  int failures = 0;           // Attempts that have failed so far.
  Millis idle{0};             // How long Redis had it pending when we took it.
  int interruptions = 0;  // How often a subscriber or a member has ended while it had the entry.
  bool replayed = false;  // An operator has brought it back from the dead letters.
  bool has_data = true;   // Without a `data` field, the message's data is empty.
  std::vector<std::string> other_fields{};  // Names and values that another writer has added.
};

}  // namespace redisstream
