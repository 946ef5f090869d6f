"""A cancelled publish that is unsent stays unsent, wherever it waits."""

import pytest

from support import streams, upkeep


@pytest.fixture
def pubsub(connect, component):
    return connect(component, writeTimeout="10m", staleAfter="10m")


def start_and_cancel(pubsub, method="Publish", **fields):
    """Calls on one connection are handled in order, so each Features marks the step before it."""
    call = pubsub.begin(method, topic="book", **fields)
    pubsub.features()
    assert call.cancel()
    pubsub.features()


def test_while_redis_is_down(redis, pubsub):
    redis.kill()
    first = pubsub.begin("Publish", topic="book", data=b"first")
    start_and_cancel(pubsub, data=b"single")
    start_and_cancel(pubsub, "BulkPublish", entries=[{"event": b"one"}, {"event": b"two"}])
    redis.start()
    first.result()
    pubsub.publish("book", "last")
    assert streams.stored(redis, "book") == ["first", "last"]


def test_behind_a_publish_that_a_stalled_redis_has_not_answered(redis, pubsub):
    for _ in range(20):  # Enough round trips to show that Redis is near.
        pubsub.publish("other", "near")
    pubsub.publish("book", "connected")
    redis.suspend()
    first = pubsub.begin("Publish", topic="book", data=b"first")
    pubsub.features()
    start_and_cancel(pubsub, data=b"single")
    second = pubsub.begin("Publish", topic="book", data=b"second")
    start_and_cancel(pubsub, "BulkPublish", entries=[{"event": b"one"}, {"event": b"two"}])
    redis.resume()
    first.result(), second.result()
    pubsub.publish("book", "last")
    assert streams.stored(redis, "book") == ["connected", "first", "second", "last"]


def test_while_a_subscription_is_opening(redis, pubsub):
    pubsub.publish("book", "connected")
    redis.suspend()
    subscription = pubsub.subscribe("book", wait=False)
    pubsub.features()
    start_and_cancel(pubsub, data=b"cancelled")
    redis.resume()
    pubsub.publish("book", "last")
    assert subscription.wait_for("last") == ["last"]
    assert streams.stored(redis, "book") == ["connected", "last"]


def test_between_the_steps_of_a_delayed_publish(redis, component, pubsub):
    pubsub.publish("book", "connected")
    redis.suspend()
    start_and_cancel(pubsub, data=b"cancelled", metadata={"deliverAfter": "1h"})
    redis.resume()
    component.wait_for_event("publish_failed", "stopped waiting")
    pubsub.publish("book", "kept", deliverAfter="1h")
    assert redis.client.zcard(upkeep.key("schedule", "book")) == 1
