"""A parked member shares a group with a member of a release that knows nothing of parking."""

from support import streams
from support.wait import wait_for_value
from support.watching import PARKS_SOON, parked_members, wait_until_parked


def join(rig, redis, program=None, **options):
    component = rig.component(program=program)
    client = rig.instance(component, redis.settings, deliverPolicy="all", **PARKS_SOON)
    return component, client.subscribe("book", **options)


def test_a_parked_member_inherits_from_a_release_that_is_killed(rig, redis, release):
    old, holder = join(rig, redis, release.program, handler=None)
    new, heir = join(rig, redis)
    wait_until_parked(redis, "book")
    renewals = redis.client.info("commandstats")["cmdstat_time"]["calls"]
    wait_for_value(
        lambda: redis.client.info("commandstats")["cmdstat_time"]["calls"] > renewals + 20, True
    )
    assert parked_members(redis, "book") == 1
    assert not new.events("warning", "lapsed")

    streams.add(redis, "book", "m1")  # The release is blocked in a read, so it gets this.
    holder.next()
    old.kill()
    assert heir.wait_for("m1") == ["m1"]
    streams.wait_until_acked(redis, "book")


def test_a_release_inherits_within_a_short_lease_from_a_member_that_was_parked(rig, redis, release):
    new, holder = join(rig, redis, handler=None)
    wait_until_parked(redis, "book")
    streams.add(redis, "book", "m1")
    holder.next()
    new.kill()
    _, heir = join(rig, redis, release.program)
    assert heir.wait_for("m1", timeout=10) == ["m1"]  # The parked lease was of 15 s.
