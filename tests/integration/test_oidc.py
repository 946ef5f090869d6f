"""useOIDC and the other keys of Dapr 1.19's built-in, against a token service on loopback."""

import json
import time

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from support.calls import init_refusal
from support.cli import Operator
from support.entra import TokenService, decode
from support.traffic import round_trip
from support.wait import wait_until

GRANT = {
    "grant_type": "client_credentials",
    "client_id": "client",
    "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
}


@pytest.fixture
def redis(rig):
    return rig.redis(password="admin-password")


@pytest.fixture
def provider(rig, redis):
    service = TokenService(rig, redis)
    service.object_id = "default"
    return service


@pytest.fixture
def certificate(authority):
    return authority.issue(key=rsa.generate_private_key(65537, 2048))


@pytest.fixture
def settings(redis, provider, certificate):
    return {
        "redisHost": redis.address,
        "useOIDC": True,
        "oidcTokenEndpoint": f"{provider.authority}/token",
        "oidcClientID": "client",
        "oidcClientAssertionCert": certificate.pem,
        "oidcClientAssertionKey": certificate.key_pem,
    }


def signed_parts(request, certificate):
    """Takes the assertion out of the request, and gives its header and claims."""
    header, claims, signature = request.fields.pop("client_assertion").split(".")
    signed = f"{header}.{claims}".encode()
    key = certificate.key.public_key()
    key.verify(decode(signature), signed, padding.PKCS1v15(), hashes.SHA256())
    return json.loads(decode(header)), json.loads(decode(claims))


def test_the_token_is_the_default_users_password(rig, provider, settings, certificate):
    component = provider.component()
    round_trip(rig.instance(component, settings, deliverPolicy="live", entryKeepAliveInterval="5s"))
    assert component.events("warning") == []
    (request,) = provider.requests
    secrets = ["PRIVATE KEY", request.fields["client_assertion"], *provider.tokens]
    assert [secret for secret in secrets if secret in component.log()] == []

    header, claims = signed_parts(request, certificate)
    assert (request.method, request.url) == ("POST", settings["oidcTokenEndpoint"])
    assert request.fields == GRANT | {"scope": "openid"}
    assert header == {"alg": "RS256", "typ": "JWT"}
    assert (claims["aud"], claims["iss"], claims["sub"]) == (request.url, "client", "client")
    assert claims["iat"] == claims["nbf"] <= time.time() < claims["exp"] == claims["nbf"] + 60


def test_every_optional_key(rig, redis, provider, settings, certificate):
    provider.object_id = "app"
    settings |= {
        "redisUsername": "app",
        "oidcKid": "key-1",
        "oidcScopes": "redis:read, redis:write,",
        "oidcAudience": "the-issuer",
        "oidcResource": "api://redis",
        "oidcCACert": provider.root.pem,
    }
    component = provider.component(trusted=False)
    round_trip(rig.instance(component, settings, deliverPolicy="live"))
    assert component.events("warning") == []
    assert "app" in {peer["user"] for peer in redis.client.client_list()}

    (request,) = provider.requests
    header, claims = signed_parts(request, certificate)
    assert (header["kid"], claims["aud"]) == ("key-1", "the-issuer")
    wanted = {"scope": "redis:read redis:write", "audience": "the-issuer"}
    assert request.fields == GRANT | wanted | {"resource": "api://redis"}


def test_the_extra_authority_does_not_replace_the_systems(rig, provider, settings, authority):
    round_trip(rig.instance(provider.component(), settings, oidcCACert=authority.pem))


def test_a_provider_that_is_not_trusted_is_sent_nothing(rig, provider, settings):
    assert "certificate" in init_refusal(rig, provider.component(trusted=False), settings)
    assert provider.requests == []


def test_a_token_that_is_no_jwt_and_states_no_life(rig, provider, settings):
    provider.failure = (200, {"access_token": "admin-password"})
    round_trip(rig.instance(provider.component(), settings))
    assert len(provider.requests) == 1


def test_each_renewal_has_a_new_assertion_and_logs_connections_in_again(
    rig, redis, provider, settings, certificate
):
    provider.life, provider.object_id = 3, "app"
    client = rig.instance(provider.component(), settings, redisUsername="app", readTimeout="200ms")
    subscription = round_trip(client)

    def logins_without_connecting():
        info = redis.client.info("everything")
        return info["cmdstat_auth"]["calls"] - info["total_connections_received"]

    # By then no connection is between connecting and its first login, which would count as one.
    wait_until(lambda: len(provider.requests) > 1, "a renewal")
    before = logins_without_connecting()
    wait_until(lambda: logins_without_connecting() > before, "a second login on a connection")
    round_trip(client, subscription)
    first, second = (signed_parts(request, certificate)[1] for request in provider.requests[:2])
    assert first["jti"] != second["jti"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, {"error": "invalid_client"}), "useOIDC: no token by private key: HTTP 401 invalid_"),
        ((200, {"access_token": ""}), "no access_token"),
        ((200, {"access_token": "unknown-to-redis"}), "oidcScopes"),
    ],
    ids=["refused", "no token", "wrong token"],
)
def test_a_login_that_fails_says_where(rig, provider, settings, answer, cause):
    provider.failure = answer
    assert cause in init_refusal(rig, provider.component(), settings, ["unknown-to-redis"])


def test_bad_settings_are_refused_before_any_request(rig, provider, settings, authority):
    component = provider.component()
    for change, advice in [
        ({"oidcClientID": "", "oidcTokenEndpoint": ""}, "set oidcTokenEndpoint, oidcClientID"),
        ({"oidcTokenEndpoint": provider.authority.removeprefix("https://")}, "https://"),
        ({"oidcClientAssertionKey": authority.key_pem}, "expected an RSA key"),
        ({"oidcClientAssertionCert": authority.pem}, "expected the certificate of"),
        ({"oidcCACert": "not a certificate"}, "oidcCACert:"),
        ({"redisPassword": "admin-password"}, "leave out"),
        ({"useEntraID": True}, "leave out useEntraID"),
    ]:
        assert advice in init_refusal(rig, component, settings | change, ["PRIVATE KEY"])
    assert provider.requests == []


def test_check_logs_in_unless_offline_and_warns_of_plain_http(rig, redis, provider, settings):
    settings |= {"redisPassword": "", "oidcTokenEndpoint": f"{provider.metadata_service}/token"}
    operator = Operator(rig, redis, **settings)
    (warning,) = operator("check", "--offline")["warnings"]
    assert "plain text" in warning
    assert provider.requests == []
    assert "PRIVATE KEY" not in operator.text("check")
    assert len(provider.requests) == 1
