#include "redisstream/redis/login/entra_certificate.h"

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include <array>

#include "redisstream/io/base64.h"
#include "redisstream/io/pem.h"
#include "redisstream/io/system.h"
#include "redisstream/model/text.h"
#include "redisstream/redis/login/jwt.h"

namespace redisstream {
namespace {

struct KeyPair {
  Certificate certificate;
  PrivateKey key;
};

KeyPair ReadPfx(const std::string& bytes, const std::string& password) {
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

KeyPair ReadKeyPair(const std::string& bytes, const std::string& password) {
  if (!Contains(bytes, "-----BEGIN")) {
    KeyPair pair = ReadPfx(bytes, password);
    if (pair.key) return pair;
    // A manifest holds text, so a PFX there comes in base64.
    return ReadPfx(FromBase64(bytes), password);
  }
  KeyPair pair{nullptr, ReadPrivateKey(bytes, password)};
  for (Certificate& certificate : ReadCertificates(bytes)) {
    if (pair.key && X509_check_private_key(certificate.get(), pair.key.get()) == 1) {
      pair.certificate = std::move(certificate);
    }
  }
  return pair;
}

std::string Thumbprint(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  X509_digest(certificate, EVP_sha256(), digest.data(), &size);
  return ToBase64Url({reinterpret_cast<const char*>(digest.data()), size});
}

}  // namespace

Result<std::string> CertificateAssertion(const EntraSettings& settings,
                                         const std::string& audience) {
  const bool in_file = settings.azure_certificate.empty();
  const auto bytes =
      in_file ? ReadFile(settings.azure_certificate_file) : settings.azure_certificate;
  if (!bytes) {
    return Invalid("azureCertificateFile: cannot read " + Quoted(settings.azure_certificate_file));
  }
  const KeyPair pair = ReadKeyPair(*bytes, settings.azure_certificate_password);
  ERR_clear_error();
  if (!pair.certificate || !pair.key || EVP_PKEY_is_a(pair.key.get(), "RSA") != 1) {
    return Invalid(std::string(in_file ? "azureCertificateFile" : "azureCertificate") +
                   ": expected a certificate with its RSA key, as PEM or PFX, that "
                   "azureCertificatePassword opens");
  }
  return SignAssertion({.algorithm = Assertion::Algorithm::kPs256,
                        .key_headers = {{"x5t#S256", Thumbprint(pair.certificate.get())}},
                        .client_id = settings.azure_client_id,
                        .audience = audience,
                        .life = 10min},
                       pair.key.get());
}

}  // namespace redisstream
