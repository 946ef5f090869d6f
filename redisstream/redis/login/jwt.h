// JSON Web Tokens: the assertions that we sign, and the access tokens that we are given.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "redisstream/io/pem.h"
#include "redisstream/model/error.h"

namespace redisstream {

// Tells a token service that `client_id` holds a key.
struct Assertion {
  enum class Algorithm { kRs256, kPs256 };

  Algorithm algorithm;
  std::map<std::string, std::string> key_headers;  // They say which key signed, such as "kid".
  std::string client_id;
  std::string audience;
  std::chrono::seconds life;
};

// `key` must be an RSA key.
Result<std::string> SignAssertion(const Assertion& assertion, EVP_PKEY* key);

struct TokenClaims {
  std::optional<std::string> object_id;    // Entra ID's name for the identity.
  std::optional<std::int64_t> expires_at;  // Unix seconds.
};

// Does not check the signature, which is Redis's job. A token that is no JWT has no claims.
TokenClaims ReadClaims(const std::string& token);

}  // namespace redisstream
