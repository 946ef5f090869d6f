#include "redisstream/model/digest.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <array>

namespace redisstream {

// Digests are part of key names in Redis, so every version must make the same ones.
std::string DigestOf(const std::vector<std::string_view>& parts) {
  constexpr std::size_t kBytesKept = 16;
  std::string text;
  for (const std::string_view part : parts)
    text.append(std::to_string(part.size())).append(":").append(part);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return absl::WebSafeBase64Escape({reinterpret_cast<const char*>(digest.data()), kBytesKept});
}

}  // namespace redisstream
