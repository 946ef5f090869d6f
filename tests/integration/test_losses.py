"""What counts as trimmed before a group read it: all that can be proved, and nothing else."""

import pytest

from support import streams, upkeep
from support.cli import Operator, columns
from support.queues import wait_until_drained
from support.sentinel import Sentinels
from support.upkeep import QUICK, TOPIC
from support.wait import wait_until

# The member reads two entries at a time, and neither gives them up nor loses its lease.
SLOW = {"concurrency": 1, "queueDepth": 1, "staleAfter": "1h", "leaseDuration": "2s"}


def lost(client, group="group"):
    return client.component.metric("dropped_total", reason="trimmed", group=group)


def handle(redis, client, count):
    """Opens the group, handles that many new messages, and closes it."""
    subscription = client.subscribe(TOPIC)
    texts = streams.numbered(count)
    client.bulk_publish(TOPIC, texts)
    subscription.wait_for(*texts)
    wait_until_drained(redis)
    subscription.close()
    client.component.wait_for_event("closed")


def forget_entries_read(redis, read):
    """Does to the group what a restart does on Redis 7.0, on any version that has the count."""
    (group,) = redis.client.xinfo_groups(TOPIC)
    if upkeep.counts_every_trim(redis):
        redis.client.xgroup_setid(TOPIC, "group", group["last-delivered-id"], entries_read=read)


@pytest.mark.parametrize("limit", [{"trimAcked": True}, {"maxLenApprox": 5}], ids=str)
@pytest.mark.parametrize("fault", ["restart", "failover"])
def test_handled_entries_are_no_loss_after_redis_forgot_its_count(rig, fault, limit):
    redis = rig.redis(aof=True) if fault == "restart" else Sentinels(rig)
    first = rig.instance(rig.component(), redis.settings, deliverPolicy="all", disableManager=True)
    handle(redis, first, 200)
    first.component.kill()
    unread = streams.numbered(5, "unread")
    streams.add(redis, TOPIC, *unread)
    redis.restart() if fault == "restart" else redis.failover()

    second = rig.instance(rig.component(), redis.settings, deliverPolicy="all", **QUICK, **limit)
    second.subscribe(TOPIC, consumerID="janitor", deliverPolicy="new")
    upkeep.wait_for_length(redis, 5)
    assert second.subscribe(TOPIC).wait_for(*unread) == unread
    upkeep.wait_for_renewals(redis)
    assert lost(second) == 0
    assert not second.component.events("trimmed")


def test_handled_entries_are_not_counted_as_skipped_after_redis_forgot_its_count(redis, replica):
    client = replica(deliverPolicy="live")
    handle(redis, client, 200)
    streams.add(redis, TOPIC, *streams.numbered(5, "unread"))
    forget_entries_read(redis, 0)
    client.subscribe(TOPIC)
    assert client.component.wait_for_event("skipped")["count"] == 5


@pytest.mark.parametrize(("trimmed", "counted"), [(0, 0), (5, 1)])
def test_a_count_that_has_fallen_back_gives_a_lower_bound(rig, redis, replica, trimmed, counted):
    streams.add(redis, TOPIC, *streams.numbered(205))
    Operator(rig, redis)("group create", TOPIC)
    redis.client.xreadgroup("group", "reader", {TOPIC: ">"}, count=200, noack=True)
    forget_entries_read(redis, 0)
    streams.add(redis, TOPIC, "kept")
    redis.client.xtrim(TOPIC, maxlen=6 - trimmed, approximate=False)

    client = replica(**QUICK)
    assert len(client.subscribe(TOPIC).wait_for("kept")) == 6 - trimmed
    upkeep.wait_for_renewals(redis)
    assert lost(client) == counted


def test_each_trim_by_another_client_is_counted_once(rig, redis, replica):
    operator = Operator(rig, redis)
    streams.add(redis, TOPIC, *streams.numbered(20))
    operator("group create", TOPIC)
    client = replica(**QUICK)
    client.subscribe(TOPIC, consumerID="janitor", deliverPolicy="new")
    exact = upkeep.counts_every_trim(redis)
    for length, total in [(15, 5 if exact else 1), (12, 8 if exact else 2)]:
        redis.client.xtrim(TOPIC, maxlen=length, approximate=False)
        upkeep.wait_for_renewals(redis)
        assert lost(client) == total
    assert ("group", total) in columns(operator("inspect")["groups"], "group", "trimmed_unread")


def test_what_a_publisher_trims_ahead_of_a_slow_live_subscriber_is_counted(redis, replica):
    # Neither instance is a janitor in time, so the member alone must notice.
    quiet = {"upkeepInterval": "1h", "deliverPolicy": "live"}
    client = replica(**quiet, **SLOW)
    subscription = client.subscribe(TOPIC, None)
    publisher = replica(**quiet, maxLenApprox=100)
    texts = streams.numbered(900)
    publisher.bulk_publish(TOPIC, texts[:50])
    delivery = subscription.next()
    members, leases = f"{upkeep.key('members')}:group", set()
    wait_until(lambda: leases.add(str(redis.client.hgetall(members))) or len(leases) > 2)
    publisher.bulk_publish(TOPIC, texts[50:])
    wait_until(lambda: redis.client.xlen(TOPIC) <= 200, "the trim")

    while delivery.text != texts[-1]:
        delivery.ack()
        delivery = subscription.next()
    missed = len(texts) - len(subscription.texts)
    assert missed > 600
    client.component.wait_for_event("trimmed", topic=TOPIC, group="group")
    assert lost(client) == missed if upkeep.counts_every_trim(redis) else 0 < lost(client) <= missed


def test_a_janitor_counts_exactly_for_a_slow_live_subscriber(redis, replica):
    client = replica(**(QUICK | SLOW), deliverPolicy="live", maxLenApprox=100)
    subscription = client.subscribe(TOPIC, None)
    texts = streams.numbered(848)
    streams.add(redis, TOPIC, *texts)
    delivery = subscription.next()
    upkeep.wait_for_length(redis, 100)
    while delivery.text != texts[-1]:
        delivery.ack()
        delivery = subscription.next()
    client.component.wait_for_metric(
        "dropped_total", len(texts) - len(subscription.texts), reason="trimmed"
    )


def test_a_live_group_with_no_member_loses_nothing(redis, replica):
    client = replica(**QUICK, deliverPolicy="live", maxLenApprox=2)
    upkeep.leave_group(redis, client, "group")
    streams.add(redis, TOPIC, *streams.numbered(10))
    upkeep.wait_for_length(redis, 2)
    client.subscribe(TOPIC)
    upkeep.wait_for_renewals(redis)
    assert lost(client) == 0


def test_a_reset_into_what_is_trimmed_is_no_loss(rig, redis, replica):
    operator = Operator(rig, redis)
    streams.add(redis, TOPIC, *streams.numbered(10))
    operator("group create", TOPIC)
    redis.client.xtrim(TOPIC, maxlen=2, approximate=False)
    operator("group reset", TOPIC, "--to", "start", "--yes")
    client = replica(**QUICK)
    assert client.subscribe(TOPIC).wait_for("m10") == ["m9", "m10"]
    upkeep.wait_for_renewals(redis)
    assert lost(client) == 0
