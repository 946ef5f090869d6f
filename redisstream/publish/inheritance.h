#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "redisstream/model/message.h"

namespace redisstream {

// What the entries of a bulk publish get from the request's metadata. Dapr 1.18's built-in stores
// an entry's own metadata alone. Our own keys apply from the request too.
class Inheritance {
 public:
  // `request` must outlive it.
  explicit Inheritance(const Metadata& request);

  // How many bytes of values ApplyTo would add.
  [[nodiscard]] std::size_t SizeFor(const Metadata& entry) const;
  void ApplyTo(Metadata& entry) const;

 private:
  struct Offer {
    std::string_view key;
    std::string_view rival;  // An entry that has this key does not get the other either.
    std::string_view value;

    [[nodiscard]] bool AppliesTo(const Metadata& entry) const {
      return Lookup(entry, key).empty() && Lookup(entry, rival).empty();
    }
  };

  std::vector<Offer> offers_;
};

}  // namespace redisstream
