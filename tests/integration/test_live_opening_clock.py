"""Where a subscription starts when entry IDs are ahead of Redis's clock."""

import grpc
import pytest

from support import streams, upkeep
from support.calls import refusal
from support.relay import Relay
from support.wait import wait_until


@pytest.fixture(autouse=True)
def entries_from_the_future(redis):
    ahead = upkeep.now() + 600_000
    redis.client.xadd("book", {"data": "old"}, id=f"{ahead}-0")
    streams.add(redis, "book", *streams.numbered(499, "old"))


def test_a_distant_redis_replays_nothing(rig, redis, connect, component):
    relay = rig.own(Relay(("127.0.0.1", 0), ("127.0.0.1", redis.port), delay=0.06), rig.servers)
    pubsub = connect(component, redisHost=f"127.0.0.1:{relay.address[1]}", staleAfter="10m")
    subscription = pubsub.subscribe("book", wait=False)
    pubsub.publish("book", "fresh")
    assert subscription.wait_for("fresh") == ["fresh"]


def test_opening_in_an_outage_gives_neither_a_replay_nor_a_gap(rig, redis, connect, component):
    proxy = rig.proxy(redis)
    timeouts = {"dialTimeout": "500ms", "readTimeout": "500ms", "writeTimeout": "1s"}
    pubsub = connect(component, **proxy.settings, **timeouts, staleAfter="10m")
    proxy.go_silent(new_connections_too=True)
    subscription = pubsub.subscribe("book", wait=False)
    component.wait_for_event("fault", topic="book")
    error = refusal(pubsub.publish, "book", "held past its deadline")
    assert error.code() == grpc.StatusCode.UNAVAILABLE
    assert "within writeTimeout" in error.details()

    proxy.heal()
    wait_until(lambda: pubsub.publish("book", "fresh") is None, "a publish", ignoring=grpc.RpcError)
    assert set(subscription.wait_for("fresh")) == {"fresh"}
