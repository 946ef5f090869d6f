"""--memory-budget: what waits and what is refused when it is spent. Sizes are in tests/fleet."""

import grpc
import pytest

from support import streams
from support.calls import refusal
from support.wait import wait_for_value, wait_until
from support.watching import blocked_in

PATIENT = {"readTimeout": "10m", "writeTimeout": "10m"}
# No renewal and no BLOCK runs out within a test's patience.
NEVER_WOKEN = {"leaseDuration": "10m", "readTimeout": "3m"}
BODY = b"x" * 100_000


@pytest.fixture
def component(rig):
    return rig.component("--memory-budget", "8Mi")


def flood(pubsub, topics):
    """Publishes to a suspended Redis until a publish to each topic is refused."""
    calls = []
    for topic in topics:
        while True:
            calls.append(pubsub.begin("Publish", timeout=120, topic=topic, data=BODY))
            pubsub.features()
            if any(call.done() for call in calls[-2:]):
                break
    return calls


def test_a_flood_is_refused_by_name_and_stops_no_other_instance(rig, redis, connect, component):
    frozen = rig.redis()
    flooded = rig.instance(component, frozen.settings, "flooded", **PATIENT)
    healthy = connect(component, deliverPolicy="all")
    frozen.suspend()
    calls = flood(flooded, streams.numbered(20))
    error = wait_until(lambda: [call for call in calls if call.done()])[0]
    assert error.code() == grpc.StatusCode.UNAVAILABLE
    assert "--memory-budget is 8Mi" in error.details()
    assert component.metric("memory_budget_bytes") == 8 << 20
    assert 4 << 20 < component.metric("memory_held_bytes", use="publishing") <= 6 << 20

    subscription = healthy.subscribe("book")
    healthy.publish("book", BODY)
    assert subscription.next().data == BODY

    frozen.resume()
    confirmed = sum(not call.exception() for call in calls)
    assert sum(frozen.client.xlen(topic) for topic in streams.numbered(20)) == confirmed
    component.wait_for_metric("memory_held_bytes", 0)


@pytest.mark.parametrize("tag", ["t" * 20_000, "<" * 2_000])
def test_a_bulk_publish_that_could_never_fit_is_invalid(redis, pubsub, component, tag):
    """The second tag is too large only once it is escaped."""
    error = refusal(pubsub.bulk_publish, "book", streams.numbered(500), tag=tag)
    assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert "--memory-budget is 8Mi" in error.details()
    assert not redis.client.exists("book")
    assert component.metric("memory_held_bytes") == 0


def test_reading_waits_and_goes_on_by_itself(redis, replica, component):
    client = replica(component, **NEVER_WOKEN)
    topics = streams.numbered(10)
    for topic in topics:
        streams.add(redis, topic, *[b"x" * 1_000_000] * 3)
    stalled = [client.subscribe(topic, handler=None) for topic in topics]
    assert component.metric("memory_held_bytes", use="reading") < 8 << 20
    # Reading's three quarters have room for six. A blocked read may have reserved two.
    assert sum(streams.pending(redis, topic) for topic in topics) <= 6
    client.publish("other", BODY)
    component.wait_for_event("warning", "reading waits")

    def all_are_handled():
        for subscription in stalled:
            for delivery in [*subscription.received]:
                delivery.ack()
        return all(len(subscription.received) == 3 for subscription in stalled)

    wait_until(all_are_handled, "every topic to be drained")
    wait_until(lambda: all_are_handled() and not sum(streams.pending(redis, t) for t in topics))


def test_stalled_topics_do_not_stop_another(redis, replica, component):
    client = replica(component)
    for topic in streams.numbered(3):
        streams.add(redis, topic, *[BODY] * 50)
        client.subscribe(topic, handler=None).next()
    texts = streams.numbered(200)
    streams.add(redis, "book", *texts)
    assert client.subscribe("book").wait_for(texts[-1]) == texts
    assert component.metric("memory_held_bytes", use="reading") < 8 << 20


def use_and_leave_quiet(redis, client, topics, body):
    """Each topic becomes busy, so its next read blocks if memory allows."""
    for topic in topics:
        subscription = client.subscribe(topic)
        for _ in range(3):
            streams.add(redis, topic, body)
            subscription.next()
            streams.wait_until_acked(redis, topic)


def test_reads_that_block_on_topics_gone_quiet_stop_no_other(redis, replica, component):
    """Such a read keeps room for what it may bring, for longer than the test's patience."""
    client = replica(component, **NEVER_WOKEN)
    use_and_leave_quiet(redis, client, streams.numbered(5), b"x" * 1_000_000)
    assert blocked_in(redis, "XREADGROUP") > 0


def block_three_reads(redis, client):
    """Together they keep nearly half of reading's part."""
    use_and_leave_quiet(redis, client, streams.numbered(3, "quiet"), b"x" * 60_000)
    wait_for_value(lambda: blocked_in(redis, "XREADGROUP"), 3)


def stall_topics(rig, redis, client):
    for topic in streams.numbered(3, "stalled"):
        streams.add(redis, topic, b"x" * 1_000_000)
        client.subscribe(topic, handler=None).next()


def flood_a_frozen_redis(rig, redis, client):
    frozen = rig.redis()
    flooders = [rig.instance(client.component, frozen.settings, name, **PATIENT) for name in "ab"]
    frozen.suspend()
    return [flood(flooder, streams.numbered(20)) for flooder in flooders]


@pytest.mark.parametrize("spend_the_rest", [stall_topics, flood_a_frozen_redis])
def test_blocked_reads_give_way_when_memory_is_spent(
    rig, redis, replica, component, spend_the_rest
):
    client = replica(component, **NEVER_WOKEN)
    book = client.subscribe("book")
    block_three_reads(redis, client)
    _calls_in_flight = spend_the_rest(rig, redis, client)
    streams.add(redis, "book", "hi")
    book.wait_for("hi")
    streams.add(redis, "quiet1", "again")
    wait_until(lambda: component.metric("acked_total", topic="quiet1") == 4)
