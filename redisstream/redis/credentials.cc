#include "redisstream/redis/credentials.h"

#include "redisstream/io/system.h"
#include "redisstream/model/text.h"
#include "redisstream/redis/login/entra.h"
#include "redisstream/redis/login/oidc.h"

namespace redisstream {
namespace {

class Fixed : public Credentials {
 public:
  Fixed(Loop& loop, Login login, std::string_view hint)
      : login_(std::move(login)), loop_(loop), hint_(hint) {}

  void Get(Callback<Login> done) override {
    loop_.Post([done = std::move(done), login = login_] { done(login); });
  }
  [[nodiscard]] std::string_view Hint() const override { return hint_; }

 protected:
  Login login_;

 private:
  Loop& loop_;
  std::string_view hint_;
};

Result<std::string> ReadPassword(const std::string& path) {
  const std::string password(Trim(ReadFile(path).value_or("")));
  if (!password.empty()) return password;
  return Invalid("redisPasswordFile: " + Quoted(path) + " is missing, unreadable or empty");
}

// Polls, since Kubernetes replaces a secret's file through symlinks that inotify does not follow.
class PasswordFile : public Fixed {
 public:
  PasswordFile(Loop& loop, Login login, std::string path, Reporter report)
      : Fixed(loop, std::move(login), "redisUsername and redisPasswordFile"),
        path_(std::move(path)),
        report_(std::move(report)),
        poll_(loop, [this] { Reload(); }) {
    poll_.After(kPollInterval);
  }

  void Get(Callback<Login> done) override {
    Reload();
    Fixed::Get(std::move(done));
  }

 private:
  static constexpr Millis kPollInterval = 1s;

  void Reload() {
    poll_.NoLaterThan(Clock::now() + kPollInterval);
    const auto password = ReadPassword(path_);
    if (!password.ok()) {
      return fault_.Fail(report_, password.error().message + "; keeping the last password");
    }
    fault_.Clear(report_);
    if (*password == login_.password) return;
    login_.password = *password;
    report_.Note("redisPasswordFile changed; logging in again");
    on_change();
  }

  std::string path_;
  Reporter report_;
  FaultState fault_;
  Timer poll_;
};

}  // namespace

std::unique_ptr<Credentials> FixedCredentials(Loop& loop, Login login, std::string_view hint) {
  return std::make_unique<Fixed>(loop, std::move(login), hint);
}

Result<std::unique_ptr<Credentials>> MakeCredentials(Loop& loop, const ConnectionSettings& settings,
                                                     const Reporter& report) {
  if (settings.use_entra || settings.use_oidc) {
    auto source = settings.use_entra ? EntraTokens(settings, report)
                                     : OidcTokens(settings, settings.username, report);
    if (!source.ok()) return source.error();
    return TokenCredentials(loop, std::move(*source), report);
  }
  if (settings.password_file.empty()) {
    return FixedCredentials(loop, {settings.username, settings.password},
                            "redisUsername and redisPassword");
  }
  const auto password = ReadPassword(settings.password_file);
  if (!password.ok()) return password.error();
  return std::unique_ptr<Credentials>(std::make_unique<PasswordFile>(
      loop, Login{settings.username, *password}, settings.password_file, report));
}

}  // namespace redisstream
