"""P3 and P5 through daprd: a closed subscription leaves nothing behind."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from support import streams
from support.manifests import BUILT_IN, OURS
from support.wait import wait_for_value, wait_until

TOPIC = "book"

# The built-in's default on two cores, and no long wait when it is used up.
SMALL_POOL = {"poolSize": 20, "poolTimeout": "100ms", "redisMaxRetries": -1}


def open_use_and_close(daprd, redis, topic):
    subscription = daprd.subscribe(topic)
    daprd.publish(topic, "hello")
    subscription.wait_for("hello")
    streams.wait_until_acked(redis, topic)
    subscription.close()


def test_forty_closes_leave_no_reader_and_publishing_works(rig, redis):
    daprd = rig.sidecar(OURS, redis, settings={**SMALL_POOL, "readTimeout": "10m"})
    for number in range(40):
        open_use_and_close(daprd, redis, f"topic{number % 20}")
    wait_for_value(redis.blocked_readers, 0)

    subscription = daprd.subscribe("topic0")
    daprd.publish("topic0", "next")
    assert subscription.wait_for("next") == ["next"]


def test_the_built_in_fills_its_pool_with_leftover_readers(rig, redis, newer_client):
    daprd = rig.sidecar(BUILT_IN, redis, settings=SMALL_POOL | newer_client)
    for number in range(19):
        open_use_and_close(daprd, redis, f"topic{number}")
    daprd.subscribe("topic19")
    wait_for_value(redis.blocked_readers, 20)
    with pytest.raises(grpc.RpcError, match="pool timeout"):
        daprd.publish("topic19", "next")


@pytest.mark.daprd("1.18", reason="1.14 sometimes passes that message to the new subscription")
def test_the_built_ins_leftover_reader_takes_the_next_message(rig, redis, newer_client):
    daprd = rig.sidecar(BUILT_IN, redis, settings=newer_client)
    open_use_and_close(daprd, redis, TOPIC)
    wait_until(lambda: "Unsubscribed from" in daprd.log(), "daprd to close the subscription")
    subscription = daprd.subscribe(TOPIC)
    wait_for_value(redis.blocked_readers, 2)
    daprd.publish(TOPIC, "next")
    wait_for_value(redis.blocked_readers, 1)
    daprd.publish(TOPIC, "marker")
    assert subscription.wait_for("marker") == ["marker"]


@contextlib.contextmanager
def steady_publishing(daprd, topic):
    """Yields the list of texts whose publish was confirmed, which keeps growing."""
    published, stop = [], threading.Event()

    def publish():
        for number in itertools.count():
            daprd.publish(topic, str(number))
            published.append(str(number))
            if stop.wait(0.005):
                return

    with ThreadPoolExecutor(1) as thread:
        publishing = thread.submit(publish)
        try:
            yield published
        finally:
            stop.set()
    publishing.result()


@pytest.mark.daprd("1.18", reason="1.14 refuses a second streaming subscription to a topic")
def test_reopening_before_closing_on_a_busy_topic_loses_nothing_uncounted(rig, redis):
    daprd = rig.sidecar(OURS, redis, settings={"staleAfter": "1m", "readTimeout": "10m"})
    subscriptions = [daprd.subscribe(TOPIC)]
    with steady_publishing(daprd, TOPIC) as published:
        for _ in range(40):
            subscriptions.append(daprd.subscribe(TOPIC))
            subscriptions[-1].next()
            subscriptions[-2].close()
    daprd.publish(TOPIC, "last")
    subscriptions[-1].wait_for("last")
    streams.wait_until_acked(redis, TOPIC)

    received = {text for subscription in subscriptions for text in subscription.texts}
    missing = set(published) - received
    # An entry from before the surviving sibling opened is skipped by design, and counted.
    assert len(missing) <= daprd.component.metric("dropped_total", reason="skipped")
    assert daprd.component.metric("dropped_total") == daprd.component.metric(
        "dropped_total", reason="skipped"
    )
    subscriptions[-1].close()
    wait_for_value(redis.blocked_readers, 0)


def test_closing_and_reopening_at_once_on_a_busy_topic_gives_no_replay_and_no_gap(rig, redis):
    daprd = rig.sidecar(OURS, redis, settings={"staleAfter": "1m", "readTimeout": "10m"})
    with steady_publishing(daprd, TOPIC) as published:
        for _ in range(40):
            before = set(published)
            # daprd 1.14 refuses a subscription until it has seen the last one close.
            subscription = wait_until(lambda: daprd.subscribe(TOPIC), ignoring=ConnectionError)
            # The next publish may have begun before daprd confirmed.
            first = len(published) + 1
            subscription.wait_for(*(str(number) for number in range(first, first + 5)))
            subscription.close()
            assert not before & set(subscription.texts)
    wait_for_value(redis.blocked_readers, 0)
