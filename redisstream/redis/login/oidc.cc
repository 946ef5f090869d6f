#include "redisstream/redis/login/oidc.h"

#include <openssl/err.h>

#include "redisstream/model/text.h"
#include "redisstream/redis/login/jwt.h"

namespace redisstream {
namespace {

Status CheckOidcSettings(const OidcSettings& settings, const Reporter& report) {
  std::vector<std::string> missing;
  if (settings.oidc_token_endpoint.empty()) missing.emplace_back("oidcTokenEndpoint");
  if (settings.oidc_client_id.empty()) missing.emplace_back("oidcClientID");
  if (settings.oidc_assertion_cert.empty()) missing.emplace_back("oidcClientAssertionCert");
  if (settings.oidc_assertion_key.empty()) missing.emplace_back("oidcClientAssertionKey");
  if (!missing.empty()) return Invalid("useOIDC: also set " + Join(missing, ", "));

  const std::string endpoint = Lower(settings.oidc_token_endpoint);
  if (endpoint.starts_with("http://")) {
    report.Warn("oidcTokenEndpoint is not https://, so tokens cross the network in plain text");
  } else if (!endpoint.starts_with("https://")) {
    return Invalid("oidcTokenEndpoint: expected a URL that starts with https://");
  }
  const bool bad_ca =
      !settings.oidc_ca_cert.empty() && ReadCertificates(settings.oidc_ca_cert).empty();
  ERR_clear_error();
  if (bad_ca) return Invalid("oidcCACert: expected a certificate as PEM text");
  return Ok{};
}

// The certificate is never sent. A key that does not match it is a mistake that the provider would
// report only as invalid_client, so it is caught here.
Result<std::shared_ptr<EVP_PKEY>> ReadAssertionKey(const OidcSettings& settings) {
  const std::shared_ptr<EVP_PKEY> key = ReadPrivateKey(settings.oidc_assertion_key, "");
  const std::vector<Certificate> chain = ReadCertificates(settings.oidc_assertion_cert);
  const bool matches =
      key && !chain.empty() && X509_check_private_key(chain.front().get(), key.get()) == 1;
  ERR_clear_error();
  if (!key || EVP_PKEY_is_a(key.get(), "RSA") != 1) {
    return Invalid("oidcClientAssertionKey: expected an RSA key as PEM text, with no passphrase");
  }
  if (!matches) {
    return Invalid(
        "oidcClientAssertionCert: expected the certificate of oidcClientAssertionKey, as PEM text");
  }
  return key;
}

Form WantedAccess(const OidcSettings& settings) {
  const std::vector<std::string> scopes = Split(settings.oidc_scopes, ",");
  Form fields{{"scope", scopes.empty() ? "openid" : Join(scopes, " ")}};
  if (!settings.oidc_audience.empty()) fields.emplace_back("audience", settings.oidc_audience);
  if (!settings.oidc_resource.empty()) fields.emplace_back("resource", settings.oidc_resource);
  return fields;
}

}  // namespace

Result<TokenSource> OidcTokens(const OidcSettings& settings, const std::string& username,
                               const Reporter& report) {
  if (const Status status = CheckOidcSettings(settings, report); !status.ok()) {
    return status.error();
  }
  const auto key = ReadAssertionKey(settings);
  if (!key.ok()) return key.error();

  Assertion assertion{.algorithm = Assertion::Algorithm::kRs256,
                      .key_headers = {},
                      .client_id = settings.oidc_client_id,
                      .audience = settings.oidc_audience.empty() ? settings.oidc_token_endpoint
                                                                 : settings.oidc_audience,
                      .life = 1min};
  if (!settings.oidc_kid.empty()) assertion.key_headers["kid"] = settings.oidc_kid;
  const auto make_request = [settings, assertion, key = *key] {
    auto request = GrantByAssertion(settings.oidc_token_endpoint, settings.oidc_client_id,
                                    SignAssertion(assertion, key.get()), WantedAccess(settings));
    if (request.ok()) request->extra_roots = settings.oidc_ca_cert;
    return request;
  };
  return TokenSource{
      .setting = "useOIDC",
      .method = "private key",
      .hint = "redisUsername, and that Redis accepts tokens with these oidcScopes and oidcAudience",
      .make_request = make_request,
      .username = [username](const std::string& /*token*/) { return username; }};
}

}  // namespace redisstream
