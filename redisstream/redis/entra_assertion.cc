#include "redisstream/redis/entra_assertion.h"

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/rsa.h>

#include <array>
#include <nlohmann/json.hpp>

#include "redisstream/io/base64.h"
#include "redisstream/io/pem.h"
#include "redisstream/io/system.h"
#include "redisstream/model/backoff.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

struct Identity {
  Certificate certificate;
  PrivateKey key;
};

Identity ReadPfx(const std::string& bytes, const std::string& password) {
  // Many PFX files are sealed with RC2, which OpenSSL 3 keeps in a provider of its own.
  static const std::unique_ptr<OSSL_PROVIDER, FreeWith<OSSL_PROVIDER_unload>> legacy(
      OSSL_PROVIDER_try_load(nullptr, "legacy", 1));
  const std::unique_ptr<PKCS12, FreeWith<PKCS12_free>> bundle(
      d2i_PKCS12_bio(ReadFrom(bytes).get(), nullptr));
  EVP_PKEY* key = nullptr;
  X509* certificate = nullptr;
  if (bundle) PKCS12_parse(bundle.get(), password.c_str(), &key, &certificate, nullptr);
  return {Certificate(certificate), PrivateKey(key)};
}

Identity ReadIdentity(const std::string& bytes, const std::string& password) {
  if (!Contains(bytes, "-----BEGIN")) {
    Identity identity = ReadPfx(bytes, password);
    if (identity.key) return identity;
    // A manifest holds text, so a PFX there comes in base64.
    return ReadPfx(FromBase64(bytes), password);
  }
  Identity identity{nullptr, ReadPrivateKey(bytes, password)};
  for (Certificate& certificate : ReadCertificates(bytes)) {
    if (identity.key && X509_check_private_key(certificate.get(), identity.key.get()) == 1) {
      identity.certificate = std::move(certificate);
    }
  }
  return identity;
}

std::string Thumbprint(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  X509_digest(certificate, EVP_sha256(), digest.data(), &size);
  return ToBase64Url({reinterpret_cast<const char*>(digest.data()), size});
}

// PS256: RSA-PSS over SHA-256, with a salt as long as the digest.
std::optional<std::string> Sign(const std::string& text, EVP_PKEY* key) {
  const std::unique_ptr<EVP_MD_CTX, FreeWith<EVP_MD_CTX_free>> signer(EVP_MD_CTX_new());
  EVP_PKEY_CTX* options = nullptr;
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key));
  std::string signature(size, '\0');
  const bool done =
      EVP_DigestSignInit(signer.get(), &options, EVP_sha256(), nullptr, key) == 1 &&
      EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1 &&
      EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) == 1 &&
      EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1;
  ERR_clear_error();
  return done ? std::optional(signature) : std::nullopt;
}

std::string Encoded(const nlohmann::json& part) {
  return ToBase64Url(part.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace

Result<std::string> SignAssertion(const EntraSettings& settings, const std::string& audience) {
  const bool in_file = settings.azure_certificate.empty();
  const auto bytes =
      in_file ? ReadFile(settings.azure_certificate_file) : settings.azure_certificate;
  if (!bytes) {
    return Invalid("azureCertificateFile: cannot read " + Quoted(settings.azure_certificate_file));
  }
  const Identity identity = ReadIdentity(*bytes, settings.azure_certificate_password);
  ERR_clear_error();
  if (!identity.certificate || !identity.key || EVP_PKEY_is_a(identity.key.get(), "RSA") != 1) {
    return Invalid(std::string(in_file ? "azureCertificateFile" : "azureCertificate") +
                   ": expected a certificate with its RSA key, as PEM or PFX, that "
                   "azureCertificatePassword opens");
  }
  const std::int64_t now = UnixMillis() / 1000;
  const nlohmann::json header{
      {"alg", "PS256"}, {"typ", "JWT"}, {"x5t#S256", Thumbprint(identity.certificate.get())}};
  const nlohmann::json claims{{"aud", audience},
                              {"iss", settings.azure_client_id},
                              {"sub", settings.azure_client_id},
                              {"jti", RandomToken() + RandomToken()},
                              {"iat", now},
                              {"nbf", now},
                              {"exp", now + 600}};
  const std::string text = Encoded(header) + '.' + Encoded(claims);
  const auto signature = Sign(text, identity.key.get());
  if (!signature) return Invalid("cannot sign with the Azure certificate's key");
  return text + '.' + ToBase64Url(*signature);
}

Result<TokenClaims> ReadClaims(const std::string& token) {
  const std::vector<std::string> parts = Split(token, ".");
  const std::string payload = parts.size() == 3 ? FromBase64(parts[1]) : "";
  auto claims = nlohmann::json::parse(payload, nullptr, false);
  if (!claims.is_object() || !claims["oid"].is_string() || !claims["exp"].is_number_integer()) {
    return Invalid("the token has no oid and exp claims");
  }
  return TokenClaims{claims["oid"].get<std::string>(), claims["exp"].get<std::int64_t>()};
}

}  // namespace redisstream
