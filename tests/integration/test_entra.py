"""useEntraID: the request that each method makes, against token services on loopback."""

import base64
import json
import subprocess
import time

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from support.calls import init_refusal
from support.entra import IDENTITY_HEADER, TokenService, decode
from support.traffic import round_trip

SECRET = "client+secret&=~"
PFX_PASSWORD = "pfx-password"
APP = {"azureTenantId": "tenant", "azureClientId": "client"}
APP_VARIABLES = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client"}
RESOURCE = "https://redis.azure.com"
GRANT = {"grant_type": "client_credentials", "client_id": "client", "scope": f"{RESOURCE}/.default"}
BY_ASSERTION = {"client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}


@pytest.fixture
def redis(rig):
    return rig.redis(password="admin-password")


@pytest.fixture
def entra(rig, redis):
    return TokenService(rig, redis)


@pytest.fixture
def log_in(rig, redis, entra):
    """log_in(settings, **variables): the one request that led to a working instance."""

    def log_in(settings, **variables):
        component = entra.component(**variables)
        round_trip(rig.instance(component, settings, redisHost=redis.address, useEntraID=True))
        assert entra.object_id in {peer["user"] for peer in redis.client.client_list()}
        (request,) = entra.requests
        secrets = [SECRET, PFX_PASSWORD, IDENTITY_HEADER, "PRIVATE KEY", *entra.tokens]
        secrets.append(request.fields.get("client_assertion", SECRET))
        assert [secret for secret in secrets if secret in component.log()] == []
        return request

    return log_in


@pytest.fixture
def refused(rig, redis, entra):
    def refused(settings, **options):
        settings = {"redisHost": redis.address, "useEntraID": True, **settings}
        return init_refusal(rig, entra.component(**options), settings, [SECRET, PFX_PASSWORD])

    return refused


@pytest.fixture
def certificate(authority):
    return authority.issue(key=rsa.generate_private_key(65537, 2048))


def form_of_grant(entra, request):
    assert (request.method, request.url) == ("POST", f"{entra.authority}/tenant/oauth2/v2.0/token")
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    return request.fields


def pfx(certificate, *flags):
    path = certificate.path.with_suffix(".pfx")
    files = ["-in", certificate.path, "-inkey", certificate.key_path, "-out", path]
    command = ["openssl", "pkcs12", "-export", "-passout", f"pass:{PFX_PASSWORD}"]
    subprocess.run([*command, *files, *flags], check=True)
    return path


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        (APP | {"azureClientSecret": SECRET}, {"AZURE_CLIENT_SECRET": "outranked"}),
        ({"spnTenantId": "tenant", "spnClientId": "client", "spnClientSecret": SECRET}, {}),
        ({}, APP_VARIABLES | {"AZURE_CLIENT_SECRET": SECRET}),
    ],
    ids=["settings", "older names", "variables"],
)
def test_a_client_secret(entra, log_in, settings, variables):
    assert form_of_grant(entra, log_in(settings, **variables)) == GRANT | {"client_secret": SECRET}


@pytest.mark.parametrize("form", ["PEM", "PFX file", "base64 PFX", "RC2 PFX", "variables"])
def test_a_certificate(entra, log_in, authority, certificate, form):
    path = pfx(certificate, *(["-legacy"] if form == "RC2 PFX" else []))
    settings, variables = APP | {"azureCertificatePassword": PFX_PASSWORD}, {}
    if form == "PEM":
        settings = APP | {"azureCertificate": certificate.key_pem + certificate.pem + authority.pem}
    elif form == "base64 PFX":
        settings["azureCertificate"] = base64.encodebytes(path.read_bytes()).decode()
    elif form == "variables":
        settings, variables = APP, {"AZURE_CLIENT_CERTIFICATE_PATH": path}
        variables["AZURE_CLIENT_CERTIFICATE_PASSWORD"] = PFX_PASSWORD
    else:
        settings["azureCertificateFile"] = path
    request = log_in(settings, **variables)

    header, claims, signature = request.fields.pop("client_assertion").split(".")
    assert form_of_grant(entra, request) == GRANT | BY_ASSERTION
    pss = padding.PSS(padding.MGF1(hashes.SHA256()), salt_length=32)
    signed = f"{header}.{claims}".encode()
    certificate.key.public_key().verify(decode(signature), signed, pss, hashes.SHA256())
    header, claims = json.loads(decode(header)), json.loads(decode(claims))
    assert decode(header.pop("x5t#S256")) == certificate.x509.fingerprint(hashes.SHA256())
    assert header == {"alg": "PS256", "typ": "JWT"}
    assert (claims["aud"], claims["iss"], claims["sub"]) == (request.url, "client", "client")
    assert claims["iat"] == claims["nbf"] <= time.time() < claims["exp"] <= claims["nbf"] + 600
    assert claims["jti"]


