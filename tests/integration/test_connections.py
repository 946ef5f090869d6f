"""Which instance a connection belongs to, and what its closing means."""

import socket
import subprocess
import sys

import grpc
import pytest

from support import streams
from support.calls import refusal
from support.programs import ROOT
from support.wait import PATIENCE, wait_for_value, wait_until

# Every connection that closes with no stream open then counts as dropped for being idle.
ALWAYS_IDLE = "--daprd-idle-timeout=0"


@pytest.fixture
def contained(rig):
    """To this component, each of a test's clients is another daprd."""
    return rig.component(contained=True)


@pytest.mark.parametrize("hidden", [False, True], ids=["visible", "hidden"])
def test_an_idle_daprd_keeps_its_instance_and_comes_back_with_no_init(rig, redis, connect, hidden):
    component = rig.component(ALWAYS_IDLE, contained=hidden)
    pubsub = connect(component, upkeepInterval="100ms")
    pubsub.publish("book", "delayed", deliverAfter="1s")
    pubsub.close()
    wait_for_value(lambda: streams.stored(redis, "book"), ["delayed"])
    rig.client(component).publish("book", "back")
    assert streams.stored(redis, "book") == ["delayed", "back"]
    assert not component.events("notice", "has closed")


def test_an_idle_daprd_that_exits_loses_its_instance(rig, redis):
    component = rig.component(ALWAYS_IDLE)
    program = f"""
import sys, types
from support.client import Client
client = Client(types.SimpleNamespace(socket_path="{component.socket_path}"))
client.init(redisHost="{redis.address}", consumerID="group")
client.close()
print(flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT / "tests", **pipes) as daprd:
        assert daprd.stdout.readline()
        assert component.ready()
    component.wait_for_event("notice", "has closed")
    wait_for_value(redis.connections, 1)


def test_a_hidden_daprd_comes_back_to_its_latest_settings(rig, redis, connect, contained):
    other_redis = rig.redis()
    for closes, server in enumerate((redis, other_redis), 1):
        connect(contained, **server.settings, consumerID=f"group{closes}").close()
        contained.wait_for_event("notice", "has closed", times=closes)
    rig.client(contained).publish("book", "back")
    assert (streams.stored(redis, "book"), streams.stored(other_redis, "book")) == ([], ["back"])


def test_a_hidden_daprd_that_could_be_one_of_two_is_refused(rig, connect, contained):
    for pubsub in [connect(contained, consumerID=name) for name in ("billing", "shipping")]:
        pubsub.close()
    contained.wait_for_event("notice", "has closed", times=2)
    error = refusal(rig.client(contained).publish, "book", "whose?")
    assert error.code() == grpc.StatusCode.FAILED_PRECONDITION
    assert "several daprds" in error.details()


def test_a_daprd_with_no_init_is_not_given_anothers_instance(rig, connect, contained):
    connect(contained)
    orphan = rig.client(contained)
    assert "must be restarted" in refusal(orphan.publish, "book", "lost").details()
    connect(contained)
    assert "has had no Init" in contained.get("/readyz")[1]
    orphan.close()
    wait_until(contained.ready, "readiness")


def test_pause_and_readiness_are_each_daprds_own(rig, redis, connect, contained):
    other_redis = rig.redis()
    paused = connect(contained, deliverPolicy="all")
    running = connect(contained, **other_redis.settings)
    held, flowing = paused.subscribe("book"), running.subscribe("book", wait=False)
    paused.pause()
    for pubsub in (paused, running):
        pubsub.publish("book", "hello")
    flowing.wait_for("hello")
    assert contained.metric("delivered_total", component="pubsub") == 0
    paused.resume()
    held.wait_for("hello")

    other_redis.kill()
    wait_until(lambda: 'Component "pubsub#2"' in contained.get("/readyz")[1], "it to be named")


def test_connections_that_come_and_go_never_reach_anothers_instance(rig, redis, connect, contained):
    """There are more of them than descriptor numbers that are kept out of use."""
    steady = connect(contained, redisDB=1)
    for number in range(80):
        passing = connect(contained, redisDB=2)
        passing.publish("book", str(number))
        steady.publish("book", str(number))
        passing.close()
    for database in (1, 2):
        with redis.connect(db=database) as client:
            assert client.xlen("book") == 80


def test_a_caller_that_does_not_speak_grpc_is_dropped(component, pubsub):
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.settimeout(PATIENCE)
        stranger.connect(str(component.socket_path))
        stranger.sendall(b"GET / HTTP/1.0\r\n\r\n" * 5)
        while stranger.recv(1000):
            pass
    pubsub.ping()


def test_a_removed_component_is_not_expected_after_a_restart(component, connect):
    clients = {name: connect(component, name) for name in ("reloaded", "forgotten", "removed")}
    clients["removed"].close()
    component.wait_for_event("notice", "has closed")
    assert component.ready()
    connect(component.restart(), "reloaded")
    component.wait_for_event("warning", 'restarted for "forgotten":')
