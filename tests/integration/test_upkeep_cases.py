"""The retention faults that people report most, on a single node and on a cluster."""

import pytest

from support import streams, upkeep
from support.cluster import Cluster
from support.upkeep import QUICK, TOPIC
from support.wait import wait_until

# It states a limit for its groups, and leaves the trimming to another instance.
NEVER_TRIMS = {**QUICK, "upkeepInterval": "1h", "disableManager": True}


@pytest.fixture(params=["node", "cluster"])
def redis(rig, request):
    return Cluster(rig) if request.param == "cluster" else rig.redis()


@pytest.mark.parametrize("limits", [{}, {"maxLenApprox": 100}], ids=["alone", "with_max_len"])
def test_stream_ttl_empties_a_stream_that_nobody_publishes_to(redis, replica, limits):
    client = replica(**QUICK, streamTTL="1s", **limits)
    for text in streams.numbered(3):
        client.publish(TOPIC, text)
    upkeep.wait_for_length(redis, 0)
    assert redis.client.xinfo_stream(TOPIC)["last-generated-id"] != "0-0"


def test_max_len_applies_beside_stream_ttl(redis, replica):
    client = replica(**QUICK, streamTTL="1h", maxLenApprox=2)
    client.bulk_publish(TOPIC, streams.numbered(5))
    upkeep.wait_for_length(redis, 2)
    assert streams.stored(redis, TOPIC) == ["m4", "m5"]


def test_trim_acked_waits_for_a_stopped_group_and_names_it(redis, replica):
    client = replica(**QUICK, trimAcked=True)
    upkeep.leave_group(redis, client, "stopped")
    running = client.subscribe(TOPIC)
    texts = streams.numbered(250)
    client.bulk_publish(TOPIC, texts)
    running.wait_for(*texts)
    streams.wait_until_acked(redis, TOPIC)
    client.component.wait_for_event("warning", "held back", topic=TOPIC, group="stopped")
    client.component.wait_for_metric("alert", 1, alert="trim_blocked", group="stopped")
    assert redis.client.xlen(TOPIC) == len(texts)

    assert client.subscribe(TOPIC, consumerID="stopped").wait_for(*texts) == texts
    upkeep.wait_for_length(redis, 0)
    client.component.wait_for_event("alert_cleared", "trim_blocked", group="stopped")
    assert client.component.metric("dropped_total") == 0


def test_what_a_publisher_trims_while_a_group_is_away_is_reported(redis, replica):
    upkeep.leave_group(redis, replica(**QUICK, disableManager=True), "group")
    client = replica(**QUICK, maxLenApprox=100)
    texts = streams.numbered(1_000)
    for start in range(0, len(texts), 50):
        client.bulk_publish(TOPIC, texts[start : start + 50])
    # Only the janitor cuts inside a node, so every version of Redis sees some of the loss.
    client.publish(TOPIC, "last")
    upkeep.wait_for_length(redis, 100)
    component = client.component
    component.wait_for_metric("group_lag", 100, group="group")
    component.wait_for_event("trimmed", topic=TOPIC, group="group")
    component.wait_for_event("alert_raised", "unread_trimmed", group="group")

    assert client.subscribe(TOPIC).wait_for("last") == [*texts[901:], "last"]
    lost = component.metric("dropped_total", reason="trimmed", group="group")
    assert lost == 901 if upkeep.counts_every_trim(redis) else 0 < lost <= 901


@pytest.mark.parametrize("limit", [{"maxLenApprox": 100}, {"streamTTL": "1h"}], ids=str)
def test_what_the_janitor_trims_is_counted_exactly_for_each_group(redis, replica, limit):
    old = redis.client.pipeline(transaction=False)
    for number in range(1, 2_501):
        old.xadd(TOPIC, {"data": "old"}, id=f"1-{number}")
    old.execute()
    streams.add(redis, TOPIC, *streams.numbered(100))
    setup = replica(**NEVER_TRIMS, **limit)
    upkeep.leave_group(redis, setup, "done", deliverPolicy="new")
    for group, read in {"behind": 0, "halfway": 1_234}.items():
        upkeep.leave_group(redis, setup, group, deliverPolicy="new")
        counter = {"entries_read": read} if upkeep.counts_every_trim(redis) else {}
        redis.client.xgroup_setid(TOPIC, group, f"1-{read}", **counter)

    client = replica(**QUICK, **limit)
    client.subscribe(TOPIC, deliverPolicy="live")
    upkeep.wait_for_length(redis, 100)

    def lost(group):
        return client.component.metric("dropped_total", reason="trimmed", group=group)

    upkeep.wait_for_renewals(redis)
    assert [lost("behind"), lost("halfway"), lost("done")] == [2_500, 1_266, 0]


def test_the_janitor_counts_for_a_group_that_was_created_mid_stream(redis, replica):
    ids = streams.add(redis, TOPIC, *streams.numbered(20))
    setup = replica(**NEVER_TRIMS, maxLenApprox=3)
    for group in ("placed", "counted"):
        upkeep.leave_group(redis, setup, group, deliverPolicy="new")
    redis.client.xgroup_setid(TOPIC, "placed", ids[4])
    counter = {"entries_read": 2} if upkeep.counts_every_trim(redis) else {}
    redis.client.xgroup_setid(TOPIC, "counted", ids[1], **counter)

    client = replica(**QUICK, maxLenApprox=3)
    client.subscribe(TOPIC, deliverPolicy="live")
    upkeep.wait_for_length(redis, 3)
    upkeep.wait_for_renewals(redis)
    for group, lost in {"placed": 12, "counted": 15}.items():
        assert client.component.metric("dropped_total", reason="trimmed", group=group) == lost


def test_delayed_messages_and_expired_groups_on_topics_of_any_name(redis, replica):
    client = replica(**QUICK, deliverPolicy="live", inactiveThreshold="100ms", streamTTL="1s")
    topics = ["plain", "a:b", "{tag}.x", "{tag}.y", "odd}", "{}empty", "ü ber"]
    subscriptions = [client.subscribe(topic) for topic in topics]
    for topic in topics:
        client.publish(topic, f"for {topic}", deliverAfter="100ms")
    for topic, subscription in zip(topics, subscriptions, strict=True):
        assert subscription.next().text == f"for {topic}"
        subscription.close()
    for topic in topics:
        upkeep.wait_for_length(redis, 0, topic)
        wait_until(lambda topic=topic: not upkeep.groups(redis, topic), "the group to go")
    assert not client.component.events("fault")
