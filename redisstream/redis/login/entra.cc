#include "redisstream/redis/login/entra.h"

#include <map>

#include "redisstream/io/system.h"
#include "redisstream/model/text.h"
#include "redisstream/redis/login/entra_certificate.h"
#include "redisstream/redis/login/jwt.h"

namespace redisstream {
namespace {

constexpr const char* kResource = "https://redis.azure.com";

// Only daprd holds the SPIFFE identity, and it does not pass it to a pluggable component.
constexpr const char* kNoSpiffe =
    "Dapr's SPIFFE identity is not available to a pluggable component, so use workload identity, a "
    "certificate or a client secret in its place";

void FillFromEnvironment(EntraSettings& settings) {
  const auto fill = [](std::string& value, const char* variable) {
    if (value.empty()) value = Environment(variable);
  };
  fill(settings.azure_tenant_id, "AZURE_TENANT_ID");
  fill(settings.azure_client_id, "AZURE_CLIENT_ID");
  fill(settings.azure_certificate_password, "AZURE_CLIENT_CERTIFICATE_PASSWORD");
  // A credential in the manifest outranks any in the environment.
  if ((settings.azure_client_secret + settings.azure_certificate + settings.azure_certificate_file)
          .empty()) {
    fill(settings.azure_client_secret, "AZURE_CLIENT_SECRET");
    fill(settings.azure_certificate_file, "AZURE_CLIENT_CERTIFICATE_PATH");
  }
}

Result<std::string> TokenUrl(const EntraSettings& settings) {
  static const std::map<std::string, std::string> authorities{
      {"", "https://login.microsoftonline.com"},
      {"azurepublic", "https://login.microsoftonline.com"},
      {"azurechina", "https://login.partner.microsoftonline.cn"},
      {"azureusgovernment", "https://login.microsoftonline.us"}};
  std::string cloud = Lower(settings.azure_environment);
  if (cloud.ends_with("cloud")) cloud.resize(cloud.size() - 5);
  if (!authorities.contains(cloud)) {
    return Invalid("azureEnvironment: " + Quoted(settings.azure_environment) +
                   " is not valid; expected AzurePublicCloud, AzureChinaCloud or "
                   "AzureUSGovernmentCloud");
  }
  std::string authority = Environment("AZURE_AUTHORITY_HOST");
  if (authority.empty()) authority = authorities.at(cloud);
  if (!authority.starts_with("https://")) return Invalid("AZURE_AUTHORITY_HOST must be https://");
  if (!authority.ends_with('/')) authority += '/';
  return authority + settings.azure_tenant_id + "/oauth2/v2.0/token";
}

Result<std::string> FederatedToken() {
  const std::string path = Environment("AZURE_FEDERATED_TOKEN_FILE");
  const auto token = ReadFile(path);
  if (!token) return Invalid("cannot read AZURE_FEDERATED_TOKEN_FILE, " + Quoted(path));
  return std::string(Trim(*token));
}

// App Service and Container Apps name an endpoint; virtual machines have the metadata service.
HttpRequest ManagedIdentity(const EntraSettings& settings) {
  std::string url = Environment("IDENTITY_ENDPOINT");
  const std::string secret = Environment("IDENTITY_HEADER");
  const bool app_service = !url.empty() && !secret.empty();
  if (!app_service) {
    url = Environment("AZURE_POD_IDENTITY_AUTHORITY_HOST");
    if (url.empty()) url = "http://169.254.169.254";
    if (url.ends_with('/')) url.pop_back();
    url += "/metadata/identity/oauth2/token";
  }
  Form query{{"api-version", app_service ? "2019-08-01" : "2018-02-01"}, {"resource", kResource}};
  if (!settings.azure_client_id.empty()) query.emplace_back("client_id", settings.azure_client_id);
  return {.url = url + '?' + FormEncode(query),
          .headers = {app_service ? "X-IDENTITY-HEADER: " + secret : "Metadata: true"},
          .direct = true};
}

Result<std::string> ObjectIdIn(const std::string& token) {
  const TokenClaims claims = ReadClaims(token);
  if (!claims.object_id || !claims.expires_at)
    return Invalid("the token has no oid and exp claims");
  return *claims.object_id;
}

TokenSource EntraSource(std::string method, std::function<Result<HttpRequest>()> make_request) {
  return {.setting = "useEntraID",
          .method = std::move(method),
          .hint = "that the Entra ID identity has an access policy on this cache",
          .make_request = std::move(make_request),
          .username = ObjectIdIn};
}

// The methods that log in as an application. Nothing if `method` is another, or is not set up.
std::optional<TokenSource> AsApplication(const std::string& method, const EntraSettings& settings,
                                         const std::string& url) {
  const std::string& client = settings.azure_client_id;
  const Form::value_type scope{"scope", std::string(kResource) + "/.default"};
  if ((method == "creds" || method == "clientcredentials") &&
      !settings.azure_client_secret.empty()) {
    return EntraSource("client secret", [=] {
      return ClientGrant(url, client, {scope, {"client_secret", settings.azure_client_secret}});
    });
  }
  if ((method == "cert" || method == "clientcertificate") &&
      !(settings.azure_certificate + settings.azure_certificate_file).empty()) {
    return EntraSource("certificate", [=] {
      return GrantByAssertion(url, client, CertificateAssertion(settings, url), {scope});
    });
  }
  if ((method == "wi" || method == "workloadidentity") &&
      !Environment("AZURE_FEDERATED_TOKEN_FILE").empty()) {
    return EntraSource("workload identity",
                       [=] { return GrantByAssertion(url, client, FederatedToken(), {scope}); });
  }
  return {};
}

}  // namespace

Result<TokenSource> EntraTokens(EntraSettings settings, const Reporter& report) {
  FillFromEnvironment(settings);
  const Result<std::string> url = TokenUrl(settings);
  if (!url.ok()) return url.error();
  const bool names_application =
      !settings.azure_tenant_id.empty() && !settings.azure_client_id.empty();
  // Without the key, this is the built-in's order.
  const std::string allowed = settings.azure_auth_methods.empty()
                                  ? "creds,cert,wi,spiffe,mi"
                                  : Lower(settings.azure_auth_methods);

  bool built_in_would_use_spiffe = false;
  for (const std::string& method : Split(allowed, ",")) {
    if (auto source = AsApplication(method, settings, *url)) {
      if (names_application) return std::move(*source);
      return Invalid("useEntraID: a " + source->method + " needs azureTenantId and azureClientId");
    }
    if (method.starts_with("spiffe") && names_application) built_in_would_use_spiffe = true;
    if (method != "mi" && method != "managedidentity") continue;
    TokenSource source = EntraSource("managed identity", [=] { return ManagedIdentity(settings); });
    if (built_in_would_use_spiffe) {
      source.advice = std::string(". If this manifest is meant for SPIFFE: ") + kNoSpiffe;
      report.Warn("useEntraID: trying a managed identity, as there is no secret or certificate" +
                  source.advice + ". If it is not, set azureAuthMethods to managedidentity");
    }
    return source;
  }
  if (Contains(allowed, "spiffe")) return Invalid(std::string("azureAuthMethods: ") + kNoSpiffe);
  return Invalid("azureAuthMethods: none of " + Quoted(allowed) +
                 " is both supported and set up; expected clientcredentials, clientcertificate, "
                 "workloadidentity or managedidentity");
}

}  // namespace redisstream
