"""`annotate` marks every gap, and `maxLagAction: jump` makes one gap out of a backlog."""

import itertools
import json
import time

import grpc
import pytest

from support import streams, upkeep
from support.wait import wait_for_value, wait_until

TOPIC = "book"
ORDERED = {"annotate": True, "concurrency": 1, "staleAfter": "1m"}


@pytest.fixture
def pubsub(connect, component):
    return connect(component, deliverPolicy="live", **ORDERED)


def marks(deliveries):
    return {one.text: int(one.metadata["missed"]) for one in deliveries if "missed" in one.metadata}


def counted(redis, count):
    """Redis 6.2 has no count of a stream's entries, and gives a lower bound."""
    exact = not str(redis.client.info()["redis_version"]).startswith("6.")
    return count if exact else pytest.approx((1 + count) / 2, abs=(count - 1) / 2)


def finish(subscription, last):
    """Acks deliveries one by one up to the one named, and returns all that have come."""
    while (delivery := subscription.next()).text != last:
        delivery.ack()
    delivery.ack()
    return subscription.received


def hold_first(redis, pubsub, **metadata):
    """A subscription that has m1 unanswered, m2 and m3 read ahead, and no room for more."""
    subscription = pubsub.subscribe(TOPIC, handler=None, queueDepth=2, **metadata)
    for number, text in enumerate(streams.numbered(3), 1):
        streams.add(redis, TOPIC, text)
        wait_for_value(lambda: streams.pending(redis, TOPIC), number)
    return subscription, subscription.next()


def test_an_envelope_gets_attributes_and_the_stream_does_not(redis, pubsub):
    subscription = pubsub.subscribe(TOPIC, handler=None)
    envelope = '{"data": 1.0e2, "specversion":"1.0"'
    (entry_id,) = streams.add(redis, TOPIC, envelope + "}")
    subscription.next().fail()
    subscription.next().ack()
    assert subscription.texts == [
        f'{envelope},"attempt":{attempt},"entryid":"{entry_id}"}}' for attempt in (1, 2)
    ]
    assert streams.stored(redis, TOPIC) == [envelope + "}"]


def test_a_trim_is_marked_after_what_was_read_ahead(redis, pubsub):
    subscription, first = hold_first(redis, pubsub)
    streams.add(redis, TOPIC, *streams.numbered(10)[3:])
    redis.client.xtrim(TOPIC, 2, approximate=False)
    first.ack()
    assert marks(finish(subscription, "m10")) == {"m9": counted(redis, 5)}


def test_a_trim_that_the_janitor_has_reported_is_marked_all_the_same(redis, connect, component):
    pubsub = connect(
        component, deliverPolicy="live", maxLenApprox=4, upkeepInterval="100ms", **ORDERED
    )
    subscription, first = hold_first(redis, pubsub)
    streams.add(redis, TOPIC, *streams.numbered(10)[3:])
    component.wait_for_metric("dropped_total", 3, reason="trimmed")
    first.ack()
    assert marks(finish(subscription, "m10")) == {"m7": 3}


def test_a_trim_of_what_was_read_is_no_gap(redis, pubsub):
    subscription = pubsub.subscribe(TOPIC)
    for text in streams.numbered(3):
        redis.client.xadd(TOPIC, {"data": text}, maxlen=1, approximate=False)
        subscription.wait_for(text)
        redis.client.xtrim(TOPIC, 0, approximate=False)
    assert marks(subscription.received) == {}


def test_a_bulk_publish_that_trims_its_own_start_is_marked(redis, connect, component, pubsub):
    subscription = pubsub.subscribe(TOPIC)
    connect(component, "publisher", maxLenApprox=10).bulk_publish(TOPIC, streams.numbered(250))
    texts = subscription.wait_for("m250")
    assert marks(subscription.received) == {texts[0]: counted(redis, 250 - len(texts))}


