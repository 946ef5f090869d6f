#include "redisstream/publish/inheritance.h"

namespace redisstream {

Inheritance::Inheritance(const Metadata& request) {
  const auto offer = [&](std::string_view key, std::string_view rival) {
    if (const std::string_view value = Lookup(request, key); !value.empty())
      offers_.push_back({key, rival, value});
  };
  offer("tag", "tag");
  offer("partitionKey", "partitionKey");
  offer("deliverAfter", "deliverAt");
  offer("deliverAt", "deliverAfter");
}

std::size_t Inheritance::SizeFor(const Metadata& entry) const {
  std::size_t size = 0;
  for (const Offer& offer : offers_) size += offer.AppliesTo(entry) ? offer.value.size() : 0;
  return size;
}

// All are chosen before any is added, so that a request with both delays is refused for that.
void Inheritance::ApplyTo(Metadata& entry) const {
  std::vector<const Offer*> chosen;
  for (const Offer& offer : offers_) {
    if (offer.AppliesTo(entry)) chosen.push_back(&offer);
  }
  for (const Offer* offer : chosen) entry[std::string(offer->key)] = offer->value;
}

}  // namespace redisstream
