#pragma once

#include "redisstream/redis/login/token_login.h"

namespace redisstream {

// Tokens from an OpenID Connect provider, by its private_key_jwt method. The request is the one
// that Dapr's built-in component makes. `username` may be empty.
Result<TokenSource> OidcTokens(const OidcSettings& settings, const std::string& username,
                               const Reporter& report);

}  // namespace redisstream
