"""A release that knows no duplicateWindow, beside publishers that use it."""

from support import streams, upkeep
from support.upkeep import QUICK, TOPIC


def test_a_releases_upkeep_leaves_what_was_seen(rig, redis, replica, release):
    old = replica(rig.component(program=release.program), **QUICK, trimAcked=True)
    upkeep.holder([old], "manager")
    subscription = old.subscribe(TOPIC)
    new = replica(duplicateWindow="1h", disableManager=True)

    def publish():
        new.publish(TOPIC, "now", idempotencyKey="now")
        new.publish(TOPIC, "later", idempotencyKey="later", deliverAfter="50ms")

    publish()
    assert subscription.wait_for("later") == ["now", "later"]
    upkeep.wait_for_length(redis, 0)
    upkeep.wait_for_rounds(redis, old)
    publish()
    assert new.component.metric("duplicates_total") == 2
    assert streams.stored(redis, TOPIC) == []
