"""What a janitor trims, and whose limits it goes by."""

import pytest

from support import streams, upkeep
from support.queues import DEAD_LETTERS, fail_all
from support.upkeep import QUICK, TOPIC
from support.wait import wait_until

HOUR = 3_600_000


def add_aged(redis, topic=TOPIC, **hours_old):
    for text, hours in hours_old.items():
        redis.client.xadd(topic, {"data": text}, id=f"{upkeep.now() - hours * HOUR}-0")


def test_a_janitor_needs_no_manager_and_cuts_exactly(redis, replica):
    add_aged(redis, old=3, young=1)
    client = replica(**QUICK, streamTTL="2h", disableManager=True, deliverPolicy="live")
    client.subscribe(TOPIC)
    client.component.wait_for_metric("expired_total", 1, topic=TOPIC)
    upkeep.wait_for_renewals(redis)
    assert streams.stored(redis, TOPIC) == ["young"]


def test_nothing_is_trimmed_by_default(redis, replica):
    add_aged(redis, ancient=100_000)
    replica(**QUICK).subscribe(TOPIC).wait_for("ancient")
    upkeep.wait_for_renewals(redis)
    assert streams.stored(redis, TOPIC) == ["ancient"]


def test_the_manager_trims_by_the_limits_of_a_publisher_that_is_gone(redis, replica):
    publisher = replica(**QUICK, streamTTL="1s", disableManager=True)
    publisher.publish(TOPIC, "left behind")
    wait_until(lambda: TOPIC in upkeep.registered(redis), "the registration")
    publisher.component.kill()
    manager = replica(**QUICK)
    manager.component.wait_for_metric("expired_total", 1, topic=TOPIC)
    assert redis.client.xlen(TOPIC) == 0


@pytest.mark.parametrize("subscribed", [True, False], ids=["janitor", "manager"])
def test_a_long_stream_is_trimmed_in_bounded_steps(rig, redis, replica, subscribed):
    redis.client.eval(
        "for i = 1, 30000 do redis.call('XADD', KEYS[1], '1-' .. i, 'data', 'x') end", 1, TOPIC
    )
    redis.client.config_set("notify-keyspace-events", "Et")
    with redis.client.pubsub(ignore_subscribe_messages=True) as trims:
        trims.subscribe("__keyevent@0__:xtrim")
        client = replica(**QUICK, streamTTL="1h", deliverPolicy="live", disableManager=subscribed)
        if subscribed:
            client.subscribe(TOPIC)
        else:
            client.publish(TOPIC, "young")
        upkeep.wait_for_length(redis, 0 if subscribed else 1)
        # A publish trims up to 10,000 entries itself, and a step up to 2,000.
        for _ in range(10):
            wait_until(trims.get_message, "another trim")


@pytest.mark.parametrize(
    ("short", "long", "kept"),
    [
        ({"streamTTL": "2h"}, {"streamTTL": "4h"}, ["b", "c"]),
        ({"maxLenApprox": 1}, {"maxLenApprox": 2}, ["b", "c"]),
        ({"streamTTL": "2h"}, {"streamTTL": "0"}, ["a", "b", "c"]),
        ({"trimAcked": True}, {"trimAcked": False}, ["a", "b", "c"]),
    ],
    ids=str,
)
def test_components_that_disagree_warn_and_the_longer_is_kept(redis, replica, short, long, kept):
    janitor = replica(**QUICK, **short, consumerID="short")
    janitor.subscribe(TOPIC)
    upkeep.holder([janitor], "janitor")
    other = replica(**QUICK, **long, consumerID="long")
    other.subscribe(TOPIC)
    for client in (other, janitor):
        client.component.wait_for_event("warning", "disagree on this topic's", topic=TOPIC)
    add_aged(redis, a=5, b=3, c=1)
    upkeep.wait_for_renewals(redis)
    assert streams.stored(redis, TOPIC) == kept


def test_an_unset_limit_does_not_count(redis, replica):
    janitor = replica(**QUICK, consumerID="unset")
    janitor.subscribe(TOPIC)
    upkeep.holder([janitor], "janitor")
    other = replica(**QUICK, streamTTL="2h")
    other.subscribe(TOPIC)
    add_aged(redis, old=3, young=1)
    upkeep.wait_for_length(redis, 1)
    assert not any(c.component.events("warning", "disagree") for c in (janitor, other))


def test_a_limit_that_was_removed_stops_applying(redis, replica):
    settings = {**QUICK, "upkeepInterval": "20ms"}
    before = replica(**settings, streamTTL="2h")
    before.subscribe(TOPIC)

    def stored_limits():
        return [field for field in redis.client.hkeys(upkeep.key("state")) if "want:" in field]

    wait_until(stored_limits, "the limit")
    before.component.kill()
    replica(**settings).subscribe(TOPIC)
    wait_until(lambda: not stored_limits(), "the limit to lapse")
    add_aged(redis, old=3)
    upkeep.wait_for_renewals(redis)
    assert streams.stored(redis, TOPIC) == ["old"]


def test_dead_letter_ttl_trims_dead_letters_and_nothing_else(redis, replica):
    client = replica(**QUICK, maxDeliver=1, deadLetterTTL="500ms")
    client.subscribe(TOPIC, fail_all)
    client.publish(TOPIC, "poison")
    client.component.wait_for_metric("expired_total", 1, topic=DEAD_LETTERS)
    upkeep.wait_for_renewals(redis)
    assert streams.stored(redis, DEAD_LETTERS) == []
    assert streams.stored(redis, TOPIC) == ["poison"]


def test_no_other_limit_trims_dead_letters(redis, replica):
    client = replica(**QUICK, maxDeliver=1, streamTTL="2h", maxLenApprox=1, trimAcked=True)
    reader = client.subscribe(DEAD_LETTERS)
    client.subscribe(TOPIC, fail_all)
    for text in ("first", "second"):
        client.publish(TOPIC, text)
        reader.wait_for(text)
    upkeep.wait_for_length(redis, 0)
    upkeep.wait_for_renewals(redis, topic=DEAD_LETTERS)
    assert streams.stored(redis, DEAD_LETTERS) == ["first", "second"]


def test_a_reader_of_dead_letters_applies_its_dead_letter_ttl(redis, replica):
    worker = replica(**QUICK, maxDeliver=1)
    worker.subscribe(TOPIC, fail_all)
    worker.publish(TOPIC, "poison")
    upkeep.wait_for_length(redis, 1, DEAD_LETTERS)
    replica(**QUICK, deadLetterTTL="500ms").subscribe(DEAD_LETTERS)
    upkeep.wait_for_length(redis, 0, DEAD_LETTERS)


def test_a_full_redis_is_still_trimmed(redis, replica):
    client = replica(**QUICK, streamTTL="2h", deliverPolicy="live")
    client.subscribe(TOPIC)
    upkeep.holder([client], "janitor")
    wait_until(lambda: TOPIC in upkeep.registered(redis), "the registration")
    transaction = redis.client.pipeline(transaction=True)
    transaction.xadd(TOPIC, {"data": "old"}, id="1-1").config_set("maxmemory", 1).execute()
    client.component.wait_for_metric("expired_total", 1)
    upkeep.wait_for_renewals(redis)
    redis.client.config_set("maxmemory", 0)
