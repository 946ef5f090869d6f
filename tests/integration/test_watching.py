"""Quiet topics share a watcher, busy ones get a bounded number of readers, and none is missed."""

import pytest

from support import streams
from support.wait import wait_for_value, wait_until
from support.watching import PARKS_SOON, blocked_in, make_busy, wait_until_parked

TOPICS = streams.numbered(12, "book")


def subscribe_to_all(client, topics=TOPICS):
    subscriptions = {topic: client.subscribe(topic, wait=False) for topic in topics}
    client.component.wait_for_event("opened", times=len(topics))
    return subscriptions


def check_each_gets(redis, subscriptions, text):
    for topic in subscriptions:
        redis.client.xadd(topic, {"data": text})
    for subscription in subscriptions.values():
        subscription.wait_for(text)


def test_a_topic_moves_between_the_watcher_and_a_reader(redis, replica):
    subscription = replica(readTimeout="500ms").subscribe("book")
    wait_for_value(lambda: blocked_in(redis, "XREAD"), 1)
    assert blocked_in(redis, "XREADGROUP") == 0
    connections = redis.connections()
    texts = make_busy(redis, "book", subscription)
    wait_for_value(lambda: blocked_in(redis, "XREADGROUP"), 0)
    wait_for_value(redis.connections, connections)
    streams.add(redis, "book", "quiet again")
    assert subscription.wait_for("quiet again") == [*texts, "quiet again"]


@pytest.mark.parametrize("most", [0, 3])
def test_busy_topics_get_no_more_than_max_readers(redis, replica, most):
    subscriptions = subscribe_to_all(replica(maxReaders=most))
    opened = redis.client.info("stats")["total_connections_received"]
    for text in streams.numbered(10):
        check_each_gets(redis, subscriptions, text)
    wait_for_value(lambda: blocked_in(redis, "XREADGROUP"), most)
    # The watcher and the connection for its reads may have opened since.
    assert redis.client.info("stats")["total_connections_received"] <= opened + most + 2


def test_a_new_topic_does_not_wait_for_the_watchers_block_to_end(redis, replica):
    client = replica(readTimeout="10m", leaseDuration="1h")
    client.subscribe("first")
    wait_for_value(redis.blocked_readers, 1)
    second = client.subscribe("second")
    bells = wait_until(lambda: redis.client.keys("*:bell-*"), "the bell to ring")
    streams.add(redis, "second", "m1")
    second.wait_for("m1")
    wait_for_value(lambda: redis.client.exists(*bells), 0)


def test_one_bad_stream_does_not_stop_the_others_being_watched(redis, replica):
    subscriptions = subscribe_to_all(replica(**PARKS_SOON), TOPICS[:3])
    wait_until_parked(redis, *subscriptions)
    redis.client.set(TOPICS[0], "no stream")
    del subscriptions[TOPICS[0]]
    for text in streams.numbered(3):
        check_each_gets(redis, subscriptions, text)
        wait_until_parked(redis, *subscriptions)


def test_at_maxclients_every_topic_works_and_the_log_names_the_limit(redis, replica):
    client = replica()
    subscriptions = subscribe_to_all(client)
    check_each_gets(redis, subscriptions, "before")
    redis.client.config_set("maxclients", redis.connections())
    for text in streams.numbered(3):
        check_each_gets(redis, subscriptions, text)
    client.component.wait_for_event("warning", "maxclients")
    for topic, subscription in subscriptions.items():  # The first publish needs a new connection.
        client.publish(topic, "published")
        subscription.wait_for("published")
        streams.wait_until_acked(redis, topic)


def test_at_maxclients_another_components_readers_and_watchers_give_way_at_once(redis, replica):
    """They would stay blocked for far longer than a publish waits."""
    reader = replica(readTimeout="2m", leaseDuration="10m")
    subscriptions = subscribe_to_all(reader)
    make_busy(redis, TOPICS[0], subscriptions[TOPICS[0]])
    publisher = replica(reader.component, name="other")
    redis.client.config_set("maxclients", redis.connections())
    publisher.publish(TOPICS[0], "published")
    wait_for_value(redis.blocked_readers, 0)
    subscriptions[TOPICS[0]].wait_for("published")
    check_each_gets(redis, subscriptions, "polled")


def test_at_maxclients_a_cluster_is_polled_in_place_of_being_tracked(rig, cluster, component):
    client = rig.instance(component, cluster.settings, maxReaders=0)
    subscriptions = subscribe_to_all(client)
    check_each_gets(cluster, subscriptions, "before")
    master = cluster.shard_of(TOPICS[0]).master
    wait_for_value(lambda: master.client.info("clients")["tracking_clients"], 1)
    in_use = master.client.info("clients")
    master.client.config_set(
        "maxclients", in_use["connected_clients"] + in_use["cluster_connections"]
    )
    client.publish(TOPICS[0], "published")
    subscriptions[TOPICS[0]].wait_for("published")
    assert master.client.info("clients")["tracking_clients"] == 0
    check_each_gets(cluster, subscriptions, "polled")
    assert master.blocked_readers() == 0


def test_a_server_that_has_slots_but_no_cluster_settings_is_watched_by_slot(rig, component):
    server = rig.redis("cluster-enabled yes")
    server.client.execute_command("CLUSTER", "ADDSLOTS", *range(16384))
    wait_until(lambda: "state:ok" in server.client.execute_command("CLUSTER", "INFO"), "the slots")
    client = rig.instance(component, server.settings)
    subscriptions = subscribe_to_all(client, ["{a}1", "{a}2", "b", "c"])
    wait_for_value(lambda: blocked_in(server, "XREAD"), 3)
    check_each_gets(server, subscriptions, "m1")


def test_parked_topics_wake_after_a_sentinel_failover(rig, sentinels, component):
    subscriptions = subscribe_to_all(rig.instance(component, sentinels.settings, **PARKS_SOON))
    wait_until_parked(sentinels.master, *subscriptions)
    sentinels.failover()
    check_each_gets(sentinels.master, subscriptions, "m1")


def test_a_cluster_is_tracked_through_slot_moves_and_failovers(rig, cluster, component):
    # The members stay parked for longer than the test waits, so only a notice can wake them.
    client = rig.instance(component, cluster.settings, leaseDuration="1s", maxReaders=0)
    subscriptions = subscribe_to_all(client)
    for text, change in [
        ("unchanged", lambda: None),
        ("moved", lambda: cluster.move_slot(TOPICS[0])),
        ("failed over", cluster.failover),
    ]:
        wait_until_parked(cluster, *subscriptions)
        masters = [shard.master for shard in cluster.shards]
        assert [master.blocked_readers() for master in masters] == [0, 0, 0]
        assert [master.client.info("clients")["tracking_clients"] for master in masters] == [1] * 3
        change()
        check_each_gets(cluster, subscriptions, text)


def test_a_cluster_that_refuses_tracking_is_watched_by_slot(rig, cluster, component):
    rules = ["on", ">secret", "~*", "resetchannels", "+@all", "-@dangerous"]
    for node in cluster.nodes:
        node.client.execute_command("ACL", "SETUSER", "app", *rules)
    client = rig.instance(component, cluster.settings, redisUsername="app", redisPassword="secret")
    subscriptions = subscribe_to_all(client)
    masters = [shard.master for shard in cluster.shards]
    wait_for_value(lambda: sum(blocked_in(master, "XREAD") for master in masters), len(TOPICS))
    check_each_gets(cluster, subscriptions, "m1")
    assert len(component.events("warning", "&__redis__:invalidate")) == 1
