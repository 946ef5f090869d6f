"""Redis Cluster: seeds, topic names, slots that move and masters that change."""

import itertools

import grpc
import pytest

from support import streams
from support.calls import init_refusal
from support.client import Delivery
from support.cluster import Cluster
from support.traffic import (
    first_arrivals,
    publish_in_parallel,
    round_trip,
    round_trip_once_back,
    steady_publishing,
)
from support.wait import wait_for_value, wait_until
from support.watching import make_busy

IN_ORDER = {"deliverPolicy": "all", "concurrency": 1, "writeTimeout": "20s"}
AWKWARD_TOPICS = ["orders", "{orders}", "a{b}c", "a{b", "a}b", "a{}b", "{}{b}", "{a}{b}", "é :*"]


def refusals(node, code):
    return node.client.info("errorstats").get(f"errorstat_{code}", {"count": 0})["count"]


@pytest.mark.parametrize("fault", ["kill", "suspend"])
def test_the_first_seed_is_down(rig, cluster, component, fault):
    down, up = cluster.shards[0].replica, cluster.shards[1].replica
    getattr(down, fault)()
    round_trip(rig.instance(component, cluster.settings, redisHost=f"{down.address},{up.address}"))


def test_redis_type_left_out(rig, cluster, component):
    for hosts in [cluster.settings["redisHost"], *(node.address for node in cluster.nodes)]:
        assert "redisType: cluster" in init_refusal(rig, component, {"redisHost": hosts})


def test_any_topic_name_with_retries_delays_and_dead_letters(rig, cluster, component):
    quick = {"deliverPolicy": "all", "maxDeliver": 2, "backOff": "10ms", "consumerID": "g{1}"}
    client = rig.instance(component, cluster.settings | quick)
    subscriptions = {topic: client.subscribe(topic, Delivery.fail) for topic in AWKWARD_TOPICS}
    for topic in AWKWARD_TOPICS:
        client.bulk_publish(topic, [f"1 {topic}", f"2 {topic}"])
        client.publish(topic, f"3 {topic}", deliverAfter="20ms")
    for topic, subscription in subscriptions.items():
        sent = [f"{number} {topic}" for number in (1, 2, 3)]
        letters = f"dlq-g{{1}}-{topic}"
        wait_for_value(lambda letters=letters: sorted(streams.stored(cluster, letters)), sent)
        assert sorted(subscription.texts) == sorted(sent * 2)
    assert component.events("fault") == []


def test_a_user_limited_by_the_documented_rule(rig, component):
    rule = "user app on >app-password ~book ~dapr-rs:* +@all -@dangerous"
    cluster = Cluster(rig, rule, password="admin-password")
    login = {"redisUsername": "app", "redisPassword": "app-password"}
    wrong = cluster.settings | login | {"redisPassword": "not-the-one"}
    assert "WRONGPASS" in init_refusal(rig, component, wrong, ["not-the-one"])
    client = rig.instance(component, cluster.settings | login)
    subscription = round_trip(client)
    cluster.move_slot("book")
    round_trip(client, subscription)
    cluster.failover("book")
    round_trip(client, subscription)


@pytest.mark.parametrize("policy", ["live", "all"])
def test_a_slot_moves_during_a_blocked_read(rig, cluster, component, policy):
    client = rig.instance(component, cluster.settings, deliverPolicy=policy)
    subscription = round_trip(client)
    source = cluster.shard_of("book").master
    make_busy(source, "book", subscription, first=True)
    cluster.move_slot("book")
    make_busy(cluster.shard_of("book").master, "book", subscription, first=True)
    assert source.blocked_readers() == 0


def test_publishes_follow_ask_while_the_stream_is_ahead_of_its_slot(rig, cluster, component):
    client = rig.instance(component, cluster.settings | IN_ORDER)
    subscription = client.subscribe("book")
    client.publish("book", "m1")
    subscription.wait_for("m1")
    source = cluster.shard_of("book").master
    cluster.begin_move("book")
    cluster.migrate("book")
    client.publish("book", "m2")
    client.bulk_publish("book", ["m3", "m4"])
    assert refusals(source, "ASK") >= 2
    cluster.finish_move("book")
    assert streams.stored(cluster, "book") == streams.numbered(4)
    assert first_arrivals(subscription, ["m4"]) == streams.numbered(4)


def test_reading_goes_on_while_only_our_other_keys_have_moved(rig, cluster, component):
    """Scripts are refused then, and a read that travels with one must not lose its entries."""
    client = rig.instance(component, cluster.settings | IN_ORDER, readTimeout="200ms")
    subscription = client.subscribe("book")
    source = cluster.shard_of("book").master
    cluster.begin_move("book")
    cluster.migrate(*source.client.keys("dapr-rs:{book}:state:*"))
    with steady_publishing(client, "book") as confirmed:
        wait_until(lambda: refusals(source, "TRYAGAIN") + refusals(source, "ASK") >= 3, "refusals")
    cluster.finish_move("book")
    assert first_arrivals(subscription, confirmed) == confirmed