def test_given_up_entries_are_missed_and_filtered_ones_are_not(pubsub):
    subscription = pubsub.subscribe(
        TOPIC,
        handler=lambda delivery: delivery.fail() if delivery.text == "bad" else delivery.ack(),
        tags="wanted",
        maxDeliver=1,
        deadLetterStream="dead",
    )
    wanted = {"tag": "wanted"}
    pubsub.bulk_publish(TOPIC, ["other", ("m1", wanted), ("bad", wanted), "other", ("m2", wanted)])
    subscription.wait_for("m2")
    assert marks(subscription.received) == {"m2": 1}


def test_what_a_peer_took_is_not_missed(replica):
    peers = [replica(annotate=True) for _ in range(2)]
    subscriptions = [peer.subscribe(TOPIC) for peer in peers]
    for text in streams.numbered(50):
        peers[0].publish(TOPIC, text)
    wait_for_value(lambda: sum(len(one.received) for one in subscriptions), 50)
    assert [marks(one.received) for one in subscriptions] == [{}, {}]


def test_a_durable_group_is_told_of_a_trim_from_while_it_was_closed(redis, replica):
    pubsub = replica(**ORDERED)
    pubsub.subscribe(TOPIC).close()
    pubsub.component.wait_for_event("closed", topic=TOPIC)
    streams.add(redis, TOPIC, *streams.numbered(50))
    redis.client.xtrim(TOPIC, 2, approximate=False)
    subscription = pubsub.subscribe(TOPIC)
    subscription.wait_for("m50")
    assert marks(subscription.received) == {"m49": counted(redis, 48)}


def test_a_live_subscription_does_not_miss_what_came_before_it(redis, pubsub):
    pubsub.subscribe(TOPIC).close()
    pubsub.component.wait_for_event("closed", topic=TOPIC)
    streams.add(redis, TOPIC, *streams.numbered(5))
    redis.client.xtrim(TOPIC, 2, approximate=False)
    subscription = pubsub.subscribe(TOPIC)
    pubsub.publish(TOPIC, "new")
    assert (subscription.wait_for("new"), marks(subscription.received)) == (["new"], {})


@pytest.mark.parametrize(
    ("command", "expected"), [("FLUSHALL", {"new": 1}), (f"XGROUP DESTROY {TOPIC} group", {})]
)
def test_a_lost_stream_is_a_gap_and_a_lost_group_is_not(redis, pubsub, command, expected):
    subscription, first = hold_first(redis, pubsub)
    # Within the millisecond of m3, a new stream would give m3's ID again.
    last_id, _ = redis.client.xrange(TOPIC)[-1]
    wait_until(lambda: upkeep.now() > upkeep.millis(last_id))
    redis.client.execute_command(*command.split())
    streams.add(redis, TOPIC, "new")
    first.ack()
    assert marks(finish(subscription, "new")) == expected


def test_a_sibling_does_not_miss_older_entries_that_were_trimmed_behind_their_key(redis, pubsub):
    older = pubsub.subscribe(TOPIC, handler=None, subscribeType="key_shared")
    pubsub.bulk_publish(TOPIC, [(text, {"partitionKey": "a"}) for text in streams.numbered(3)])
    wait_for_value(lambda: streams.pending(redis, TOPIC), 3)
    older.next()
    newer = pubsub.subscribe(TOPIC, handler=None, subscribeType="key_shared")
    pubsub.publish(TOPIC, "fresh", partitionKey="a")
    redis.client.xtrim(TOPIC, maxlen=1, approximate=False)
    older.close()
    assert marks(finish(newer, "fresh")) == {}


def test_a_marked_delivery_that_was_never_seen_is_marked_again(redis, pubsub):
    subscription = pubsub.subscribe(TOPIC, handler=None, maxDeliver=1)
    streams.add(redis, TOPIC, "bad", "next")
    subscription.next().fail()
    subscription.next().fail("subscription is closed")
    again = subscription.next()
    assert (again.text, again.metadata["missed"], again.metadata["attempt"]) == ("next", "1", "1")


