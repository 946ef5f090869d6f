"""An idle manager looks seldom, and nothing is the worse for it."""

import pytest

from support import streams, upkeep
from support.upkeep import REGISTRY, TOPIC
from support.wait import wait_for_value


@pytest.mark.parametrize("disabled", [False, True])
def test_a_publisher_produces_what_is_due_before_the_manager_looks(redis, replica, disabled):
    redis.client.hset(REGISTRY + "registry", "manager", f"{upkeep.now() + 3_600_000} never-looks")
    client = replica(disableManager=disabled)
    due = upkeep.now() + 1_000
    texts = streams.numbered(250)
    client.bulk_publish(TOPIC, texts, deliverAt=upkeep.rfc3339(due))
    client.publish(TOPIC, "next", deliverAfter="1500ms")
    client.publish(TOPIC, "distant", deliverAfter="1h")
    wait_for_value(lambda: streams.stored(redis, TOPIC), [*texts, "next"])
    assert upkeep.millis(redis.client.xrange(TOPIC, count=1)[0][0]) >= due


def test_an_idle_manager_finds_the_message_of_a_publisher_that_died(redis, replica):
    manager = upkeep.holder([replica(leaseDuration="1h", upkeepInterval="1h")], "manager")
    publisher = replica(disableManager=True)
    publisher.publish(TOPIC, "orphan", deliverAfter="2s")
    publisher.component.kill()
    manager.component.wait_for_metric("published_total", 1, topic=TOPIC)


def test_a_parked_member_that_leaves_an_entry_unread_counts_as_gone(redis, replica):
    redis.client.xgroup_create(TOPIC, "group", "0", mkstream=True)
    redis.client.xgroup_createconsumer(TOPIC, "group", "dapr-rs:killed")
    record = f"all {upkeep.now() + 300_000} 3600000"
    redis.client.hset(upkeep.key("state"), mapping={"format": 1, "group:group": record})
    redis.client.hset(REGISTRY + "topics", TOPIC, "stamp")
    component = replica(**upkeep.QUICK).component
    component.wait_for_metric("group_members", 1, group="group")
    streams.add(redis, TOPIC, "unread")
    component.wait_for_metric("alert", 1, alert="unattended_backlog", group="group")
    component.wait_for_metric("group_members", 0, group="group")
