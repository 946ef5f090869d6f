"""What a message costs Redis does not depend on a topic's other groups or on its old entries."""

import pytest

from support import cli, streams
from support.wait import wait_until
from support.watching import parked_members

UNMANAGED = {"disableManager": True, "upkeepInterval": "1h"}


def add_groups(redis, count):
    pipeline = redis.client.pipeline(transaction=False)
    for group in streams.numbered(count, "leftover"):
        pipeline.xgroup_create("book", group, "$", mkstream=True)
    pipeline.execute()


def add_a_large_entry(redis, size):
    streams.add(redis, "book", "x" * size, "small")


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
    assert calls(redis, "xinfo|groups") == 0
    # Among small entries XINFO STREAM is cheap, and `annotate` uses it.
    assert bool(calls(redis, "xinfo|stream")) == (crowd is add_groups and "annotate" in settings)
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
