#pragma once

#include <string>

#include "redisstream/model/settings.h"

namespace redisstream {

// Proves to `audience` that we hold the key of the configured certificate, which is PEM or PFX.
Result<std::string> CertificateAssertion(const EntraSettings& settings,
                                         const std::string& audience);

}  // namespace redisstream
