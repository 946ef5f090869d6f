"""Topics with thousands of groups are surveyed and trimmed in short steps."""

import pytest

from support import streams, upkeep
from support.crowds import STATE, add_entries, add_groups
from support.upkeep import TOPIC
from support.upkeep_requests import Monitor
from support.wait import wait_for_value, wait_until

STEADY = {"leaseDuration": "2s", "upkeepInterval": "500ms"}


def assert_short_steps(requests, may_list_groups=False):
    scripts = [request for request in requests if request.commands]
    assert max(len(script.commands) for script in scripts) <= 4_000
    for script in scripts:
        assert not any(f'"HGETALL" "{STATE}"' in line for line in script.commands[:50])
        assert sum(f'"GROUPS" "{TOPIC}"' in line for line in script.commands) <= may_list_groups


def test_a_thousand_groups_with_no_lag_on_a_long_stream(redis, replica):
    add_entries(redis, 60_000)
    add_groups(redis, {f"pod{n}": 60_000 - 10 * n for n in range(1_000)})
    redis.client.xdel(TOPIC, "1-59999")
    with Monitor(redis) as monitor:
        component = replica(**STEADY).component
        for group, lag in {"pod0": 0, "pod1": 9, "pod300": 2_999, "pod600": 5_000}.items():
            component.wait_for_metric("group_lag", lag, group=group)
        requests = monitor.requests()
    assert_short_steps(requests)
    assert max(sum("XREVRANGE" in line for line in r.commands) for r in requests) == 100


def test_two_thousand_dead_groups_expire_and_vanished_ones_are_forgotten(redis, replica):
    add_entries(redis, 10)
    add_groups(redis, dict.fromkeys(streams.numbered(2_000, "pod"), 5), "live 1 1")
    add_groups(redis, {"durable": 5}, "all 1 1")
    redis.client.hset(STATE, mapping={f"group:gone{n}": "all 1 1" for n in range(200)})
    with Monitor(redis) as monitor:
        component = replica(**STEADY).component
        wait_until(lambda: redis.client.hlen(STATE) < 10, "the records to go")
        requests = monitor.requests()
    assert upkeep.groups(redis) == {"durable"}
    assert_short_steps(requests, may_list_groups=True)
    assert not component.events("fault")


@pytest.mark.parametrize("role", ["janitor", "manager"])
def test_trim_acked_waits_for_the_slowest_of_many_groups(redis, replica, role):
    add_entries(redis, 100)
    add_groups(redis, dict.fromkeys(streams.numbered(1_000, "pod"), 90) | {"slow": 20})
    redis.client.xreadgroup("slow", "reader", {TOPIC: ">"}, count=30)
    redis.client.xack(TOPIC, "slow", "1-21")
    client = replica(**STEADY, trimAcked=True, disableManager=role == "janitor")
    if role == "janitor":
        client.subscribe(TOPIC, deliverPolicy="new")
    else:
        client.publish(TOPIC, "announces the limit")

    def first_id():
        return redis.client.xrange(TOPIC, count=1)[0][0]

    with Monitor(redis) as monitor:
        wait_for_value(lambda: redis.client.hget(STATE, "blocker"), "slow")
        assert first_id() == "1-22"
        redis.client.xgroup_destroy(TOPIC, "slow")
        wait_for_value(first_id, "1-91")
        upkeep_steps = [r for r in monitor.requests() if '"grace"' in r.line]
    assert_short_steps(upkeep_steps)


def test_a_limit_of_readers_spares_the_slowest_of_many_groups(redis, replica):
    add_entries(redis, 600)
    add_groups(redis, dict.fromkeys(streams.numbered(300, "pod"), 400) | {"slow": 100})
    replica(**STEADY, maxLenApprox=10).subscribe(TOPIC, deliverPolicy="new")
    wait_for_value(lambda: redis.client.hget(STATE, "blocker"), "slow")
    assert redis.client.xlen(TOPIC) == 500
    redis.client.xgroup_setid(TOPIC, "slow", "$")
    upkeep.wait_for_length(redis, 200)


def test_what_each_of_many_groups_loses_is_counted_once(redis, replica):
    add_entries(redis, 600)
    behind = {f"behind{n}": 100 + n for n in range(150)}
    add_groups(redis, behind | dict.fromkeys(streams.numbered(150, "done"), 600), "all 1 0")
    client = replica(**STEADY)

    def records():
        return dict(redis.client.hscan_iter(STATE, "lost:*"))

    wait_until(lambda: len(records()) == len(behind), "a checkpoint for each group that is behind")
    with Monitor(redis) as monitor:
        redis.client.hset(STATE, "want:maxLenApprox:100", upkeep.now() + 900_000)
        upkeep.wait_for_length(redis, 100)
        exact = list(behind) if upkeep.counts_every_trim(redis) else list(behind)[:100]
        for group in (exact[0], exact[-1]):
            lost = 500 - behind[group]
            client.component.wait_for_metric("dropped_total", lost, reason="trimmed", group=group)
        upkeep.wait_for_rounds(redis, client)
        assert_short_steps(monitor.requests(), may_list_groups=True)
    totals = {name: int(value.split()[0]) for name, value in records().items()}
    assert [totals[f"lost:{group}"] for group in exact] == [500 - behind[group] for group in exact]
    assert len(totals) == len(behind)
