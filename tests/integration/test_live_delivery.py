"""Concurrency, order, retries and time limits under `live`."""

import random
import time

from support import streams
from support.wait import wait_for_value, wait_until


def test_acks_are_per_entry_and_concurrency_is_a_limit(redis, pubsub, component):
    subscription = pubsub.subscribe("book", handler=None, concurrency=3, staleAfter="10m")
    ids = streams.add(redis, "book", *streams.numbered(5))
    first, _, third = subscription.take(3)
    wait_for_value(lambda: streams.pending(redis, "book"), 5)
    assert component.metric("delivered_total") == component.metric("in_flight") == 3

    third.ack()
    assert subscription.next().text == "m4"
    wait_for_value(lambda: streams.pending(redis, "book"), 4)
    assert redis.client.xpending("book", "group")["min"] == ids[0]
    first.ack()
    assert subscription.next().text == "m5"


def test_read_ahead_is_bounded(redis, pubsub):
    subscription = pubsub.subscribe("book", handler=None, concurrency=2, queueDepth=10)
    streams.add(redis, "book", *streams.numbered(500))
    for answered in range(100):
        subscription.next().ack()
        cursor = redis.client.xinfo_groups("book")[0]["last-delivered-id"]
        assert len(redis.client.xrange("book", "-", cursor)) <= answered + 1 + 2 + 10


def test_answers_may_come_concurrently_and_out_of_order(redis, pubsub):
    chance = random.Random(1)
    succeeded = []

    def handle(delivery):
        time.sleep(chance.random() * 0.005)
        if chance.random() < 0.1:
            delivery.fail()
        else:
            succeeded.append(delivery.text)
            delivery.ack()

    pubsub.subscribe("book", handle, workers=16, concurrency=16, staleAfter="10m", backOff="5ms")
    texts = streams.numbered(2000)
    pubsub.bulk_publish("book", texts)
    wait_until(lambda: len(succeeded) >= len(texts), "every message to succeed")
    streams.wait_until_acked(redis, "book")
    assert succeeded != texts
    assert sorted(succeeded) == sorted(texts)


def test_with_concurrency_one_the_next_message_waits_for_a_retry(pubsub):
    failures = {"m3"}

    def handle(delivery):
        if delivery.text in failures:
            failures.remove(delivery.text)
            delivery.fail()
        else:
            delivery.ack()

    subscription = pubsub.subscribe("book", handle, concurrency=1, staleAfter="10m")
    texts = streams.numbered(100)
    pubsub.bulk_publish("book", texts)
    assert subscription.wait_for("m100") == texts[:3] + texts[2:]


def test_retries_wait_as_back_off_says(pubsub):
    subscription = pubsub.subscribe("book", handler=None, backOff="100ms,300ms", staleAfter="10m")
    pubsub.publish("book", "hello")
    delivery = subscription.next()
    for wait in (0.1, 0.3, 0.3):
        failed = time.monotonic()
        delivery.fail()
        delivery = subscription.next()
        assert delivery.arrived - failed >= wait - 0.005


def test_a_failing_message_is_retried_only_until_it_is_stale(redis, pubsub, component):
    def handle(delivery):
        delivery.fail() if delivery.text == "poison" else delivery.ack()

    settings = {"concurrency": 1, "staleAfter": "1s", "backOff": "20ms", "maxDeliver": -1}
    subscription = pubsub.subscribe("book", handle, **settings)
    poison, _ = streams.add(redis, "book", "poison", "good")
    *attempts, _ = subscription.wait_for("good")
    assert len(attempts) > 1
    streams.wait_until_acked(redis, "book")
    assert component.metric("dropped_total") == 1
    assert component.events(topic="book", group="group", id=poison)


def test_an_entry_older_than_max_lag_at_its_turn_is_dropped(redis, pubsub, component):
    subscription = pubsub.subscribe("book", handler=None, concurrency=1, maxLag="2s")
    pubsub.bulk_publish("book", streams.numbered(300))
    slow = subscription.next()
    time.sleep(2.1)
    pubsub.publish("book", "fresh")
    slow.ack()
    subscription.next().ack()
    assert subscription.texts == ["m1", "fresh"]
    streams.wait_until_acked(redis, "book")
    assert component.metric("dropped_total", reason="lagged") == 299
    assert component.events("lagged", topic="book", group="group")


def test_each_processing_timeout_is_an_attempt_and_sends_no_second_copy(redis, pubsub, component):
    subscription = pubsub.subscribe(
        "book", handler=None, processingTimeout="200ms", staleAfter="10m", maxDeliver=-1
    )
    pubsub.publish("book", "hello")
    wait_until(lambda: component.metric("retried_total") >= 2, "two timeouts")
    assert subscription.texts == ["hello"]
    subscription.next().ack()
    streams.wait_until_acked(redis, "book")


def test_a_timed_out_entry_keeps_its_slot_and_a_late_success_acks(redis, pubsub, component):
    settings = {"concurrency": 1, "processingTimeout": "200ms", "staleAfter": "10m"}
    subscription = pubsub.subscribe("book", handler=None, **settings)
    pubsub.bulk_publish("book", ["hung", "next"])
    hung = subscription.next()
    component.wait_for_event("stuck", topic="book")
    assert component.metric("delivered_total") == 1

    hung.ack()
    subscription.next().ack()
    streams.wait_until_acked(redis, "book")
    assert subscription.texts == ["hung", "next"]


def test_entries_queued_behind_a_hung_one_are_not_charged(redis, pubsub, component):
    settings = {"concurrency": 5, "processingTimeout": "1s", "maxDeliver": 1, "staleAfter": "10m"}
    subscription = pubsub.subscribe("book", handler=None, **settings)
    pubsub.bulk_publish("book", streams.numbered(5))
    deliveries = subscription.take(5)
    component.wait_for_event("stuck", topic="book")
    time.sleep(1.2)  # One more timeout, in which a serial daprd has not even seen the second.

    for delivery in deliveries:
        delivery.ack()
    streams.wait_until_acked(redis, "book")
    assert component.metric("dropped_total") <= 1
    assert subscription.texts == streams.numbered(5)


def test_odd_answers_do_not_end_the_stream(redis, pubsub):
    subscription = pubsub.subscribe("book", handler=None, staleAfter="10m", backOff="1ms")
    pubsub.publish("book", "hello")
    subscription.answer("no such delivery")
    subscription.answer("")
    subscription.name_topic("another")
    for error in (b"", b"\xff\xfe not UTF-8", b"x" * 6_000_000):
        subscription.next().fail(error)
    last = subscription.next()
    last.ack()
    last.ack()
    last.fail()
    streams.wait_until_acked(redis, "book")
    pubsub.publish("book", "next")
    assert subscription.wait_for("next") == ["hello"] * 4 + ["next"]
