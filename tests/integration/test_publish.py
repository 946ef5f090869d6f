"""Publish and BulkPublish: what is stored, and what is refused."""

import json
import time

import pytest

from support import streams
from support.calls import refusal

MIB = 1024 * 1024


def test_the_stored_fields_are_the_built_ins(redis, pubsub):
    pubsub.publish("book", bytes(range(256)), tenant="a<b")
    pubsub.publish("book", b"")
    (_, first), (_, second) = redis.connect(decode_responses=False).xrange("book")
    assert first == {b"data": bytes(range(256)), b"metadata": b'{"tenant":"a\\u003cb"}'}
    assert second.pop(b"data") == b""
    assert second in ({}, {b"metadata": b"{}"})


def test_a_bulk_publish_is_stored_in_order_with_each_entrys_metadata(redis, pubsub, component):
    texts = streams.numbered(2000)
    response = pubsub.bulk_publish("book", [(text, {"own": text}) for text in texts])
    assert not response.failed_entries
    assert streams.stored(redis, "book") == texts
    assert [json.loads(f["metadata"])["own"] for _, f in redis.client.xrange("book")] == texts
    assert component.metric("published_total") == 2000


def test_a_bulk_publishs_partition_key_applies_to_entries_without_their_own(redis, pubsub):
    pubsub.publish("book", "single", partitionKey="ann")
    pubsub.bulk_publish("book", ["bare", ("own", {"partitionKey": "bob"})], partitionKey="cy")
    keys = [json.loads(f["metadata"])["partitionKey"] for _, f in redis.client.xrange("book")]
    assert keys == ["ann", "cy", "bob"]


def test_an_empty_bulk_publish_succeeds(redis, pubsub):
    assert not pubsub.bulk_publish("book", []).failed_entries
    assert streams.stored(redis, "book") == []


def test_a_bulk_publish_may_be_larger_than_one_message(redis, pubsub):
    pubsub.bulk_publish("book", [b"x" * (3 * MIB)] * 3)
    assert redis.client.xlen("book") == 3


def test_a_bulk_publish_with_one_failure_is_an_error(pubsub):
    """An OK status would be a success to daprd's HTTP callers, whatever entries it listed."""
    error = refusal(pubsub.bulk_publish, "book", ["small", b"x" * (5 * MIB)])
    assert "maxMessageBytes" in error.details()


def test_concurrent_publishes_are_each_stored_once(redis, pubsub):
    texts = streams.numbered(500)
    for call in [pubsub.begin("Publish", topic="book", data=text.encode()) for text in texts]:
        call.result()
    assert sorted(streams.stored(redis, "book")) == sorted(texts)


def test_the_largest_message_that_is_accepted_is_also_delivered(redis, pubsub):
    subscription = pubsub.subscribe("book")
    size = 4 * MIB
    assert "maxMessageBytes" in refusal(pubsub.publish, "book", b"x" * size).details()
    while pubsub.begin("Publish", topic="book", data=b"x" * size).exception():
        size -= 1
        assert size > 4 * MIB - 100
    assert len(subscription.next().data) == size
    assert redis.client.xlen("book") == 1


@pytest.mark.parametrize("topic", ["", "dapr-rs:{book}:members"])
def test_an_empty_or_reserved_topic_is_refused(redis, pubsub, topic):
    assert "topic" in refusal(pubsub.publish, topic, "hello").details()
    assert not redis.client.exists(topic)


@pytest.mark.parametrize("topic", ["with space", "{tagged}.book", "odd}{", "größe", "line\nbreak"])
def test_any_other_topic_is_the_streams_key(redis, pubsub, topic):
    subscription = pubsub.subscribe(topic)
    pubsub.publish(topic, "hello")
    assert subscription.next().topic == topic
    assert streams.stored(redis, topic) == ["hello"]


def test_max_len_trims_on_publishing(redis, connect, component):
    pubsub = connect(component, maxLenApprox=100, upkeepInterval="1h")
    pubsub.bulk_publish("book", streams.numbered(1000))
    assert 100 <= redis.client.xlen("book") <= 200
    assert streams.stored(redis, "book")[-1] == "m1000"


def test_stream_ttl_trims_on_publishing(redis, connect, component):
    pubsub = connect(component, streamTTL="1h", upkeepInterval="1h")
    now = int(time.time() * 1000)
    for age, text in ((7_200_000, "expired"), (60_000, "recent")):
        for number in range(200):
            redis.client.xadd("book", {"data": text}, f"{now - age}-{number}")
    pubsub.publish("book", "new")
    assert streams.stored(redis, "book") == ["recent"] * 200 + ["new"]
