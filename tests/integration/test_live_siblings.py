"""Subscriptions of one instance to one topic and group share a feed."""

import pytest

from support import streams
from support.wait import wait_for_value, wait_until

CLOSING = [
    'no streamer subscribed to pubsub "pubsub" topic "book"',
    "stream closed",
    "subscription is closed",
]


@pytest.fixture
def pubsub(connect, component):
    return connect(component, deliverPolicy="live", staleAfter="10m", concurrency=1)


def test_siblings_compete_through_one_reader(redis, pubsub):
    siblings = [pubsub.subscribe("book", handler=None, concurrency=2) for _ in range(3)]
    wait_for_value(redis.blocked_readers, 1)
    pubsub.bulk_publish("book", streams.numbered(6))
    texts = [delivery.text for sibling in siblings for delivery in sibling.take(2)]
    assert sorted(texts) == streams.numbered(6)


def test_an_entry_older_than_a_sibling_goes_to_an_older_one(pubsub):
    older = pubsub.subscribe("book", handler=None)
    pubsub.bulk_publish("book", streams.numbered(3))
    held = older.next()
    younger = pubsub.subscribe("book")
    pubsub.publish("book", "fresh")

    held.ack()
    older.next().ack()
    older.next()
    assert older.texts == streams.numbered(3)
    assert younger.wait_for("fresh") == ["fresh"]


def test_it_is_skipped_when_no_older_sibling_is_left(redis, pubsub, component):
    older = pubsub.subscribe("book", handler=None)
    pubsub.bulk_publish("book", streams.numbered(3))
    older.next()
    younger = pubsub.subscribe("book")
    pubsub.publish("book", "fresh")

    older.close()
    assert younger.wait_for("fresh") == ["fresh"]
    streams.wait_until_acked(redis, "book")
    assert component.metric("dropped_total", reason="skipped") == 3


def test_what_a_closing_sibling_left_unanswered_goes_to_another(pubsub):
    siblings = [pubsub.subscribe("book", handler=None) for _ in range(2)]
    pubsub.publish("book", "hello")
    (holder,) = wait_until(lambda: [sibling for sibling in siblings if sibling.received])
    holder.close()
    siblings.remove(holder)
    assert siblings[0].next().text == "hello"


@pytest.mark.parametrize("error", CLOSING)
def test_a_closing_streams_failure_is_not_an_attempt(redis, pubsub, component, error):
    subscription = pubsub.subscribe("book", handler=None, maxDeliver=1)
    pubsub.publish("book", "hello")
    subscription.next().fail(error)
    subscription.next().ack()
    streams.wait_until_acked(redis, "book")
    assert subscription.texts == ["hello", "hello"]
    assert component.metric("dropped_total") == component.metric("retried_total") == 0


def test_a_closing_streams_entries_go_to_its_sibling(pubsub):
    pubsub.subscribe("book", handler=lambda delivery: delivery.fail("stream closed"), maxDeliver=1)
    healthy = pubsub.subscribe("book", maxDeliver=1)
    pubsub.bulk_publish("book", streams.numbered(20))
    assert sorted(healthy.wait_for(*streams.numbered(20))) == sorted(streams.numbered(20))


def test_siblings_may_differ_in_concurrency_and_processing_timeout(pubsub):
    narrow = pubsub.subscribe("book", handler=None, concurrency=2)
    wide = pubsub.subscribe("book", handler=None, concurrency=4, processingTimeout="5m")
    pubsub.bulk_publish("book", streams.numbered(6))
    narrow.take(2)
    wide.take(4)


def test_any_other_difference_is_a_bad_subscription_value(pubsub, component):
    good = pubsub.subscribe("book")
    bad = pubsub.subscribe("book", wait=False, maxLag="1m")
    component.wait_for_event(containing="consumerID", topic="book")
    wait_until(lambda: "maxLag" in component.get("/readyz")[1], "readiness to give the reason")
    pubsub.bulk_publish("book", streams.numbered(10))
    assert good.wait_for("m10") == streams.numbered(10)
    assert (bad.texts, bad.ended) == ([], None)


def test_a_stream_that_is_about_to_close_gets_nothing_from_after_its_successor_opened(
    connect, component
):
    pubsub = connect(component, deliverPolicy="live")
    closing = pubsub.subscribe("book", handler=None)
    successor = pubsub.subscribe("book", wait=False)
    pubsub.bulk_publish("book", streams.numbered(8))
    assert successor.wait_for("m8") == streams.numbered(8)
    assert closing.texts == []
