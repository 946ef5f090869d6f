"""The manager removes dead pods' groups and our own leftovers, and nothing else."""

import pytest

from support import streams, upkeep
from support.upkeep import QUICK, REGISTRY, TOPIC
from support.wait import wait_for_value, wait_until

GATEWAY = {**QUICK, "deliverPolicy": "live", "inactiveThreshold": "300ms"}


@pytest.fixture
def manager(replica):
    client = replica(**GATEWAY)
    return upkeep.holder([client], "manager")


def sizes(redis):
    """Each of our keys, with the number of things that it holds."""
    count = {"hash": redis.client.hlen, "zset": redis.client.zcard, "stream": redis.client.xlen}
    kinds = {key: redis.client.type(key) for key in upkeep.own_keys(redis)}
    return {key: count[kind](key) for key, kind in kinds.items() if kind != "none"}


def test_ten_rollouts_by_kill_leave_only_the_living_pods_groups(redis, replica):
    topics = ["books", "trades"]
    worker = replica(**GATEWAY | {"deliverPolicy": "all"})
    for topic in topics:
        upkeep.leave_group(redis, worker, "durable", topic)
        redis.client.xgroup_create(topic, "built-in", "0")
        streams.add_and_take(redis, topic, "held", "app", "built-in")
    worker.component.terminate()

    def untouched():
        found = [group for topic in topics for group in redis.client.xinfo_groups(topic)]
        kept = [group for group in found if not group["name"].startswith("pod")]
        return [(group["name"], group["last-delivered-id"], group["pending"]) for group in kept]

    def start(name):
        pod = replica(**GATEWAY, consumerID=name)
        for topic in topics:
            pod.subscribe(topic, None)
            pod.publish(topic, "never answered")
        return pod

    def settled_sizes(rollout):
        living = {f"pod-{rollout}-{number}" for number in range(3)}
        for topic in topics:
            wait_for_value(
                lambda t=topic: upkeep.groups(redis, t), {"durable", "built-in"} | living
            )
        found = sizes(redis)
        return {key.replace(f"pod-{rollout}-", "pod-"): size for key, size in found.items()}

    before = untouched()
    pods = [start(f"pod-0-{number}") for number in range(3)]
    for topic in topics:
        upkeep.wait_for_renewals(redis, topic=topic)
    baseline = settled_sizes(0)
    for rollout in range(1, 11):
        for number in range(3):
            old, pods[number] = pods[number], start(f"pod-{rollout}-{number}")
            old.component.kill()
    wait_for_value(lambda: settled_sizes(10), baseline)
    assert untouched() == before


def test_entries_pending_in_a_destroyed_group_are_counted(redis, manager, replica):
    pod = replica(**GATEWAY, consumerID="pod")
    subscription = pod.subscribe(TOPIC, None)
    pod.bulk_publish(TOPIC, ["a", "b"])
    subscription.take(2)
    pod.component.kill()
    manager.component.wait_for_event("notice", "destroyed", topic=TOPIC, group="pod")
    assert manager.component.metric("dropped_total", reason="stale", group="pod") == 2
    assert streams.stored(redis, TOPIC) == ["a", "b"]


@pytest.mark.parametrize("threshold", ["1h", "0"])
def test_a_group_goes_by_its_own_members_threshold(redis, manager, replica, threshold):
    upkeep.leave_group(redis, replica(**GATEWAY | {"inactiveThreshold": threshold}), "patient")
    upkeep.leave_group(redis, manager, "hasty")
    wait_until(lambda: "hasty" not in upkeep.groups(redis), "the hasty group to go")
    upkeep.wait_for_rounds(redis, manager)
    assert upkeep.groups(redis) == {"patient"}


def test_a_live_group_with_a_foreign_consumer_or_an_idle_member_stays(redis, replica):
    client = replica(**GATEWAY, disableManager=True)
    client.subscribe(TOPIC, consumerID="idle")
    upkeep.leave_group(redis, client, "rolled-back")
    redis.client.xgroup_createconsumer(TOPIC, "rolled-back", "built-in")
    upkeep.leave_group(redis, client, "dead")
    manager = replica(**GATEWAY)
    manager.component.wait_for_event("notice", "destroyed", group="dead")
    upkeep.wait_for_rounds(redis, manager)
    assert upkeep.groups(redis) == {"idle", "rolled-back"}


@pytest.mark.parametrize("policy", ["live", "all"])
def test_nothing_of_ours_outlasts_a_deleted_stream(redis, manager, replica, policy):
    pod = replica(**QUICK | {"upkeepInterval": "20ms"}, deliverPolicy=policy, streamTTL="1h")
    pod.subscribe(TOPIC, None)
    pod.publish(TOPIC, "a")
    manager.component.wait_for_metric("stream_length", 1, topic=TOPIC)
    pod.component.kill()
    redis.client.delete(TOPIC)
    wait_for_value(lambda: upkeep.own_keys(redis), {REGISTRY + "registry"})


def test_a_topic_is_forgotten_after_its_last_group(redis, manager):
    upkeep.leave_group(redis, manager, "pod")
    wait_for_value(lambda: upkeep.own_keys(redis), {REGISTRY + "registry"})
    assert upkeep.groups(redis) == set()


def test_state_of_a_later_format_is_left_alone(redis, replica):
    upkeep.leave_group(redis, replica(**GATEWAY, disableManager=True), "pod")
    redis.client.hset(upkeep.key("state"), "format", 2)
    manager = replica(**GATEWAY)
    manager.component.wait_for_event("fault", "has format 2; this version reads 1")
    upkeep.wait_for_rounds(redis, manager, count=10)
    assert upkeep.groups(redis) == {"pod"}
