// Logins whose password is an OAuth 2 access token. Entra ID and OIDC both work this way.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "redisstream/io/http_client.h"
#include "redisstream/redis/credentials.h"

namespace redisstream {

// What differs from one token service to another.
struct TokenSource {
  std::string setting;  // The key that turns this login on, such as "useOIDC".
  std::string method;   // How we prove who we are, such as "client secret".
  std::string hint;     // What to look at when Redis refuses the token.
  std::function<Result<HttpRequest>()> make_request;  // Afresh each time: files and assertions age.
  std::function<Result<std::string>(const std::string& token)> username;
  std::string advice{};  // Added to the cause when no token comes.
};

// Asks for the first token once the loop runs, and renews each before it expires.
std::unique_ptr<Credentials> TokenCredentials(Loop& loop, TokenSource source,
                                              const Reporter& report);

using Form = std::vector<std::pair<std::string, std::string>>;

// The client credentials grant of RFC 6749, section 4.4. `fields` hold the proof and the scope.
HttpRequest ClientGrant(const std::string& url, const std::string& client_id, Form fields);

// The same, with a JSON Web Token as the proof (RFC 7523).
Result<HttpRequest> GrantByAssertion(const std::string& url, const std::string& client_id,
                                     const Result<std::string>& assertion, Form fields);

}  // namespace redisstream
