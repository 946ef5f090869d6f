#pragma once

#include "redisstream/redis/login/token_login.h"

namespace redisstream {

// Tokens from Microsoft Entra ID, by the first method that azureAuthMethods allows and that the
// settings, or the AZURE_* variables, are complete for.
Result<TokenSource> EntraTokens(EntraSettings settings, const Reporter& report);

}  // namespace redisstream
