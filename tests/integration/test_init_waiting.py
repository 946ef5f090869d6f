"""Init with a Redis that is far away, or late."""

import grpc
import pytest

from support import streams
from support.relay import Relay


def test_a_redis_that_is_400_ms_away(rig, redis, component):
    relay = rig.own(Relay(("127.0.0.1", 0), ("127.0.0.1", redis.port), delay=0.4), rig.servers)
    client = rig.instance(component, {"redisHost": f"127.0.0.1:{relay.address[1]}"})
    client.publish("book", "hello")
    assert streams.stored(redis, "book") == ["hello"]


def test_only_a_raised_dial_timeout_makes_init_outwait_daprds_default(rig, component):
    redis = rig.redis(start=False)

    def begin_init(name, **settings):
        client = rig.client(component, name)
        properties = {**redis.settings, "consumerID": "group", **settings}
        return client, client.begin("Init", timeout=90, metadata={"properties": properties})

    client, raised = begin_init("raised", dialTimeout="60s")
    component.wait_for_event("notice", "settings: ", component="raised")
    _, default = begin_init("default")
    assert redis.address in default.exception().details()
    with pytest.raises(grpc.FutureTimeoutError):
        raised.result(timeout=1)

    redis.start()
    raised.result()
    client.publish("book", "hello")
    assert streams.stored(redis, "book") == ["hello"]
