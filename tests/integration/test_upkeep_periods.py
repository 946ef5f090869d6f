"""The longest durations that the settings take overflow nothing in upkeep."""

import pytest

from support import upkeep
from support.upkeep import QUICK, TOPIC
from support.wait import wait_until

DECADE, CENTURY = "87600h", "876000h"
OTHER_DURATIONS = dict.fromkeys(["streamTTL", "deadLetterTTL", "inactiveThreshold"], CENTURY)


@pytest.mark.parametrize(
    "periods",
    [
        {"upkeepInterval": DECADE},
        {"upkeepInterval": CENTURY},
        {"upkeepInterval": "100ms", "leaseDuration": CENTURY},
    ],
    ids=str,
)
def test_a_very_long_period_makes_no_loop_spin(redis, replica, periods):
    # A janitor that loses its claim waits longest, so another holds the lease.
    lease = f"{upkeep.now() + 3_600_000} another"
    redis.client.hset(upkeep.key("state"), mapping={"format": 1, "janitor": lease})
    clock = replica(**QUICK, disableManager=True)
    clock.subscribe("clock")
    client = replica(**periods, **OTHER_DURATIONS, disableManager=True)
    client.subscribe(TOPIC)
    client.publish(TOPIC, "kept")
    wait_until(lambda: TOPIC in upkeep.registered(redis), "the registration")

    # Each step of upkeep checks the format of the topic's state.
    check = f"HGET {upkeep.key('state')} format"
    with upkeep.commands_seen(redis) as commands:
        upkeep.wait_for_renewals(redis, topic="clock")
    turns = commands.count(f"HGET {upkeep.key('state', 'clock')} format")
    assert commands.count(check) <= turns + 10
    assert redis.client.xlen(TOPIC) == 1
    assert not client.component.events("fault")