def test_a_subscription_opened_during_a_move_starts_when_it_ends(rig, cluster, component):
    client = rig.instance(component, cluster.settings | IN_ORDER)
    client.publish("book", "before")
    cluster.begin_move("book")
    subscription = client.subscribe("book", wait=False)
    wait_until(lambda: any(refusals(node, "TRYAGAIN") for node in cluster.nodes), "TRYAGAIN")
    cluster.finish_move("book")
    client.publish("book", "after")
    assert subscription.wait_for("after") == ["before", "after"]


def test_moves_and_planned_failovers_lose_nothing_and_keep_order(rig, cluster, component):
    client = rig.instance(component, cluster.settings | IN_ORDER)
    subscription = client.subscribe("book")
    with steady_publishing(client, "book") as confirmed:
        for change in [cluster.failover, *[cluster.move_slot] * 4]:
            change("book")
            subscription.wait_for(f"m{len(confirmed) + 10}")
    assert streams.stored(cluster, "book") == confirmed
    assert first_arrivals(subscription, confirmed) == confirmed


def test_a_publish_does_not_overtake_one_that_will_be_redirected(rig, cluster, component):
    client = rig.instance(component, cluster.settings | IN_ORDER, upkeepInterval="1h")
    client.publish("book", "m1")
    source = cluster.shard_of("book").master
    cluster.move_slot("book")
    other = next(t for t in streams.numbered(50) if cluster.shard_of(t) is cluster.shard_of("book"))
    cluster.move_slot(other)
    source.suspend()
    second = client.begin("Publish", pubsub_name=client.name, topic="book", data=b"m2")
    # A redirect for some other slot makes it load the map, and so learn the new home of "book".
    client.publish(other, "redirected")
    neighbours = (f"{{book}}-{number}" for number in itertools.count())
    wait_until(
        lambda: client.call("Publish", 0.2, topic=next(neighbours), data=b"arrived") is not None,
        "a publish that goes straight to the new home",
        ignoring=grpc.RpcError,
    )
    third = client.begin("Publish", pubsub_name=client.name, topic="book", data=b"m3")
    client.publish(next(neighbours), "so m3 has had its chance")
    source.resume()
    second.result()
    third.result()
    assert streams.stored(cluster, "book") == ["m1", "m2", "m3"]


def test_every_reader_follows_its_master(rig, cluster, component):
    client = rig.instance(component, cluster.settings)
    subscriptions = {topic: client.subscribe(topic) for topic in streams.numbered(50, "topic")}
    cluster.failover()
    publish_in_parallel(client, [(topic, "moved") for topic in subscriptions])
    for subscription in subscriptions.values():
        assert subscription.wait_for("moved") == ["moved"]
    for shard in cluster.shards:
        wait_for_value(lambda s=shard: s.master.client.info("clients")["tracking_clients"], 1)
        wait_for_value(lambda s=shard: s.replica.client.info("clients")["tracking_clients"], 0)


def test_a_crashed_master_that_was_the_only_seed(rig, component):
    cluster = Cluster(rig, node_timeout_ms=2000)
    seed = cluster.shard_of("book").master.address
    client = rig.instance(component, cluster.settings, redisHost=seed)
    subscription = round_trip(client)
    cluster.crash_master("book")
    round_trip_once_back(client, subscription)


def test_scripts_are_loaded_again_after_a_flush(rig, cluster, component):
    client = rig.instance(component, cluster.settings | IN_ORDER)
    subscription = client.subscribe("book")
    master = cluster.shard_of("book").master
    for text in streams.numbered(3):
        client.publish("book", text, deliverAfter="10ms")
        subscription.wait_for(text)
        master.client.script_flush()
    assert refusals(master, "NOSCRIPT") > 0
    assert subscription.texts == streams.numbered(3)
    assert component.events("fault") == []


def test_a_master_that_is_replaced_and_then_leaves_the_cluster(rig, cluster, component):
    client = rig.instance(component, cluster.settings, upkeepInterval="1h")
    client.publish("book", "m1")
    component.suspend()  # So that it sees no redirect in between.
    try:
        cluster.failover("book")
        cluster.shard_of("book").replica.client.execute_command("CLUSTER", "RESET")
    finally:
        component.resume()
    client.publish("book", "m2")
    assert cluster.shard_of("book").master.client.xlen("book") == 2


def test_the_first_seed_was_reset(rig, cluster, component):
    stray = rig.redis("cluster-enabled yes")
    hosts = f"{stray.address},{cluster.settings['redisHost']}"
    round_trip(rig.instance(component, cluster.settings, redisHost=hosts))


def test_init_needs_only_the_shard_of_its_probe(rig, component):
    cluster = Cluster(rig, "cluster-require-full-coverage no", node_timeout_ms=60_000)
    needed = cluster.shard_of("dapr-rs:{probe0}:stream")
    assert needed is cluster.shards[1]
    cluster.shards[2].master.kill()
    round_trip(rig.instance(component, cluster.settings))
    needed.master.kill()
    cause = init_refusal(rig, component, cluster.settings | {"dialTimeout": "1s"})
    assert f"Redis at {needed.master.address}" in cause
