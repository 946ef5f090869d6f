"""Upkeep while Redis's clock steps, and with entry IDs that do not follow it."""

import pytest

from support import streams, upkeep
from support.stepping_clock import SteppingRedis
from support.upkeep import QUICK, TOPIC

HOUR = 3_600


@pytest.fixture
def redis(rig):
    return SteppingRedis(rig)


def kill_and_step(redis, holder, seconds):
    """The holder dies first, so that its lease is one from before the step."""
    holder.component.kill()
    redis.step(seconds)


@pytest.mark.parametrize("seconds", [-HOUR, HOUR])
def test_a_new_manager_takes_over_and_delays_go_on(redis, replica, seconds):
    first = upkeep.holder([replica(**QUICK)], "manager")
    kill_and_step(redis, first, seconds)
    second = replica(**QUICK)
    subscription = second.subscribe(TOPIC)
    second.publish(TOPIC, "delayed", deliverAfter="100ms")
    assert subscription.next().text == "delayed"
    upkeep.holder([second], "manager")


@pytest.mark.parametrize("seconds", [-HOUR, HOUR])
def test_a_new_janitor_takes_over(redis, replica, seconds):
    settings = {**QUICK, "maxLenApprox": 1, "disableManager": True}
    first = replica(**settings)
    first.subscribe(TOPIC)
    kill_and_step(redis, upkeep.holder([first], "janitor"), seconds)
    second = replica(**settings, consumerID="other")
    second.subscribe(TOPIC)
    second.bulk_publish(TOPIC, ["a", "b"])  # A publish trims only whole nodes, so both stay.
    upkeep.wait_for_length(redis, 1)


def test_a_lease_that_an_older_version_wrote_is_respected(redis, replica):
    first = upkeep.holder([replica(**QUICK)], "manager")
    kill_and_step(redis, first, -HOUR)
    lease = f"{upkeep.now() + HOUR * 1000} older"
    redis.client.hset(upkeep.REGISTRY + "registry", "manager", lease)
    replica(**QUICK).subscribe(TOPIC)
    upkeep.wait_for_renewals(redis, count=8)
    assert redis.client.hget(upkeep.REGISTRY + "registry", "manager") == lease


def test_a_forward_step_does_not_destroy_a_live_group_that_has_a_member(redis, replica):
    manager = upkeep.holder([replica(**(QUICK | {"leaseDuration": "20s"}))], "manager")
    pod = replica(deliverPolicy="live", disableManager=True)
    pod.subscribe(TOPIC)
    manager.component.wait_for_metric("group_members", 1, group="group")
    pod.component.suspend()  # So that the manager sees the lapsed lease before it is renewed.
    redis.step(2 * HOUR)
    upkeep.wait_for_rounds(redis, manager)
    pod.component.resume()
    assert upkeep.groups(redis) == {"group"}
    assert not manager.component.events("notice", "destroyed")


def test_trim_acked_goes_on_after_a_step_back(redis, replica):
    client = replica(**QUICK, trimAcked=True)
    subscription = client.subscribe(TOPIC)
    for text in ("before", "after"):
        client.publish(TOPIC, text)
        subscription.wait_for(text)
        upkeep.wait_for_length(redis, 0)
        redis.step(-HOUR)


def test_trim_acked_removes_entries_whose_ids_are_ahead_of_the_clock(redis, replica):
    subscription = replica(**QUICK, trimAcked=True).subscribe(TOPIC)
    redis.client.xadd(TOPIC, {"data": "ahead"}, id=f"{upkeep.now() + HOUR * 1000}-0")
    subscription.wait_for("ahead")
    upkeep.wait_for_length(redis, 0)


def test_trim_acked_spares_a_new_entry_whose_id_is_behind_the_clock(redis, replica):
    client = replica(**(QUICK | {"leaseDuration": "1h"}), trimAcked=True)
    subscription = client.subscribe(TOPIC)
    redis.client.xadd(TOPIC, {"data": "behind"}, id="1-1")
    subscription.wait_for("behind")
    streams.wait_until_acked(redis, TOPIC)
    upkeep.holder([client], "janitor")
    # So long a lease is seldom renewed, but each turn writes it again if it is gone.
    for _ in range(3):
        redis.client.hdel(upkeep.key("state"), "janitor")
        upkeep.wait_for_renewals(redis, count=0)
    assert streams.stored(redis, TOPIC) == ["behind"]
