"""P6: Redis loses the group, goes away or refuses us, and the subscription carries on."""

import itertools
import time

import pytest

from support import streams
from support.wait import wait_until

LOSSES = {
    "restart empty": lambda redis: redis.restart(),
    "flush": lambda redis: redis.client.flushall(),
    "delete the stream": lambda redis: redis.client.delete("book"),
    "destroy the group": lambda redis: redis.client.xgroup_destroy("book", "group"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_message_published_straight_after_the_group_vanished_arrives_once(redis, pubsub, loss):
    streams.add(redis, "book", "old")
    subscription = pubsub.subscribe("book")
    texts = streams.numbered(4)
    pubsub.publish("book", texts[0])
    for handled, text in itertools.pairwise(texts):
        subscription.wait_for(handled)
        streams.wait_until_acked(redis, "book")
        LOSSES[loss](redis)
        pubsub.publish("book", text)
    pubsub.publish("book", "marker")
    assert subscription.wait_for("marker") == [*texts, "marker"]


def test_a_stream_that_comes_back_with_lower_ids_is_still_read(redis, pubsub):
    subscription = pubsub.subscribe("book")
    in_an_hour = int(time.time() * 1000) + 3_600_000
    redis.client.xadd("book", {"data": "from a fast clock"}, f"{in_an_hour}-0")
    subscription.next()
    streams.wait_until_acked(redis, "book")
    redis.client.delete("book")
    wait_until(lambda: redis.client.exists("book"), "the group to be made again")
    pubsub.publish("book", "fresh")
    subscription.wait_for("fresh")


def test_delivery_resumes_in_order_after_a_restart_that_kept_the_data(rig, connect, component):
    redis = rig.redis(aof=True)
    pubsub = connect(component, **redis.settings, concurrency=1, queueDepth=5, staleAfter="10m")
    subscription = pubsub.subscribe("book", handler=None)
    texts = streams.numbered(40)
    pubsub.bulk_publish("book", texts)
    for text in texts:
        delivery = subscription.next()
        if text == "m10":
            redis.kill()
        delivery.ack()
        if text == "m10":
            redis.start()
    streams.wait_until_acked(redis, "book")
    assert subscription.texts == texts


TOPICS = streams.numbered(20, "book")


def stop(redis):
    redis.kill()
    return redis.start


def change_the_password(redis):
    redis.client.config_set("requirepass", "changed")
    redis.client.client_kill_filter(_type="normal", skipme=True)
    return lambda: redis.client.config_set("requirepass", "original")


def replace_the_streams_by_strings(redis):
    redis.client.mset(dict.fromkeys(TOPICS, "not a stream"))
    return lambda: redis.client.delete(*TOPICS)


@pytest.mark.parametrize(
    ("break_it", "cause"),
    [(stop, ""), (change_the_password, "WRONGPASS"), (replace_the_streams_by_strings, "WRONGTYPE")],
    ids=["stopped", "password", "wrong type"],
)
def test_a_lasting_fault_is_retried_with_back_off_and_summarised(
    rig, connect, component, break_it, cause
):
    redis = rig.redis(password="original")
    proxy = rig.proxy(redis)
    pubsub = connect(component, **proxy.settings, readTimeout="500ms", writeTimeout="1s")
    subscriptions = [pubsub.subscribe(topic) for topic in TOPICS]

    started = time.monotonic()
    repair = break_it(redis)
    for topic in TOPICS:
        component.wait_for_event("fault", topic=topic)
    wait_until(lambda: not component.ready(), "readiness to report it")
    wait_until(
        lambda: any(
            line.get("count", 0) > 1 for line in component.events("fault", cause, topic=TOPICS[0])
        ),
        "a count of the repeats",
    )
    # Without back-off there would be thousands of tries a second, and a busy CPU.
    seconds = time.monotonic() - started
    assert component.metric("faults_total", topic=TOPICS[0]) < 20 * seconds
    assert proxy.accepted < 20 * seconds * len(TOPICS)
    assert len(component.events("fault", topic=TOPICS[0])) < 5 + seconds  # One for each step.

    repair()
    for topic, subscription in zip(TOPICS, subscriptions, strict=True):
        component.wait_for_event("recovered", topic=topic)
        streams.add(redis, topic, "back")
        assert subscription.wait_for("back") == ["back"]
    wait_until(component.ready, "readiness")
