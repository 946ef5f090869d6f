"""What a dead letter holds, where it goes, and that it is safe before the original is acked."""

import pytest

from support import streams
from support.client import RETRY
from support.queues import (
    ALWAYS,
    DEAD_LETTERS,
    TOPIC,
    dead_letters,
    fail_all,
    failing,
    wait_until_drained,
)


def test_a_dead_letter_is_the_original_with_its_origin_and_cause(redis, replica):
    client = replica(maxDeliver=2)
    body = bytes(range(256))
    client.publish(TOPIC, body, customer="Zoë", tag="paid")
    original = client.subscribe(TOPIC, fail_all).next()
    letter = client.subscribe(DEAD_LETTERS).next()
    wait_until_drained(redis)

    ((entry_id, _),) = redis.client.xrange(TOPIC)
    assert letter.data == body
    assert original.metadata["customer"] == "Zoë"
    assert letter.metadata == original.metadata | {
        "dlq-topic": TOPIC,
        "dlq-group": "group",
        "dlq-entry-id": entry_id,
        "dlq-attempts": "2",
        "dlq-cause": RETRY,
    }
    client.component.wait_for_event("dead_lettered", topic=TOPIC, group="group", id=entry_id)
    assert client.component.metric("dropped_total", reason="dead_lettered") == 1


def test_the_cause_is_fit_for_a_header_and_leaves_out_the_response_body(redis, replica):
    client = replica(maxDeliver=1)
    subscription = client.subscribe(TOPIC, handler=None)
    client.bulk_publish(TOPIC, ["garbled", "quoted"])
    subscription.next().fail(b"line\r\nbreak\0\xff" + b"x" * 100_000)
    subscription.next().fail("error from app, body: card 4111. status code returned: 500")
    wait_until_drained(redis)
    garbled, quoted = (letter["dlq-cause"] for letter in dead_letters(redis))
    assert garbled.startswith("line") and garbled.isprintable() and len(garbled) < 1000
    assert "500" in quoted
    assert "card 4111" not in quoted + client.component.log()


@pytest.mark.parametrize("policy", ["all", "live"])
def test_dead_letter_stream_names_the_place(redis, replica, policy):
    client = replica(deliverPolicy=policy, maxDeliver=1)
    client.subscribe(TOPIC, fail_all, deadLetterStream="morgue")
    client.publish(TOPIC, "poison")
    wait_until_drained(redis)
    assert streams.stored(redis, "morgue") == ["poison"]
    assert not redis.client.exists(DEAD_LETTERS)


def test_live_only_counts_what_it_gives_up(redis, replica):
    client = replica(deliverPolicy="live", maxDeliver=1)
    client.subscribe(TOPIC, fail_all)
    client.publish(TOPIC, "poison")
    client.component.wait_for_metric("dropped_total", 1, reason="given_up")
    wait_until_drained(redis)
    assert not redis.client.exists(DEAD_LETTERS)


def test_a_topic_cannot_be_its_own_dead_letter_stream(replica):
    client = replica()
    client.subscribe(TOPIC, wait=False, deadLetterStream=TOPIC)
    client.component.wait_for_event("fault", "deadLetterStream")
    assert not client.component.ready()


def test_an_entry_stays_pending_until_its_dead_letter_can_be_written(redis, replica):
    redis.client.set(DEAD_LETTERS, "not a stream")
    client = replica(maxDeliver=1)
    subscription = client.subscribe(TOPIC, failing(poison=ALWAYS))
    (entry_id,) = streams.add(redis, TOPIC, "poison")
    client.component.wait_for_event("fault", "cannot write a dead letter")
    client.publish(TOPIC, "good")
    subscription.wait_for("good")
    assert redis.client.xpending(TOPIC, "group")["min"] == entry_id

    redis.client.delete(DEAD_LETTERS)
    wait_until_drained(redis)
    (letter,) = dead_letters(redis)
    assert (letter["data"], letter["dlq-attempts"]) == ("poison", "1")
    assert subscription.texts == ["poison", "good"]
    assert letter["dlq-cause"] == RETRY


def test_the_original_is_acked_only_once_the_write_is_confirmed(rig, redis, replica):
    proxy = rig.proxy(redis)
    doomed = replica(**proxy.settings, maxDeliver=1, writeTimeout="10m")
    # The first letter loads the script, so that the reply to the second is not NOSCRIPT.
    doomed.subscribe(TOPIC, fail_all)
    doomed.publish(TOPIC, "first")
    wait_until_drained(redis)
    unconfirmed = proxy.drop_reply(request_has="dlq-cause")
    streams.add(redis, TOPIC, "second")
    unconfirmed.wait()
    doomed.component.kill()
    assert streams.stored(redis, DEAD_LETTERS) == ["first", "second"]
    assert streams.pending(redis, TOPIC) == 1

    successor = replica(doomed.component.start(), maxDeliver=1).subscribe(TOPIC)
    wait_until_drained(redis)
    assert successor.texts == []
    # The successor gives another cause, and it is still the same letter.
    assert streams.stored(redis, DEAD_LETTERS) == ["first", "second"]


def test_an_entry_too_large_to_deliver_is_given_up_at_once(redis, replica):
    large = "x" * 5000
    streams.add(redis, TOPIC, large, "small")
    assert replica(maxMessageBytes=1000).subscribe(TOPIC).wait_for("small") == ["small"]
    wait_until_drained(redis)
    (letter,) = dead_letters(redis)
    assert letter["data"] == large
    assert "maxMessageBytes" in letter["dlq-cause"]


def test_the_topics_length_limit_does_not_trim_dead_letters(redis, replica):
    client = replica(maxDeliver=1, maxLenApprox=10, upkeepInterval="100ms")
    client.subscribe(TOPIC, fail_all)
    for _ in range(50):
        client.bulk_publish(TOPIC, streams.numbered(5))
        wait_until_drained(redis)
    assert redis.client.xlen(TOPIC) < redis.client.xlen(DEAD_LETTERS) == 250
