#include "redisstream/redis/login/token_login.h"

#include <nlohmann/json.hpp>

#include "redisstream/model/backoff.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/redis/login/jwt.h"

namespace redisstream {
namespace {

struct Token {
  Login login;
  Millis life;
};

// The shorter of what the token and the response say, since a slow clock makes the token's own
// expiry look too far away. OAuth 2 requires neither, so a token with neither is taken to be short.
Millis LifeOf(const std::string& token, const nlohmann::json& expires_in) {
  constexpr std::int64_t kUnstated = 300;
  constexpr std::int64_t kLongest = 86'400;
  // Managed identities give the number as a string.
  std::optional<std::int64_t> seconds =
      ParseInteger(expires_in.is_string() ? expires_in.get<std::string>() : expires_in.dump());
  if (const auto expires_at = ReadClaims(token).expires_at) {
    seconds = std::min(seconds.value_or(kLongest), *expires_at - UnixMillis() / 1000);
  }
  return std::chrono::seconds(std::clamp<std::int64_t>(seconds.value_or(kUnstated), 0, kLongest));
}

// Of a refusal only the codes are kept, as its free text could quote what we sent.
Result<Token> ReadToken(const TokenSource& source, const Result<HttpResponse>& response) {
  if (!response.ok()) return response.error();
  auto body = nlohmann::json::parse(response->body, nullptr, false);
  if (!body.is_object()) body = nlohmann::json::object();
  const auto token =
      body["access_token"].is_string() ? body["access_token"].get<std::string>() : "";
  const bool granted = response->status / 100 == 2;
  if (!granted || token.empty()) {
    std::string cause = "HTTP " + std::to_string(response->status);
    if (granted) cause += " with no access_token";
    if (body["error"].is_string()) cause += ' ' + HeaderSafe(body["error"].get<std::string>(), 60);
    if (const auto& codes = body["error_codes"];
        codes.is_array() && !codes.empty() && codes[0].is_number()) {
      cause += " (AADSTS" + codes[0].dump() + ")";
    }
    const bool refused = response->status == 400 || response->status == 401;
    return Error{refused ? ErrorKind::kDenied : ErrorKind::kUnsent, cause};
  }
  const auto username = source.username(token);
  if (!username.ok()) return username.error();
  return Token{{*username, token}, LifeOf(token, body["expires_in"])};
}

// Microsoft asks for a new AUTH at least 3 minutes before expiry, with jitter.
Millis TimeToRenew(Millis life) {
  return std::max<Millis>({life - Jittered(5min, 1.0, 1.4), Jittered(life, 0.4, 0.5), 1s});
}

class RenewedToken : public Credentials {
 public:
  RenewedToken(Loop& loop, TokenSource source, Reporter report)
      : loop_(loop),
        source_(std::move(source)),
        report_(std::move(report)),
        http_(loop),
        renew_(loop, [this] { Fetch(); }) {
    renew_.After(0ms);
  }

  // After a failed renewal this is still the last token, which Redis may yet accept.
  void Get(Callback<Login> done) override {
    if (!login_) return waiting_.push_back(std::move(done));
    loop_.Post([done = std::move(done), login = *login_] { done(login); });
  }

  [[nodiscard]] std::string_view Hint() const override { return source_.hint; }

 private:
  void Fetch() {
    auto request = source_.make_request();
    if (!request.ok()) return OnToken(request.error());
    http_.Send(std::move(*request), [this](const Result<HttpResponse>& response) {
      OnToken(ReadToken(source_, response));
    });
  }

  void OnToken(const Result<Token>& token) {
    const bool had_token = login_ && login_->ok();
    if (token.ok()) {
      login_ = token->login;
      fault_.Clear(report_);
      // By a wrong clock every token has expired already, and asking faster cannot help.
      if (token->life > 0ms) backoff_.Reset();
      renew_.After(token->life > 0ms ? TimeToRenew(token->life) : backoff_.Next());
      if (had_token) on_change();
    } else {
      const std::string cause = source_.setting + ": no token by " + source_.method + ": " +
                                token.error().message + source_.advice;
      const ErrorKind kind = token.error().kind;
      const bool hopeless = kind == ErrorKind::kDenied || kind == ErrorKind::kInvalid;
      if (!had_token) login_ = Error{hopeless ? ErrorKind::kDenied : ErrorKind::kNotReady, cause};
      fault_.Fail(report_, cause);
      renew_.After(backoff_.Next());
    }
    for (Callback<Login>& done : std::exchange(waiting_, {})) Get(std::move(done));
  }

  Loop& loop_;
  TokenSource source_;
  Reporter report_;
  std::optional<Result<Login>> login_;
  std::vector<Callback<Login>> waiting_;
  FaultState fault_;
  Backoff backoff_{500ms, 30s};
  HttpClient http_;
  Timer renew_;
};

}  // namespace

std::unique_ptr<Credentials> TokenCredentials(Loop& loop, TokenSource source,
                                              const Reporter& report) {
  report.Note(source.setting + ": logging in by " + source.method);
  return std::make_unique<RenewedToken>(loop, std::move(source), report);
}

HttpRequest ClientGrant(const std::string& url, const std::string& client_id, Form fields) {
  fields.insert(fields.end(), {{"grant_type", "client_credentials"}, {"client_id", client_id}});
  return {.url = url, .body = FormEncode(fields)};
}

Result<HttpRequest> GrantByAssertion(const std::string& url, const std::string& client_id,
                                     const Result<std::string>& assertion, Form fields) {
  if (!assertion.ok()) return assertion.error();
  fields.emplace_back("client_assertion_type",
                      "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
  fields.emplace_back("client_assertion", *assertion);
  return ClientGrant(url, client_id, std::move(fields));
}

}  // namespace redisstream
