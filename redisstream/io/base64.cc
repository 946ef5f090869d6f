#include "redisstream/io/base64.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

namespace redisstream {

std::string ToBase64Url(std::string_view bytes) {
  return absl::WebSafeBase64Escape({bytes.data(), bytes.size()});
}

std::string FromBase64(std::string text) {
  absl::StrReplaceAll({{"-", "+"}, {"_", "/"}, {"=", ""}}, &text);
  std::string bytes;
  return absl::Base64Unescape(text, &bytes) ? bytes : "";
}

}  // namespace redisstream
