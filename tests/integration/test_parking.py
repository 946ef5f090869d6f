"""An idle member takes a long lease, and every guarantee stays."""

import pytest

from support import streams, upkeep
from support.wait import wait_until
from support.watching import PARKS_SOON, parked_members, wait_until_parked

MEMBERS = f"{upkeep.key('members', 'book')}:group"


def redis_millis(redis):
    seconds, micros = redis.client.time()
    return seconds * 1000 + micros // 1000


def lease_left(redis):
    """Of the only member, in milliseconds."""
    (lease,) = (v for k, v in redis.client.hgetall(MEMBERS).items() if k.startswith("dapr-rs:"))
    return int(lease.split("|")[0]) - redis_millis(redis)


def test_a_member_holds_entries_only_under_a_short_lease(redis, replica):
    subscription = replica(**PARKS_SOON).subscribe("book", handler=None)
    wait_until_parked(redis, "book")
    assert lease_left(redis) > 2_000
    streams.add(redis, "book", "m1")
    delivery = subscription.next()
    assert parked_members(redis, "book") == 0
    assert lease_left(redis) <= 500
    delivery.ack()
    wait_until_parked(redis, "book")


def test_nobody_parks_while_a_peer_holds_an_entry_so_its_death_is_noticed(redis, replica):
    first = replica(**PARKS_SOON)
    holder = first.subscribe("book", handler=None)
    streams.add(redis, "book", "m1")
    holder.next()
    survivor = replica(**PARKS_SOON).subscribe("book")
    replica(**PARKS_SOON).subscribe("other")
    wait_until_parked(redis, "other")
    assert parked_members(redis, "book") == 0
    first.component.kill()
    survivor.wait_for("m1")


def test_a_member_that_died_parked_does_not_cause_a_replay(redis, replica):
    first = replica(deliverPolicy="live", **PARKS_SOON)
    first.subscribe("book")
    wait_until_parked(redis, "book")
    first.component.kill()
    (old,) = streams.add(redis, "book", "old")
    wait_until(lambda: redis_millis(redis) > int(old.split("-")[0]) + 600, "a lease to pass")

    second = replica(deliverPolicy="live", **PARKS_SOON)
    subscription = second.subscribe("book")
    second.publish("book", "fresh")
    assert subscription.wait_for("fresh") == ["fresh"]


def test_a_newcomer_finds_out_within_a_lease_that_a_parked_member_is_dead(redis, replica):
    first = replica(leaseDuration="2s")
    first.subscribe("book")
    wait_until_parked(redis, "book")
    first.component.kill()
    replica(**PARKS_SOON).subscribe("book")
    wait_until(lambda: len(streams.consumers(redis, "book")) == 1, "the dead member to go")


@pytest.mark.parametrize(
    "mishap", ["FLUSHALL", "XGROUP DESTROY book group", "CLIENT KILL SKIPME yes"]
)
def test_a_parked_member_gets_what_follows_a_mishap(redis, replica, mishap):
    subscription = replica(**PARKS_SOON).subscribe("book")
    streams.add(redis, "book", "before")
    subscription.wait_for("before")
    wait_until_parked(redis, "book")
    redis.client.execute_command(*mishap.split())
    streams.add(redis, "book", "after")
    assert subscription.wait_for("after") == ["before", "after"]
