"""TLS: verified by default, with errors that name the setting to change."""

import contextlib
import socket
import ssl

import pytest

from support.calls import init_refusal
from support.certificates import Certificate, tls_redis
from support.traffic import round_trip, round_trip_once_back
from support.wait import PATIENCE, wait_for_value, wait_until
from support.watching import make_busy


@pytest.fixture
def redis(rig, authority):
    return tls_redis(rig, authority)


@pytest.fixture
def stranger(rig):
    return Certificate(rig.folder("stranger"))


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "rediss://localhost"])
def test_a_private_authority(redis, connect, component, host):
    enable = "" if host.startswith("rediss") else "true"
    round_trip(connect(component, redisHost=f"{host}:{redis.tls_port}", enableTLS=enable))


def test_one_of_several_authorities(connect, component, authority, stranger):
    round_trip(connect(component, caCert=stranger.pem + authority.pem))


def test_the_system_roots_are_the_default_and_ca_cert_replaces_them(
    rig, redis, connect, authority, stranger
):
    component = rig.component(env={"SSL_CERT_FILE": authority.path})
    assert "caCert" in init_refusal(rig, component, redis.settings | {"caCert": stranger.pem})
    round_trip(connect(component, caCert=""))


def test_an_unknown_authority_is_refused(rig, redis, component):
    assert "set caCert" in init_refusal(rig, component, redis.settings | {"caCert": ""})


def test_verification_can_be_skipped_with_a_warning(connect, component):
    round_trip(connect(component, caCert="", tlsServerName="other", insecureSkipTLSVerify=True))
    component.wait_for_event("warning", "insecureSkipTLSVerify")


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_a_certificate_for_another_name(rig, authority, component, host):
    redis = tls_redis(rig, authority, certificate=authority.issue("cache.test"))
    settings = redis.settings | {"redisHost": f"{host}:{redis.tls_port}"}
    assert "tlsServerName" in init_refusal(rig, component, settings)
    round_trip(rig.instance(component, settings, tlsServerName="cache.test"))


def test_an_expired_certificate(rig, authority, component):
    redis = tls_redis(rig, authority, certificate=authority.issue("localhost", expired=True))
    assert "expired" in init_refusal(rig, component, redis.settings)


@pytest.mark.parametrize(
    ("host", "override", "sent"),
    [
        ("localhost", "", "localhost"),
        ("127.0.0.1", "", None),
        ("127.0.0.1", "a.test", "a.test"),
        ("127.0.0.1", "a.test.", "a.test"),
    ],
)
def test_the_server_name_that_is_sent(rig, component, host, override, sent):
    names = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = lambda _socket, name, _context: names.append(name)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        address = f"{host}:{listener.getsockname()[1]}"
        settings = {"redisHost": address, "enableTLS": "true", "tlsServerName": override}
        init = rig.client(component).begin("Init", metadata={"properties": settings})
        with listener.accept()[0] as peer, contextlib.suppress(ssl.SSLError):
            context.wrap_socket(peer, server_side=True)
    assert init.exception()
    assert names == [sent]


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_a_client_certificate(rig, authority, stranger, component, version):
    redis = tls_redis(rig, authority, f"tls-protocols {version}", client_certificates=True)
    assert "clientCert" in init_refusal(rig, component, redis.settings)

    untrusted, trusted = stranger.issue(), authority.issue()
    settings = redis.settings | {"clientCert": untrusted.pem, "clientKey": untrusted.key_pem}
    assert "clientCert" in init_refusal(rig, component, settings, [key_line(untrusted)])

    round_trip(rig.instance(component, settings, clientCert=trusted.pem, clientKey=trusted.key_pem))
    assert key_line(trusted) not in component.log()


@pytest.mark.parametrize("key", ["caCert", "clientCert", "clientKey"])
def test_text_that_is_not_pem(rig, redis, authority, component, key):
    pair = authority.issue()
    settings = redis.settings | {"clientCert": pair.pem, "clientKey": pair.key_pem, key: "hunter2"}
    assert f"{key}: expected" in init_refusal(rig, component, settings, ["hunter2", key_line(pair)])


def test_a_key_of_another_certificate(rig, redis, authority, component):
    pair = {"clientCert": authority.issue().pem, "clientKey": authority.issue().key_pem}
    assert "does not belong" in init_refusal(rig, component, redis.settings | pair)


def test_tls_left_off(rig, redis, component):
    assert "enableTLS" in init_refusal(rig, component, redis.settings | {"enableTLS": False})


def test_tls_against_a_plain_port(rig, redis, component):
    settings = redis.settings | {"redisHost": redis.address}
    assert "enableTLS" in init_refusal(rig, component, settings)


def test_a_large_message_and_reconnecting(redis, connect, component):
    client = connect(component, readTimeout="200ms")
    subscription = client.subscribe("book")
    large = "x" * 3_000_000
    client.publish("book", large)
    assert subscription.next().text == large

    assert redis.client.client_kill_filter(_type="normal") > 0
    round_trip_once_back(client, subscription)


def test_closing_ends_a_blocked_read(redis, connect, component):
    subscription = connect(component, readTimeout="1m", leaseDuration="5m").subscribe("book")
    make_busy(redis, "book", subscription)
    subscription.close()
    wait_for_value(redis.blocked_readers, 0)


def test_sentinel(rig, redis, authority, component):
    monitor = f"sentinel monitor main 127.0.0.1 {redis.tls_port} 1"
    sentinel = tls_redis(rig, authority, "tls-replication yes", monitor, start=False)
    sentinel.command.append("--sentinel")
    sentinel.start()
    round_trip(rig.instance(component, sentinel.settings, failover=True, sentinelMasterName="main"))


def test_cluster(rig, authority, component):
    node = tls_redis(rig, authority, "cluster-enabled yes", "tls-cluster yes")
    node.client.execute_command("CLUSTER", "ADDSLOTS", *range(16384))
    wait_until(lambda: "state:ok" in node.client.execute_command("CLUSTER", "INFO"), "the cluster")
    round_trip(rig.instance(component, node.settings, redisType="cluster"))


def key_line(certificate):
    return certificate.key_pem.splitlines()[2]


def test_a_name_with_a_trailing_dot(connect, component):
    round_trip(connect(component, tlsServerName="localhost."))
