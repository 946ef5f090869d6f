"""duplicateWindow and idempotencyKey, and writes that are sent again after a lost reply."""

import json

import pytest

from support import streams, upkeep
from support.calls import refusal
from support.queues import DEAD_LETTERS, TOPIC, fail_all, wait_until_drained
from support.wait import wait_for_value

ONCE = {"duplicateWindow": "1h"}
QUICK = {"writeTimeout": "2s"}
LOST_REPLIES = ["drop_reply", "cut_reply"]


def event(event_id, source="shop"):
    return json.dumps({"data": "x", "id": event_id, "source": source, "specversion": "1.0"})


def keyed(*texts):
    return [(text, {"idempotencyKey": text}) for text in texts]


def keys_of(redis, kind):
    return redis.client.keys(upkeep.key(kind) + ":*")


@pytest.fixture
def client(replica):
    return replica(**ONCE)


def test_a_repeated_publish_is_confirmed_counted_and_stored_once(redis, client, replica):
    other = replica(**ONCE)
    for publisher in (client, other):
        publisher.publish(TOPIC, event("1"))
        publisher.publish(TOPIC, "raw", idempotencyKey="k")
        publisher.publish(TOPIC, "no identity")
    other.publish(TOPIC, event("1", source="depot"))
    other.publish("elsewhere", event("1"))
    expected = [event("1"), "raw", "no identity", "no identity", event("1", source="depot")]
    assert streams.stored(redis, TOPIC) == expected
    assert streams.stored(redis, "elsewhere") == [event("1")]
    assert other.component.metric("duplicates_total", topic=TOPIC) == 2
    assert other.component.metric("published_total", topic=TOPIC) == 2


def test_without_a_window_nothing_is_a_duplicate(redis, replica):
    client = replica()
    client.bulk_publish(TOPIC, keyed("a", "a"))
    client.publish(TOPIC, "a", idempotencyKey="a")
    assert streams.stored(redis, TOPIC) == ["a"] * 3
    assert keys_of(redis, "seen") == []
    client.component.wait_for_event("warning", "idempotencyKey has no effect")


def test_the_entry_is_the_same_as_without_a_window(redis, replica):
    for window in ("0", "1h"):
        client = replica(duplicateWindow=window, noLocal=True)
        client.publish(TOPIC, bytes(range(256)), idempotencyKey="k")
        client.publish(TOPIC, event("1"))
    entries = [
        [*fields.items()] for _, fields in redis.connect(decode_responses=False).xrange(TOPIC)
    ]
    assert entries[:2] == entries[2:]


def test_the_window_ends_and_leaves_nothing_with_no_process_running(redis, replica):
    client = replica(duplicateWindow="300ms")
    client.bulk_publish(TOPIC, keyed(*streams.numbered(100)))
    wait_for_value(lambda: keys_of(redis, "receipt"), [])
    client.component.kill()
    wait_for_value(lambda: keys_of(redis, "seen"), [])
    replica(**ONCE).publish(TOPIC, "m1", idempotencyKey="m1")
    assert redis.client.xlen(TOPIC) == 101


def test_a_bulk_publish_stores_only_its_new_entries_in_order(redis, client):
    texts = streams.numbered(1000)
    client.bulk_publish(TOPIC, keyed(*texts[::2]))
    client.bulk_publish(TOPIC, [*keyed(*texts, "m2"), "no identity"])
    assert streams.stored(redis, TOPIC) == [*texts[::2], *texts[1::2], "no identity"]
    assert client.component.metric("duplicates_total") == 501
    assert client.component.metric("published_total") == 1001


def test_entries_that_inherit_one_key_are_all_stored_once(redis, client):
    for _ in range(2):
        client.bulk_publish(TOPIC, ["tick", "tick", "tock"], idempotencyKey="batch")
    assert streams.stored(redis, TOPIC) == ["tick", "tick", "tock"]


def test_different_entries_with_one_key_of_their_own_are_refused(redis, client):
    entries = [(text, {"idempotencyKey": "k"}) for text in "ab"]
    assert "give each entry its own" in refusal(client.bulk_publish, TOPIC, entries).details()
    assert not redis.client.exists(TOPIC)


