"""`subscribeType: key_shared`: one key at a time and in order, and other keys meanwhile."""

import functools
import json
import random
import time

import pytest

from support import keyed, streams
from support.cli import Operator, columns
from support.cluster import Cluster
from support.keyed import LINES, Journal, interleaved, series
from support.queues import (
    ALWAYS,
    TOPIC,
    WAITING,
    dead_letters,
    failing,
    holders,
    member_name,
    wait_until_drained,
)
from support.wait import wait_for_value, wait_until

MOST_BEHIND = 10_000


@pytest.fixture
def member(replica):
    return functools.partial(replica, subscribeType="key_shared")


def working(journal, failure_rate=0.0):
    dice = random.Random(1)

    def handle(delivery):
        journal.enter(delivery.text)
        time.sleep(dice.random() * 0.004)
        journal.leave(delivery.text)
        delivery.fail() if dice.random() < failure_rate else delivery.ack()

    return handle


def check_order_across_replicas(redis, member, **settings):
    journal, texts = Journal(), interleaved(keys=40, each=10)
    clients = [member(backOff="5ms", **settings) for _ in range(2)]
    subscriptions = [c.subscribe(TOPIC, working(journal, 0.05), workers=10) for c in clients]
    clients[0].bulk_publish(TOPIC, [(t, {"partitionKey": keyed.key_of(t)}) for t in texts])
    wait_until_drained(redis)
    journal.assert_in_order(texts)
    assert len(journal.started) > len(texts)
    assert all(subscription.received for subscription in subscriptions)
    assert not redis.client.exists(LINES)


@pytest.mark.parametrize("policy", ["all", "new", "live"])
def test_each_key_keeps_its_order_across_replicas_and_retries(redis, member, policy):
    check_order_across_replicas(redis, member, deliverPolicy=policy)


class TestCluster:
    @pytest.fixture
    def redis(self, rig):
        return Cluster(rig)

    def test_each_key_keeps_its_order(self, redis, member):
        check_order_across_replicas(redis, member)


def test_other_keys_and_messages_with_no_key_do_not_wait(redis, member):
    keyed.add(redis, "a:0", "a:1", "b:0")
    streams.add(redis, TOPIC, "plain:0", "plain:1")
    for text, metadata in [
        ("spelt:0", json.dumps({"PartitionKEY": "a"})),
        ("empty:0", json.dumps({"partitionKey": ""})),
        ("empty:1", json.dumps({"partitionKey": ""})),
        ("unreadable:0", '{"partitionKey": "a"'),
        ("number:0", json.dumps({"partitionKey": 7})),
    ]:
        redis.client.xadd(TOPIC, {"data": text, "metadata": metadata})
    client = member()
    subscription = client.subscribe(TOPIC, handler=None)
    first = subscription.take(8)
    assert {"a:1", "spelt:0"}.isdisjoint(subscription.texts)
    assert holders(redis) == {member_name(client): 8, WAITING: 2}
    first[0].ack()
    second = subscription.next()
    second.ack()
    assert [second.text, subscription.next().text] == ["a:1", "spelt:0"]


@pytest.mark.parametrize("concurrency", [1, 10])
def test_a_failing_key_holds_up_only_itself(redis, member, concurrency):
    keyed.add(redis, *series("bad", 1000), *series("good", 20))
    client = member(backOff="10m", concurrency=concurrency)
    subscription = client.subscribe(TOPIC, failing(**{"bad:0": ALWAYS}))
    assert subscription.wait_for("good:19") == ["bad:0", *series("good", 20)]
    wait_for_value(lambda: holders(redis), {WAITING: 1000})


def test_a_new_replica_gets_keys_that_are_already_under_way(redis, member):
    keyed.add(redis, *interleaved(keys=4, each=3))
    busy = member(concurrency=2).subscribe(TOPIC, handler=None)
    busy.take(2)
    newcomer = member(concurrency=2).subscribe(TOPIC)
    assert keyed.by_key(newcomer.wait_for("k2:2", "k3:2")).keys() == {"k2", "k3"}


def test_a_paused_member_passes_its_key_on(redis, member):
    keyed.add(redis, "a:0", "a:1")
    paused = member(leaseDuration="10m", redeliverInterval="0")
    held = paused.subscribe(TOPIC, handler=None).next()
    other = member(leaseDuration="10m", redeliverInterval="0").subscribe(TOPIC)
    paused.pause()
    held.ack()
    assert other.wait_for("a:1") == ["a:1"]


def test_reading_stops_at_the_bound_and_goes_on_once_the_key_does(redis, member):
    keyed.add(redis, *series("a", MOST_BEHIND + 50), "b:0")
    client = member()
    subscription = client.subscribe(TOPIC, handler=None)
    client.component.wait_for_event("keys_full", str(MOST_BEHIND))
    assert holders(redis) == {member_name(client): 1, WAITING: MOST_BEHIND}
    assert client.component.metric("keys_full_total") == 1
    while (delivery := subscription.next()).text != "b:0":
        delivery.ack()
    assert [text for text in subscription.texts if text != "b:0"][:50] == series("a", 50)


def test_a_dead_letter_frees_its_key_and_its_replay_waits_for_the_running_one(rig, redis, member):
    keyed.add(redis, "a:0", "a:1", "a:2")
    client = member(maxDeliver=1)
    subscription = client.subscribe(TOPIC, handler=None)
    subscription.next().fail()
    running = subscription.next()
    assert [letter["data"] for letter in dead_letters(redis)] == ["a:0"]

    Operator(rig, redis)("dead-letters replay", TOPIC)
    wait_until(lambda: redis.client.zcount(keyed.RETRIES, 1, "+inf"), "the replay to be put off")
    assert subscription.texts == ["a:0", "a:1"]
    running.ack()
    subscription.next().ack()
    subscription.next().ack()
    assert subscription.texts == ["a:0", "a:1", "a:0", "a:2"]
    wait_until_drained(redis)


def test_a_filtered_entry_frees_its_key(redis, member):
    keyed.add(redis, "a:0", "a:1", tag="other")
    keyed.add(redis, "a:2", tag="mine")
    assert member(tags="mine").subscribe(TOPIC).wait_for("a:2") == ["a:2"]
    wait_until_drained(redis)


def test_inspect_shows_the_keys_that_hold_the_most_back(rig, redis, member):
    ids = keyed.add(redis, *series("short", 3), *series("long", 2000), "alone:0")
    client = member(backOff="10m")
    client.subscribe(TOPIC, lambda delivery: delivery.fail() if "long" in delivery.text else None)
    wait_for_value(lambda: holders(redis), {member_name(client): 2, WAITING: 2002})
    rows = Operator(rig, redis)("inspect", TOPIC)["keys"]
    assert columns(rows, "key", "behind", "front", "holder", "failures") == [
        ("long", 1999, ids[3], WAITING, 1),
        ("short", 2, ids[0], member_name(client), 0),
    ]


@pytest.mark.parametrize(
    ("settings", "notices"),
    [
        ({}, 1),
        ({"subscribeType": "failover"}, 1),
        ({"subscribeType": "failover", "concurrency": 1}, 0),
        ({"subscribeType": "key_shared"}, 0),
    ],
)
def test_a_key_that_gives_no_order_gets_one_notice(redis, replica, settings, notices):
    client = replica(**settings)
    subscription = client.subscribe(TOPIC)
    for text in series("a", 3):
        client.publish(TOPIC, text, partitionKey="a")
        subscription.next()
    subscription.close()
    client.component.wait_for_event("closed")
    assert len(client.component.events("notice", "set subscribeType to key_shared")) == notices
