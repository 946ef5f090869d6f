"""Where `new` and `all` start, and the guards that keep a work queue out of `live`."""

import pytest

from support import streams
from support.queues import TOPIC, failing, wait_until_drained
from support.wait import wait_until

durable = pytest.mark.parametrize("policy", ["new", "all"])


def close(client, subscription):
    closed = len(client.component.events("closed", topic=TOPIC))
    subscription.close()
    client.component.wait_for_event("closed", times=closed + 1, topic=TOPIC)


def leave_a_backlog(redis, client):
    """Makes a durable group with one unanswered entry and one unread."""
    subscription = client.subscribe(TOPIC, handler=None)
    client.publish(TOPIC, "unanswered")
    subscription.next()
    close(client, subscription)
    streams.add(redis, TOPIC, "unread")


def test_all_misses_nothing_when_the_publisher_starts_first(redis, replica):
    texts = streams.numbered(500)
    replica().bulk_publish(TOPIC, texts)
    assert replica().subscribe(TOPIC).wait_for(*texts) == texts
    wait_until_drained(redis)


def test_new_starts_a_missing_group_at_the_moment_of_opening(replica):
    client = replica(deliverPolicy="new")
    client.publish(TOPIC, "old")
    subscription = client.subscribe(TOPIC)
    client.publish(TOPIC, "fresh")
    assert subscription.wait_for("fresh") == ["fresh"]


@durable
def test_an_existing_group_resumes_with_what_it_has_not_acked(redis, replica, policy):
    first = replica(deliverPolicy=policy)
    subscription = first.subscribe(TOPIC)
    first.publish(TOPIC, "done")
    wait_until_drained(redis)
    close(first, subscription)
    leave_a_backlog(redis, first)
    resumed = replica(deliverPolicy=policy).subscribe(TOPIC)
    assert resumed.wait_for("unread") == ["unanswered", "unread"]


@durable
def test_a_group_that_another_client_made_keeps_its_position(redis, replica, policy):
    read, _ = streams.add(redis, TOPIC, "read", "unread")
    redis.client.xgroup_create(TOPIC, "group", read)
    assert replica(deliverPolicy=policy).subscribe(TOPIC).wait_for("unread") == ["unread"]


def test_a_subscription_can_choose_its_own_policy_and_group(pubsub):
    pubsub.publish(TOPIC, "old")
    live = pubsub.subscribe(TOPIC)
    queue = pubsub.subscribe(TOPIC, deliverPolicy="all", consumerID="billing")
    pubsub.publish(TOPIC, "fresh")
    assert queue.wait_for("fresh") == ["old", "fresh"]
    assert live.wait_for("fresh") == ["fresh"]


def test_age_drops_nothing_from_a_durable_group(redis, replica):
    redis.client.xadd(TOPIC, {"data": "ancient"}, id="1-1")
    client = replica(staleAfter="50ms", maxLag="50ms", backOff="300ms")
    client.subscribe(TOPIC, failing(ancient=1)).take(2)
    wait_until_drained(redis)
    assert client.component.metric("dropped_total") == 0
    assert client.component.events("warning", "maxLag is ignored")


@pytest.mark.parametrize(
    ("settings", "warned"),
    [
        ({"consumerID": "orders"}, True),
        ({"consumerID": "order-worker"}, True),
        ({"consumerID": "gateway-7d9f8b6c5d-x2x4z"}, False),
        ({"consumerID": "gateway-0"}, False),
        ({"consumerID": "orders", "deliverPolicy": "live"}, False),
        ({"consumerID": "orders", "deliverPolicy": "all"}, False),
    ],
)
def test_an_unset_policy_warns_unless_the_group_looks_per_pod(connect, component, settings, warned):
    connect(component, **settings).subscribe(TOPIC)
    assert bool(component.events("warning", "deliverPolicy is unset")) == warned


def test_an_unset_policy_joins_a_durable_group_as_durable(redis, replica, connect, component):
    leave_a_backlog(redis, replica())
    subscription = connect(component).subscribe(TOPIC)
    assert subscription.wait_for("unread") == ["unanswered", "unread"]
    assert component.events("opened", "durable")


def test_an_explicit_live_converts_a_group_and_says_how_to_undo_it(redis, replica):
    leave_a_backlog(redis, replica())
    live = replica(deliverPolicy="live")
    subscription = live.subscribe(TOPIC)
    live.publish(TOPIC, "fresh")
    assert subscription.wait_for("fresh") == ["fresh"]
    live.component.wait_for_event("warning", "converted")
    undo = live.component.wait_for_event("skipped", "to undo")["msg"].split("group to ")[1]
    close(live, subscription)

    redis.client.xgroup_setid(TOPIC, "group", undo.split()[0])
    assert replica().subscribe(TOPIC).wait_for("fresh") == ["unanswered", "unread", "fresh"]


def test_live_does_not_convert_a_group_that_a_durable_member_has_open(redis, replica):
    worker = replica()
    held = worker.subscribe(TOPIC, handler=None)
    worker.publish(TOPIC, "unanswered")
    held.next()
    live = replica(deliverPolicy="live")
    subscription = live.subscribe(TOPIC)
    assert live.component.events("opened", "durable")
    assert streams.pending(redis, TOPIC) == 1
    held.close()
    assert subscription.wait_for("unanswered") == ["unanswered"]


@durable
def test_a_destroyed_group_goes_on_where_it_was(redis, replica, policy):
    client = replica(deliverPolicy=policy)
    subscription = client.subscribe(TOPIC)
    client.publish(TOPIC, "before")
    wait_until_drained(redis)
    redis.client.xgroup_destroy(TOPIC, "group")
    client.publish(TOPIC, "after")
    assert subscription.wait_for("after") == ["before", "after"]


@pytest.mark.parametrize("concurrency", [1, 10])
def test_an_entry_that_fails_in_an_outage_outlives_its_group(rig, redis, replica, concurrency):
    proxy = rig.proxy(redis)
    client = replica(
        **proxy.settings, concurrency=concurrency, leaseDuration="1s", writeTimeout="1s"
    )
    subscription = client.subscribe(TOPIC, handler=None)
    client.publish(TOPIC, "held")
    held = subscription.next()

    proxy.go_silent(new_connections_too=True)
    client.component.wait_for_event("fault", "cannot renew the lease")
    held.fail()
    client.component.wait_for_metric("in_flight", 0)
    redis.client.xgroup_destroy(TOPIC, "group")
    proxy.heal()
    proxy.cut()
    assert subscription.next().text == "held"


def test_entries_trimmed_before_they_were_handled_are_counted(redis, replica):
    client = replica()
    leave_a_backlog(redis, client)
    streams.add(redis, TOPIC, "unread too", "kept")
    redis.client.xtrim(TOPIC, maxlen=1, approximate=False)

    successor = replica()
    assert successor.subscribe(TOPIC).wait_for("kept") == ["kept"]
    wait_until_drained(redis)
    # Before Redis 7.0 a stream does not say how many entries it has had, so this is a lower bound.
    counts = [3] if "entries-added" in redis.client.xinfo_stream(TOPIC) else [1, 2, 3]
    wait_until(lambda: successor.component.metric("dropped_total", reason="trimmed") in counts)
    successor.component.wait_for_event("trimmed", topic=TOPIC, group="group")
