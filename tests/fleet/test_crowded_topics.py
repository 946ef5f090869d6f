"""What a message costs Redis does not depend on a topic's other groups or on its old entries."""

import itertools

import pytest

from support import cli, streams, upkeep
from support.wait import wait_for_value, wait_until
from support.watching import parked_members

UNMANAGED = {"disableManager": True, "upkeepInterval": "1h"}


def add_groups(redis, count):
    pipeline = redis.client.pipeline(transaction=False)
    for group in streams.numbered(count, "leftover"):
        pipeline.xgroup_create("book", group, "$", mkstream=True)
    pipeline.execute()


def add_a_large_entry(redis, size):
    streams.add(redis, "book", "x" * size, "small")


def add_both(redis, size):
    add_a_large_entry(redis, size)
    add_groups(redis, 60)


def calls(redis, command):
    stats = redis.client.info("commandstats")
    return sum(row["calls"] for name, row in stats.items() if name.startswith(f"cmdstat_{command}"))


@pytest.mark.parametrize(
    ("crowd", "size"),
    [
        (add_groups, 2_000),
        (add_groups, 20_000),
        (add_a_large_entry, 3_000_000),
        (add_a_large_entry, 30_000_000),
        (add_both, 3_000_000),
    ],
)
@pytest.mark.parametrize(
    "settings", [{}, {"annotate": True}, {"annotate": True, "subscribeType": "key_shared"}], ids=str
)
def test_reads_and_syncs_do_not_copy_them(redis, replica, crowd, size, settings):
    crowd(redis, size)
    subscription = replica(deliverPolicy="new", **settings, **UNMANAGED).subscribe("book")
    streams.add(redis, "book", "first")
    subscription.wait_for("first")
    redis.client.config_resetstat()
    for text in streams.numbered(200):
        streams.add(redis, "book", text)
        subscription.wait_for(text)
    wait_until(lambda: calls(redis, "xgroup"), "a sync")
    assert calls(redis, "xinfo|groups") + calls(redis, "xinfo|stream") == 0
    assert calls(redis, "xinfo|consumers") > 0


def test_idle_groups_park_and_wake_without_listing_each_other(redis, replica):
    client = replica(leaseDuration="4s", **UNMANAGED)
    add_groups(redis, 500)
    groups = streams.numbered(100, "pod")
    subscriptions = [client.subscribe("book", wait=False, consumerID=group) for group in groups]
    wait_until(lambda: all(parked_members(redis, "book", group) for group in groups), "parking")
    redis.client.config_resetstat()
    streams.add(redis, "book", "m1")
    for subscription in subscriptions:
        subscription.wait_for("m1")
    assert calls(redis, "xinfo|groups") == 0
    assert calls(redis, "xinfo|consumers") >= len(groups)
    assert redis.connections() <= 5


@pytest.mark.parametrize("command", [["inspect"], ["group prune", "--idle=1ms", "--yes"]])
def test_a_command_lists_the_groups_once_and_not_for_each(rig, redis, command):
    add_groups(redis, 2_000)
    redis.client.xadd("book", {"data": "unread"}, id="1-1")
    redis.client.config_resetstat()
    report = cli.Operator(rig, redis)(command[0], "book", *command[1:])
    assert cli.columns(report["groups"], "lag") == [(1,)] * 2_000
    assert calls(redis, "xinfo|groups") <= 3  # Two are for checking what the server allows.
    assert calls(redis, "memory") <= 1
    assert redis.client.xinfo_stream("book")["groups"] == (0 if "--yes" in command else 2_000)


def listings_in_scripts(redis, work):
    """How often a script lists the topic's groups while `work` runs."""
    with redis.connect() as watcher, watcher.monitor() as monitor:
        work()
        redis.client.echo("done")
        seen = itertools.takewhile(lambda each: each["command"] != "ECHO done", monitor.listen())
        commands = [each["command"] for each in seen if each["client_type"] == "lua"]
    return commands.count("XINFO GROUPS book")


