#include "redisstream/redis/login/jwt.h"

#include <openssl/err.h>
#include <openssl/rsa.h>

#include <nlohmann/json.hpp>

#include "redisstream/io/base64.h"
#include "redisstream/model/backoff.h"
#include "redisstream/model/text.h"
#include "redisstream/model/time.h"

namespace redisstream {
namespace {

// Both algorithms are RSA over SHA-256. PS256 pads with PSS, and a salt as long as the digest.
std::optional<std::string> Sign(const std::string& text, EVP_PKEY* key, bool pss) {
  const std::unique_ptr<EVP_MD_CTX, FreeWith<EVP_MD_CTX_free>> signer(EVP_MD_CTX_new());
  EVP_PKEY_CTX* options = nullptr;
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key));
  std::string signature(size, '\0');
  const bool done =
      EVP_DigestSignInit(signer.get(), &options, EVP_sha256(), nullptr, key) == 1 &&
      EVP_PKEY_CTX_set_rsa_padding(options, pss ? RSA_PKCS1_PSS_PADDING : RSA_PKCS1_PADDING) == 1 &&
      (!pss || EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) == 1) &&
      EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1;
  ERR_clear_error();
  return done ? std::optional(signature) : std::nullopt;
}

std::string Encoded(const nlohmann::json& part) {
  return ToBase64Url(part.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace

Result<std::string> SignAssertion(const Assertion& assertion, EVP_PKEY* key) {
  const bool pss = assertion.algorithm == Assertion::Algorithm::kPs256;
  const std::int64_t now = UnixMillis() / 1000;
  nlohmann::json header = assertion.key_headers;
  header["alg"] = pss ? "PS256" : "RS256";
  header["typ"] = "JWT";
  const nlohmann::json claims{{"aud", assertion.audience},
                              {"iss", assertion.client_id},
                              {"sub", assertion.client_id},
                              {"jti", RandomToken() + RandomToken()},
                              {"iat", now},
                              {"nbf", now},
                              {"exp", now + assertion.life.count()}};
  const std::string text = Encoded(header) + '.' + Encoded(claims);
  const auto signature = Sign(text, key, pss);
  if (!signature) return Invalid("cannot sign with the certificate's key");
  return text + '.' + ToBase64Url(*signature);
}

TokenClaims ReadClaims(const std::string& token) {
  const std::vector<std::string> parts = Split(token, ".");
  const std::string payload = parts.size() == 3 ? FromBase64(parts[1]) : "";
  auto json = nlohmann::json::parse(payload, nullptr, false);
  TokenClaims claims;
  if (!json.is_object()) return claims;
  if (json["oid"].is_string()) claims.object_id = json["oid"].get<std::string>();
  if (json["exp"].is_number_unsigned()) {
    claims.expires_at = std::max<std::int64_t>(json["exp"].get<std::int64_t>(), 0);
  }
  return claims;
}

}  // namespace redisstream
