"""Large jobs reach Redis in short steps."""

import re

import grpc
import pytest

from support import streams, upkeep
from support.cli import Operator, columns
from support.upkeep import QUICK, TOPIC
from support.wait import wait_until


def calls(redis, *commands):
    stats = redis.client.info("commandstats")
    return sum(stats.get(f"cmdstat_{name}", {}).get("calls", 0) for name in commands)


@pytest.mark.parametrize("oldest", [1, 5_003], ids=["beyond_the_bound", "within_it"])
def test_a_survey_counts_once_for_all_groups_that_have_no_lag(rig, redis, replica, oldest):
    redis.client.eval(
        "for i = 1, 6000 do redis.call('XADD', KEYS[1], '1-' .. i, 'data', 'x') end", 1, TOPIC
    )
    deleted = 5_990
    cursors = {f"pod{n}": oldest + n * (6_000 - oldest) // 100 for n in range(100)}
    cursors |= {"twin": cursors["pod90"], "on-a-gap": deleted, "done": 6_000}
    for group, cursor in cursors.items():
        redis.client.xgroup_create(TOPIC, group, f"1-{cursor}")
    redis.client.xgroup_create(TOPIC, "unstarted", "0")
    redis.client.xdel(TOPIC, f"1-{deleted}")
    lags = {group: min(6_000 - at - (at < deleted), 5_000) for group, at in cursors.items()}
    lags["unstarted"] = 5_999

    report = Operator(rig, redis)("inspect", TOPIC)
    assert dict(columns(report["groups"], "group", "lag")) == lags
    # One walk in pages of 10, and a look at each group's next entry.
    assert calls(redis, "xrange", "xrevrange") <= 500 + len(lags)

    redis.client.hset(upkeep.REGISTRY + "topics", TOPIC, "stamp")
    manager = replica(**QUICK | {"upkeepInterval": "1s", "leaseDuration": "10s"}).component
    for group in ("pod0", "pod50", "pod99"):
        manager.wait_for_metric("group_lag", lags[group], group=group)


def argument_counts(redis):
    """Of each script in the slow log, which keeps 31 arguments and says how many more there are."""
    entries = redis.client.execute_command("SLOWLOG", "GET", 100_000)
    more = [re.match(r"\.\.\. \((\d+) more arguments", entry[3][-1]) for entry in entries]
    return [31 + int(match[1]) for match in more if match]


def test_a_bulk_of_delayed_messages_is_stored_in_steps_and_keeps_its_order(redis, replica):
    client = replica(disableManager=True)
    redis.client.config_set("slowlog-max-len", 100_000)
    redis.client.config_set("slowlog-log-slower-than", 0)
    texts = streams.numbered(2_001)
    assert not client.bulk_publish(TOPIC, texts, deliverAfter="1ms").failed_entries
    assert 0 < max(argument_counts(redis)) <= 3_000
    assert redis.client.zcard(upkeep.key("schedule")) == len(texts)
    assert client.component.metric("scheduled_total", topic=TOPIC) == len(texts)

    replica()
    upkeep.wait_for_length(redis, len(texts))
    assert streams.stored(redis, TOPIC) == texts


def test_a_step_whose_reply_was_lost_is_stored_once(rig, redis, replica):
    proxy = rig.proxy(redis)
    client = replica(**proxy.settings, disableManager=True)
    lost = proxy.cut_reply(request_has="\r\nm401\r\n")
    texts = streams.numbered(1_000)
    client.bulk_publish(TOPIC, texts, deliverAfter="1ms")
    lost.wait()
    assert redis.client.zcard(upkeep.key("schedule")) == 1_000
    replica(upkeepInterval="1s")
    upkeep.wait_for_length(redis, 1_000)
    assert streams.stored(redis, TOPIC) == texts


def test_delayed_duplicates_are_counted_and_stored_once(redis, replica):
    client = replica(duplicateWindow="1h", disableManager=True)
    for _ in range(2):
        client.publish(TOPIC, "a", idempotencyKey="a", deliverAfter="1h")
    assert redis.client.zcard(upkeep.key("schedule")) == 1
    assert client.component.metric("duplicates_total") == 1


def test_a_bulk_that_fails_part_way_says_what_is_stored(rig, redis, replica):
    proxy = rig.proxy(redis)
    client = replica(**proxy.settings, disableManager=True, writeTimeout="2s")
    client.publish("warm-up", "loads the scripts", deliverAfter="1h")
    proxy.point_at(rig.redis(start=False))  # So the step cannot be sent again.
    proxy.cut_reply(request_has="\r\nm401\r\n")
    texts = streams.numbered(1_000)
    with pytest.raises(grpc.RpcError, match=r"the first 400 delayed .* may or may not"):
        client.bulk_publish(TOPIC, texts, deliverAfter="1ms")

    # The second step ran, though its reply was lost, and the third was never sent.
    assert redis.client.zcard(upkeep.key("schedule")) == 800
    replica(upkeepInterval="1s")
    upkeep.wait_for_length(redis, 800)
    assert streams.stored(redis, TOPIC) == texts[:800]


def test_groups_that_expire_together_do_not_each_list_the_others(redis, replica):
    pods = streams.numbered(205, "pod")
    setup = redis.client.pipeline(transaction=False)
    for pod in pods:
        setup.xgroup_create(TOPIC, pod, "0", mkstream=True)
    records = {f"group:{pod}": "live 1 1" for pod in [*pods, "destroyed-by-hand"]}
    setup.hset(upkeep.key("state"), mapping={"format": 1, **records})
    setup.hset(upkeep.REGISTRY + "topics", TOPIC, "stamp").execute()

    with upkeep.commands_seen(redis) as commands:
        replica(upkeepInterval="1s", leaseDuration="1s")
        wait_until(
            lambda: not redis.client.exists(upkeep.key("state")), "the topic to be forgotten"
        )
    assert upkeep.groups(redis) == set()
    # Only a visit lists the groups, and each visit reads the number of delayed messages.
    visits = commands.count(f"ZCARD {upkeep.key('schedule')}")
    assert 0 < commands.count(f"XINFO GROUPS {TOPIC}") <= 2 * visits