@pytest.mark.parametrize("policy", ["live", "new"])
@pytest.mark.parametrize("count", [5_100, 100])
def test_no_script_lists_a_very_crowded_topic_to_open_or_reopen_it(redis, replica, policy, count):
    add_groups(redis, count)
    client = replica(deliverPolicy=policy, **UNMANAGED)

    def open_close_and_reopen():
        first = client.subscribe("book")
        client.publish("book", "m1")
        client.component.wait_for_metric("acked_total", 1)
        first.close()
        client.component.wait_for_event("closed")
        streams.add(redis, "book", "m2", "m3")
        second = client.subscribe("book")
        client.publish("book", "m4")
        assert second.wait_for("m4") == (["m4"] if policy == "live" else ["m2", "m3", "m4"])

    assert bool(listings_in_scripts(redis, open_close_and_reopen)) == (count == 100)
    skips = [event["count"] for event in client.component.events("skipped")]
    assert skips == ([2] if policy == "live" else [])


def test_a_very_crowded_topic_opens_even_if_the_listing_does_not_arrive(rig, redis, component):
    add_groups(redis, 5_100)
    redis.client.xgroup_create("book", "group", "$")
    streams.add(redis, "book", "waiting")
    proxy = rig.proxy(redis)
    listing = proxy.cut_reply("XINFO", request_has="book")
    client = rig.instance(component, proxy.settings, deliverPolicy="new", **UNMANAGED)
    assert client.subscribe("book").wait_for("waiting") == ["waiting"]
    listing.wait()


def test_a_very_crowded_topic_counts_a_trim_and_gets_its_group_back(redis, replica):
    add_groups(redis, 5_100)
    client = replica(deliverPolicy="new", **UNMANAGED)
    client.subscribe("book").close()
    client.component.wait_for_event("closed")
    streams.add(redis, "book", "m1", "m2", "m3")
    redis.client.xtrim("book", 1, approximate=False)
    subscription = client.subscribe("book")
    assert client.component.wait_for_event("trimmed")["count"] == 2

    streams.wait_until_acked(redis, "book")
    both = redis.client.pipeline(transaction=True)
    both.xgroup_destroy("book", "group").xadd("book", {"data": "m4"}).execute()
    assert subscription.wait_for("m4") == ["m3", "m4"]


def test_a_very_crowded_topics_checkpoint_follows_the_cursor(redis, replica):
    """After a restart of Redis, a checkpoint that stood still would count read entries as lost."""
    add_groups(redis, 5_100)
    client = replica(deliverPolicy="new", **UNMANAGED)
    subscription = client.subscribe("book")
    *_, last_id = streams.add(redis, "book", *streams.numbered(30))
    subscription.wait_for("m30")

    def checkpoint_after_more_syncs():
        client.pause()
        client.resume()
        return redis.client.hget(upkeep.key("state", "book"), "lost:group").split()[3:5]

    wait_for_value(checkpoint_after_more_syncs, [last_id, "30"], timeout=120)


def test_what_a_leaving_member_handled_after_the_listing_is_no_skip(rig, redis, replica, component):
    add_groups(redis, 5_100)
    old = replica(deliverPolicy="live", staleAfter="1m", concurrency=1, queueDepth=1, **UNMANAGED)
    leaving = old.subscribe("book", handler=None)
    streams.add(redis, "book", *streams.numbered(5))

    def handle_and_leave():
        for _ in range(5):
            leaving.next().ack()
        old.component.wait_for_metric("acked_total", 5)
        leaving.close()
        old.component.wait_for_event("closed")

    proxy = rig.proxy(redis)
    listing = proxy.hold_reply(handle_and_leave, "XINFO", request_has="book")
    rig.instance(component, proxy.settings, deliverPolicy="live", **UNMANAGED).subscribe("book")
    listing.wait()
    assert component.events("skipped") == []


def test_prune_makes_no_listing_for_a_group_that_is_in_use(rig, redis):
    add_groups(redis, 60)
    streams.add(redis, "book", "m1", "m2")
    for group in streams.numbered(60, "leftover"):
        redis.client.xreadgroup(group, group, {"book": ">"}, count=1)
    operator = cli.Operator(rig, redis)
    assert listings_in_scripts(redis, lambda: operator("group prune", "book", "--yes")) == 0
    assert redis.client.xinfo_stream("book")["groups"] == 60


@pytest.mark.parametrize("annotate", [False, True])
def test_no_backward_search_starts_before_the_first_entry(redis, replica, annotate):
    """Redis would go through the whole stream for it."""
    streams.add(redis, "book", *streams.numbered(20))
    client = replica(deliverPolicy="all", annotate=annotate, **UNMANAGED)
    with upkeep.commands_seen(redis) as commands:
        client.subscribe("book").wait_for("m20")
    assert {each.split()[2] for each in commands if each.startswith("XREVRANGE book ")} == {"+"}
