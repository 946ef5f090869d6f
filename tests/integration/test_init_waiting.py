"""Init with a Redis that is late."""

import grpc
import pytest

from support import streams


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