def test_no_delivery_passes_the_size_limit(connect, component):
    pubsub = connect(component, maxMessageBytes=1000, **ORDERED)
    subscription = pubsub.subscribe(TOPIC)
    pubsub.bulk_publish(TOPIC, ["x" * 950, "x" * 700])
    assert marks(subscription.take(1)) == {"x" * 700: 1}
    component.wait_for_event(containing="annotate", topic=TOPIC)


@pytest.mark.parametrize("annotate", [True, False])
def test_a_jump_skips_to_the_tail_in_one_step(redis, pubsub, component, annotate):
    subscription, first = hold_first(
        redis, pubsub, maxLag="2s", maxLagAction="jump", annotate=annotate
    )
    wait_until(lambda: time.monotonic() > first.arrived + 2.1)
    streams.add(redis, TOPIC, *streams.numbered(500, "young"))
    first.ack()
    component.wait_for_metric("dropped_total", 502, reason="lagged")
    streams.add(redis, TOPIC, "fresh", "next")
    assert marks(finish(subscription, "next")) == ({"fresh": 502} if annotate else {})
    assert subscription.texts == ["m1", "fresh", "next"]
    streams.wait_until_acked(redis, TOPIC)


def test_an_expired_event_is_a_gap_and_takes_no_mark_away(redis, pubsub):
    """daprd would answer for it without calling the application."""
    subscription = pubsub.subscribe(TOPIC, handler=None)
    for year in (2001, 2002, 2999):
        event = {"specversion": "1.0", "data": year, "expiration": f"{year}-01-01T00:00:00Z"}
        streams.add(redis, TOPIC, json.dumps(event))
    delivered = json.loads(subscription.next().text)
    assert (delivered["data"], delivered["missed"]) == (2999, 2)


def test_a_consumer_at_half_speed_gets_a_few_marked_gaps(redis, pubsub):
    subscription = pubsub.subscribe(TOPIC, handler=None, maxLag="1s", maxLagAction="jump")
    numbers, answered = itertools.count(), 0
    while len(marks(subscription.received)) < 2:
        streams.add(redis, TOPIC, next(numbers), next(numbers))
        time.sleep(0.01)
        if answered < len(subscription.received):
            subscription.received[answered].ack()
            answered += 1
        assert answered < 5000, "it never jumped"

    received = list(subscription.received)
    got = [-1, *(int(delivery.text) for delivery in received)]
    holes = {str(b): b - a - 1 for a, b in itertools.pairwise(got) if b != a + 1}
    assert marks(received) == holes
    assert min(holes.values()) > 10


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"maxLagAction": "jump"}, "jump needs maxLag"),
        ({"maxLagAction": "jump", "maxLag": "1s", "deliverPolicy": "all"}, "live alone"),
        ({"maxLagAction": "skip", "maxLag": "1s"}, "drop or jump"),
    ],
)
def test_contradictory_settings_are_refused(connect, component, settings, reason):
    with pytest.raises(grpc.RpcError, match=reason):
        connect(component, **settings)


def test_immediate_bulk_delivery_can_be_turned_off(connect, component):
    assert "BULK_SUBSCRIBE_IMMEDIATE" in connect(component).features()
    assert connect(component, "batches", bulkSubscribeImmediate=False).features() == ["BULK_PUBSUB"]


@pytest.mark.parametrize("sharing", ["shared", "key_shared"])
def test_a_trim_after_a_deleted_entry_marks_nothing(redis, replica, sharing):
    client = replica(deliverPolicy="all", annotate=True, subscribeType=sharing)
    subscription = client.subscribe(TOPIC)
    redis.client.xadd(TOPIC, {"data": "m1"}, id="1-0")
    subscription.wait_for("m1")
    both = redis.client.pipeline(transaction=True)
    both.xadd(TOPIC, {"data": "deleted"}, id="2-0").xadd(TOPIC, {"data": "m2"}, id="3-0")
    both.xdel(TOPIC, "2-0").execute()
    subscription.wait_for("m2")
    streams.wait_until_acked(redis, TOPIC)
    redis.client.xadd(TOPIC, {"data": "m3"}, id="4-0", maxlen=1, approximate=False)
    subscription.wait_for("m3")
    assert marks(subscription.received) == {}
