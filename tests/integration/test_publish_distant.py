"""Publishing to a Redis that is far away."""

from support import streams
from support.relay import Relay
from support.wait import wait_for_value

ROUND_TRIP = 1.0


def test_a_publish_does_not_wait_for_the_answer_to_the_one_before(rig, redis, component):
    relay = rig.own(Relay(("127.0.0.1", 0), ("127.0.0.1", redis.port)), rig.servers)
    settings = {"redisHost": f"127.0.0.1:{relay.address[1]}", "writeTimeout": "1m"}
    pubsub = rig.instance(component, settings, dialTimeout="1m")
    relay.delay = ROUND_TRIP
    pubsub.publish("book", "connected")

    first = pubsub.begin("Publish", topic="book", data=b"first")
    pubsub.features()
    second = pubsub.begin("Publish", topic="book", data=b"second")
    wait_for_value(lambda: streams.stored(redis, "book"), ["connected", "first", "second"])
    assert not first.done()
    first.result(), second.result()
