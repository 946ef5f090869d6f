"""How instances' limits are recorded with a topic, and how they lapse."""

import pytest

from support import streams, upkeep
from support.queues import DEAD_LETTERS, fail_all
from support.upkeep import QUICK, TOPIC
from support.wait import wait_for_value, wait_until

HASTY = {**QUICK, "upkeepInterval": "10ms"}
HOUR, TWO_HOURS = "want:streamTTL:3600000", "want:streamTTL:7200000"


def stored_limits(redis, topic=TOPIC):
    return {field for field in redis.client.hkeys(upkeep.key("state", topic)) if "want:" in field}


def script_calls(redis):
    stats = redis.client.info("commandstats")
    return sum(stats.get(f"cmdstat_{name}", {}).get("calls", 0) for name in ("eval", "evalsha"))


def test_a_publisher_with_no_limit_lets_an_old_one_lapse(redis, replica):
    before = replica(**HASTY, streamTTL="1h")
    before.publish(TOPIC, "a")
    wait_for_value(lambda: stored_limits(redis), {HOUR})
    before.component.kill()
    after = replica(**HASTY)

    def lapsed():
        after.publish(TOPIC, "b")
        return not stored_limits(redis)

    wait_until(lapsed, "the limit to lapse")


def test_a_publisher_with_no_limit_announces_once_a_period_and_leaves_nothing(redis, replica):
    client = replica(upkeepInterval="1h", leaseDuration="1h", disableManager=True)
    before = script_calls(redis)
    for text in streams.numbered(50):
        client.publish(TOPIC, text)
    assert script_calls(redis) - before < 10
    assert not upkeep.registered(redis)
    assert not redis.client.exists(upkeep.key("state"))


@pytest.mark.parametrize("now", [{"deadLetterTTL": "2h"}, {}], ids=["longer", "removed"])
def test_a_changed_dead_letter_ttl_reaches_earlier_dead_letters(redis, replica, now):
    before = replica(**HASTY, maxDeliver=1, deadLetterTTL="1h")
    before.subscribe(TOPIC, fail_all)
    before.publish(TOPIC, "poison")
    wait_for_value(lambda: stored_limits(redis, DEAD_LETTERS), {"want:deadLetterTTL:3600000"})
    streams.wait_until_acked(redis, TOPIC)
    before.component.kill()
    replica(**HASTY, maxDeliver=1, **now).subscribe(TOPIC)
    expected = {"want:deadLetterTTL:7200000"} if now else set()
    wait_for_value(lambda: stored_limits(redis, DEAD_LETTERS), expected)


def test_a_dead_letter_stream_that_does_not_exist_gets_no_state(redis, replica):
    client = replica(**QUICK, deadLetterTTL="1h", streamTTL="1h", disableManager=True)
    client.subscribe(TOPIC)
    upkeep.wait_for_renewals(redis)
    assert upkeep.registered(redis) == {TOPIC}
    assert not redis.client.keys(f"*{DEAD_LETTERS}*")


def test_a_longer_limit_that_expired_in_an_outage_gets_time_to_be_restated(redis, replica):
    redis.client.hset(upkeep.key("state"), mapping={"format": 1, TWO_HOURS: 1})
    redis.client.xadd(TOPIC, {"data": "kept"}, id=f"{upkeep.now() - 5_400_000}-0")
    replica(**QUICK | {"upkeepInterval": "500ms"}, streamTTL="1h").subscribe(TOPIC)
    wait_until(lambda: HOUR in stored_limits(redis), "the shorter limit")
    upkeep.wait_for_renewals(redis, count=2)
    assert streams.stored(redis, TOPIC) == ["kept"]

    replica(**QUICK, streamTTL="2h").publish(TOPIC, "back")
    wait_until(lambda: int(redis.client.hget(upkeep.key("state"), TWO_HOURS)) > 0, "its renewal")


def test_a_topic_that_is_no_stream_gets_no_state_and_is_given_up(redis, replica):
    client = replica(**HASTY, streamTTL="1h", disableManager=True)
    client.publish(TOPIC, "a")
    wait_until(lambda: TOPIC in upkeep.registered(redis), "the registration")
    redis.client.pipeline().set(TOPIC, "text").delete(upkeep.key("state")).execute()
    client.component.wait_for_event("fault", "cannot register")

    def refusals():
        return redis.client.info("errorstats")["errorstat_WRONGTYPE"]["count"]

    def given_up():
        before = refusals()
        upkeep.wait_for_renewals(redis, count=1, topic="clock")
        return refusals() == before

    client.subscribe("clock")
    wait_until(given_up, "the retries to stop")
    assert not redis.client.exists(upkeep.key("state"))