def test_workload_identity(rig, entra, log_in):
    path = rig.folder("projected") / "token"
    path.write_text("service-account-token\n")
    request = log_in({}, AZURE_FEDERATED_TOKEN_FILE=path, **APP_VARIABLES)
    proof = BY_ASSERTION | {"client_assertion": "service-account-token"}
    assert form_of_grant(entra, request) == GRANT | proof


@pytest.mark.parametrize("client", ["", "client"], ids=["system-assigned", "user-assigned"])
@pytest.mark.parametrize(
    ("app_service", "path", "version", "header"),
    [
        (False, "/metadata/identity/oauth2/token", "2018-02-01", ("metadata", "true")),
        (True, "/msi/token", "2019-08-01", ("x-identity-header", IDENTITY_HEADER)),
    ],
    ids=["virtual machine", "App Service"],
)
def test_managed_identity(entra, log_in, client, app_service, path, version, header):
    request = log_in({"azureClientId": client}, app_service=app_service)
    assert (request.method, request.url) == ("GET", entra.metadata_service + path)
    assert header in request.headers.items()
    chosen = {"client_id": client} if client else {}
    assert request.fields == {"api-version": version, "resource": RESOURCE, **chosen}


def test_auth_methods_chooses_among_those_set_up(log_in):
    methods = {"azureAuthMethods": "cert, ManagedIdentity, creds", "azureClientSecret": SECRET}
    assert log_in(APP | methods).headers["metadata"] == "true"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"azureClientSecret": SECRET}, "azureTenantId"),
        ({"redisPassword": SECRET}, "redisPassword"),
        ({"azureAuthMethods": "cli"}, "azureAuthMethods"),
        ({"azureEnvironment": "Atlantis"}, "AzureChinaCloud"),
        (APP | {"azureCertificate": SECRET}, "azureCertificate:"),
        (APP | {"azureCertificateFile": "/no/such/file"}, "azureCertificateFile:"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_settings_are_refused_before_any_request(entra, refused, settings, advice):
    assert advice in refused(settings)
    assert entra.requests == []


@pytest.mark.parametrize("methods", ["spiffe", "SpiffeWorkloadIdentity", "cert,spiffe"])
def test_spiffe_is_refused_by_name(entra, refused, methods):
    assert "SPIFFE identity is not available" in refused(APP | {"azureAuthMethods": methods})
    assert entra.requests == []


def test_a_manifest_that_the_built_in_takes_for_spiffe_is_told_so(entra, refused):
    entra.failure = (400, {"error": "invalid_request"})
    assert "SPIFFE identity is not available" in refused(APP)
    assert "SPIFFE" not in refused(APP | {"azureAuthMethods": "managedidentity"})
    assert "SPIFFE" not in refused({"azureClientId": "client"})


def test_a_wrong_certificate_password(refused, certificate):
    settings = {"azureCertificateFile": pfx(certificate), "azureCertificatePassword": SECRET}
    assert "azureCertificatePassword" in refused(APP | settings)


def test_a_refusal_gives_its_codes_and_not_its_text(entra, refused):
    body = {"error": "invalid_client", "error_codes": [7000215], "error_description": SECRET}
    entra.failure = (401, body)
    assert "invalid_client (AADSTS7000215)" in refused(APP | {"azureClientSecret": SECRET})


@pytest.mark.parametrize("token", [SECRET, f"a.é{SECRET}.c", "a.e30.c"])
def test_a_token_that_cannot_be_read(entra, refused, token):
    entra.failure = (200, {"access_token": token})
    assert "oid" in refused({})


def test_the_secret_is_not_sent_to_an_authority_that_is_not_trusted(entra, refused):
    assert "certificate" in refused(APP | {"azureClientSecret": SECRET}, trusted=False)
    assert entra.requests == []


def test_an_identity_that_redis_does_not_know(rig, entra, refused):
    cause = refused({"redisHost": rig.redis(password="admin-password").address})
    assert "access policy" in cause
    assert entra.tokens[0] not in cause
