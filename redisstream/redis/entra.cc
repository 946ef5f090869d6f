#include "redisstream/redis/entra.h"

#include <nlohmann/json.hpp>

#include "redisstream/model/backoff.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/redis/entra_assertion.h"
#include "redisstream/redis/entra_request.h"

namespace redisstream {
namespace {

struct Token {
  Login login;
  Millis life;
};

// Of a refusal only the codes are kept, as its free text could quote what we sent.
Result<Token> ReadToken(const Result<HttpResponse>& response) {
  if (!response.ok()) return response.error();
  auto body = nlohmann::json::parse(response->body, nullptr, false);
  if (!body.is_object()) body = nlohmann::json::object();
  if (response->status != 200 || !body["access_token"].is_string()) {
    std::string cause = "HTTP " + std::to_string(response->status);
    if (body["error"].is_string()) cause += ' ' + HeaderSafe(body["error"].get<std::string>(), 60);
    if (const auto& codes = body["error_codes"];
        codes.is_array() && !codes.empty() && codes[0].is_number()) {
      cause += " (AADSTS" + codes[0].dump() + ")";
    }
    const bool refused = response->status == 400 || response->status == 401;
    return Error{refused ? ErrorKind::kDenied : ErrorKind::kUnsent, cause};
  }
  const auto token = body["access_token"].get<std::string>();
  const auto claims = ReadClaims(token);
  if (!claims.ok()) return claims.error();
  std::int64_t seconds_left = claims->expires_at - UnixMillis() / 1000;
  // A slow clock makes that too long. Managed identities give `expires_in` as a string.
  const auto& stated = body["expires_in"];
  const auto expires_in =
      ParseInteger(stated.is_string() ? stated.get<std::string>() : stated.dump());
  if (expires_in) seconds_left = std::min(seconds_left, *expires_in);
  return Token{{claims->object_id, token},
               std::chrono::seconds(std::clamp<std::int64_t>(seconds_left, 0, 86'400))};
}

// Microsoft asks for a new AUTH at least 3 minutes before expiry, with jitter.
Millis TimeToRenew(Millis life) {
  return std::max<Millis>({life - Jittered(5min, 1.0, 1.4), Jittered(life, 0.4, 0.5), 1s});
}

class Entra : public Credentials {
 public:
  Entra(Loop& loop, EntraMethod method, Reporter report)
      : loop_(loop),
        method_(std::move(method)),
        report_(std::move(report)),
        http_(loop),
        renew_(loop, [this] { Fetch(); }) {
    Fetch();
  }

  // After a failed renewal this is still the last token, which Redis may yet accept.
  void Get(Callback<Login> done) override {
    if (!login_) return waiting_.push_back(std::move(done));
    loop_.Post([done = std::move(done), login = *login_] { done(login); });
  }

  [[nodiscard]] std::string_view Hint() const override {
    return "that the Entra ID identity has an access policy on this cache";
  }

 private:
  void Fetch() {
    auto request = method_.make_request();
    if (!request.ok()) return OnToken(request.error());
    http_.Send(std::move(*request),
               [this](const Result<HttpResponse>& response) { OnToken(ReadToken(response)); });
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
      const std::string cause =
          "useEntraID: no token by " + method_.name + ": " + token.error().message;
      const ErrorKind kind = token.error().kind;
      const bool hopeless = kind == ErrorKind::kDenied || kind == ErrorKind::kInvalid;
      if (!had_token) login_ = Error{hopeless ? ErrorKind::kDenied : ErrorKind::kNotReady, cause};
      fault_.Fail(report_, cause);
      renew_.After(backoff_.Next());
    }
    for (Callback<Login>& done : std::exchange(waiting_, {})) Get(std::move(done));
  }

  Loop& loop_;
  EntraMethod method_;
  Reporter report_;
  std::optional<Result<Login>> login_;
  std::vector<Callback<Login>> waiting_;
  FaultState fault_;
  Backoff backoff_{500ms, 30s};
  HttpClient http_;
  Timer renew_;
};

}  // namespace

Result<std::unique_ptr<Credentials>> EntraCredentials(Loop& loop, const EntraSettings& settings,
                                                      const Reporter& report) {
  auto method = ChooseEntraMethod(settings);
  if (!method.ok()) return method.error();
  report.Note("useEntraID: logging in by " + method->name);
  return std::unique_ptr<Credentials>(std::make_unique<Entra>(loop, std::move(*method), report));
}

}  // namespace redisstream