def test_a_publish_that_redis_refused_is_not_remembered(redis, client):
    redis.client.set(TOPIC, "not a stream")
    assert "WRONGTYPE" in refusal(client.publish, TOPIC, event("1")).details()
    redis.client.delete(TOPIC)
    redis.client.config_set("maxmemory", 1)
    assert "OOM" in refusal(client.publish, TOPIC, event("1")).details()
    redis.client.config_set("maxmemory", 0)
    client.publish(TOPIC, event("1"))
    assert streams.stored(redis, TOPIC) == [event("1")]


def test_limits_still_trim_on_publishing(redis, replica):
    client = replica(**ONCE, maxLenApprox=100, upkeepInterval="1h")
    client.bulk_publish(TOPIC, keyed(*streams.numbered(1000)))
    assert 100 <= redis.client.xlen(TOPIC) <= 200
    streams.add(redis, TOPIC, *streams.numbered(1000))
    client.publish(TOPIC, event("1"))
    assert 100 <= redis.client.xlen(TOPIC) <= 200


@pytest.mark.parametrize("window", ["1ms", "1h"])
@pytest.mark.parametrize("fault", LOST_REPLIES)
def test_a_publish_whose_reply_was_lost_succeeds_with_one_copy(rig, redis, replica, fault, window):
    proxy = rig.proxy(redis)
    client = replica(**proxy.settings, **QUICK, duplicateWindow=window)
    lost = getattr(proxy, fault)(request_has="unconfirmed")
    client.publish(TOPIC, "unconfirmed", idempotencyKey="k")
    lost.wait()
    lost = proxy.cut_reply(request_has="mixed")
    client.bulk_publish(TOPIC, [*keyed("mixed"), "no identity"])
    lost.wait()
    assert streams.stored(redis, TOPIC) == ["unconfirmed", "mixed", "no identity"]
    assert client.component.metric("published_total") == 3
    assert client.component.metric("duplicates_total") == 0


def test_a_publish_that_could_not_be_resent_says_that_it_may_be_stored(rig, redis, replica):
    proxy = rig.proxy(redis)
    client = replica(**proxy.settings, **ONCE, writeTimeout="1s")
    client.publish(TOPIC, "connected")
    proxy.point_at(rig.redis(start=False))
    proxy.cut_reply(request_has="unconfirmed")
    error = refusal(client.publish, TOPIC, "unconfirmed", idempotencyKey="k")
    assert "may or may not have happened" in error.details()
    proxy.point_at(redis)
    replica(**ONCE).publish(TOPIC, "unconfirmed", idempotencyKey="k")
    assert streams.stored(redis, TOPIC) == ["connected", "unconfirmed"]


@pytest.mark.parametrize("fault", LOST_REPLIES)
def test_a_dead_letter_whose_reply_was_lost_is_written_once(rig, redis, replica, fault):
    proxy = rig.proxy(redis)
    client = replica(**proxy.settings, **QUICK, maxDeliver=1)
    lost = getattr(proxy, fault)(request_has="dlq-cause")
    client.subscribe(TOPIC, fail_all)
    client.bulk_publish(TOPIC, ["poison", "poison"])
    lost.wait()
    client.component.wait_for_metric("dropped_total", 2, reason="dead_lettered")
    wait_until_drained(redis)
    assert streams.stored(redis, DEAD_LETTERS) == ["poison", "poison"]


def test_a_user_who_may_not_keep_receipts_still_gets_dead_letters(redis, replica):
    redis.client.execute_command("ACL SETUSER app on >secret ~* +@all -@string")
    client = replica(redisUsername="app", redisPassword="secret", maxDeliver=1)
    client.subscribe(TOPIC, fail_all)
    client.publish(TOPIC, "poison", deliverAfter="10ms")
    wait_for_value(lambda: streams.stored(redis, DEAD_LETTERS), ["poison"])


def test_on_a_cluster_what_was_seen_moves_with_its_slot(rig, cluster, component):
    client = rig.instance(component, cluster.settings, **ONCE)
    for topic in ("book", "odd}{"):
        client.bulk_publish(topic, keyed("a", "b"))
        cluster.move_slot(topic)
        client.bulk_publish(topic, keyed("b", "c"))
        client.publish(topic, "a", idempotencyKey="a")
        assert streams.stored(cluster, topic) == ["a", "b", "c"]
