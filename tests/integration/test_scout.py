"""Where a stream's first entry is large, scripts find its counters without copying that entry."""

import random
import runpy

import pytest

from support import cli, crowds, programs, streams, upkeep
from support.replication import PROMPT_SYNC, wait_until_copied
from support.upkeep import TOPIC
from support.wait import wait_for_value, wait_until

LARGE = "x" * 9_000_000
BRISK = {"leaseDuration": "2s", "upkeepInterval": "100ms", "deliverPolicy": "new"}
COUNTERS = "{info.length, info.groups, info.added, info.first, info.last}"


def can_scout(redis):
    """Redis 6.2 has no `lag`. There the results must be the same, but the entry is copied."""
    return upkeep.counts_every_trim(redis)


def run_lua(redis, text):
    """Runs text after stream_info.lua and what that includes."""
    expand = runpy.run_path(programs.ROOT / "scripts/linters/lua.py")["expand"]
    files = {path.stem: path for path in (programs.ROOT / "redisstream/store/lua").rglob("*.lua")}
    lines = [*expand("prelude", files, set()), *expand("stream_info", files, set())]
    script = "\n".join([*(line.text for line in lines), text])
    return redis.client.eval(script, 2, TOPIC, upkeep.key("state"), "")


def scouted(redis):
    return run_lua(redis, f"local info = scout() return info and {COUNTERS}")


def listed(redis):
    info = redis.client.xinfo_stream(TOPIC)
    first, last = info["first-entry"][0], info["last-generated-id"]
    return [info["length"], info["groups"], info.get("entries-added"), first, last]


def noted_cost(redis):
    return redis.client.hget(upkeep.key("state"), "costly")


def copies_of_the_first_entry(redis, commands, first_id):
    """Those of the commands whose reply has that entry."""

    def has_it(words):
        if words[0] in ("XRANGE", "XREVRANGE"):
            return first_id in [entry[0] for entry in redis.client.execute_command(*words)]
        return words[:2] == ["XINFO", "STREAM"]

    return [each for each in set(commands) if TOPIC in each.split() and has_it(each.split())]


@pytest.mark.parametrize("deletes", [False, True])
def test_the_scout_agrees_with_xinfo_or_gives_up(redis, deletes):
    answers = 0
    for seed in range(40):
        chance = random.Random(seed)
        redis.client.delete(TOPIC)
        millis, sequence, ids = chance.choice([0, 1, upkeep.now()]), 0, []
        for _ in range(chance.choice([1, 2, 5, 150])):
            step = chance.choice([0, 0, 1, 10_000])
            millis, sequence = millis + step, 0 if step else sequence + chance.choice([1, 300])
            ids.append(redis.client.xadd(TOPIC, {"data": "x"}, id=f"{millis}-{sequence}"))
        groups = streams.numbered(chance.choice([0, 1, 50]), "group")
        for group in groups:
            redis.client.xgroup_create(TOPIC, group, chance.choice(ids))
        if deletes and len(ids) > 1:
            redis.client.xdel(TOPIC, chance.choice([ids[0], ids[-1], chance.choice(ids)]))
        redis.client.xtrim(TOPIC, chance.randint(1, len(ids)), approximate=False)

        found = scouted(redis)
        assert found == listed(redis) or (not found and (deletes or not can_scout(redis))), seed
        assert upkeep.groups(redis) == set(groups)
        answers += bool(found)
    assert bool(answers) == can_scout(redis)


@pytest.mark.parametrize("first_id", [f"1-{2**20 + 1}", f"{2**53 + 1}-0", f"{2**64 - 1}-5"])
def test_it_gives_up_on_ids_beyond_its_search(redis, first_id):
    redis.client.xadd(TOPIC, {"data": "x"}, id=first_id)
    millis, sequence = first_id.split("-")
    redis.client.xadd(TOPIC, {"data": "x"}, id=f"{millis}-{int(sequence) + 1}")
    assert scouted(redis) is None
    assert upkeep.groups(redis) == set()


def test_it_leaves_a_group_that_has_its_name_alone(redis):
    first_id, _ = streams.add(redis, TOPIC, "a", "b")
    redis.client.xgroup_create(TOPIC, "dapr-rs:scout", first_id)
    before = redis.client.xinfo_groups(TOPIC)
    assert scouted(redis) is None
    assert redis.client.xinfo_groups(TOPIC) == before


def test_a_replica_gets_what_follows_the_scout_but_not_the_scout(rig):
    master = rig.redis(*PROMPT_SYNC)
    replica = rig.redis(f"replicaof 127.0.0.1 {master.port}")
    streams.add(master, TOPIC, "a", "b")
    wait_until_copied(master, replica)
    with upkeep.commands_seen(replica) as commands:
        run_lua(master, "scout() call('HSET', state, 'after', 1)")
        wait_until(lambda: replica.client.hexists(upkeep.key("state"), "after"), "the next write")
    assert [each for each in commands if "scout" in each] == []


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"deliverPolicy": "live"},
        {"annotate": True},
        {"annotate": True, "subscribeType": "key_shared"},
        {"streamTTL": "1h", "maxLenApprox": 1000, "trimAcked": True},
    ],
    ids=str,
)
def test_no_step_copies_a_large_first_entry(rig, redis, replica, settings):
    first_id, _ = streams.add(redis, TOPIC, LARGE, "small")
    operator = cli.Operator(rig, redis, consumerID="away")
    with upkeep.commands_seen(redis) as commands:
        operator("group create", TOPIC)
        client = replica(**BRISK | settings)
        subscription = client.subscribe(TOPIC)
        for text in streams.numbered(3):
            client.publish(TOPIC, text)
            subscription.wait_for(text)
        client.component.wait_for_metric("group_lag", 5, group="away")
        upkeep.wait_for_rounds(redis, client)
        groups = operator("inspect", TOPIC)["groups"]
    assert cli.columns(groups, "group", "lag") == [("away", 5), ("group", 0)]
    assert bool(copies_of_the_first_entry(redis, commands, first_id)) != can_scout(redis)


def test_its_loss_is_counted_when_a_limit_removes_it(rig, redis, replica):
    streams.add(redis, TOPIC, LARGE, *streams.numbered(4))
    cli.Operator(rig, redis, consumerID="away")("group create", TOPIC)
    client = replica(**BRISK, streamTTL="1ms")
    client.publish(TOPIC, "m5")
    upkeep.wait_for_length(redis, 0)
    client.component.wait_for_metric("dropped_total", 6, group="away", reason="trimmed")


@pytest.mark.parametrize("rule", ["+@all -memory", "+@all -xgroup"])
def test_a_user_who_may_not_scout_gets_the_same_figures_and_no_refusal(rig, redis, rule):
    streams.add(redis, TOPIC, LARGE, "small")
    redis.client.xgroup_create(TOPIC, "away", "0")
    redis.client.execute_command("ACL", "SETUSER", "app", "on", ">secret", "~*", *rule.split())
    operator = cli.Operator(rig, redis, redisUsername="app", redisPassword="secret")
    assert cli.columns(operator("inspect", TOPIC)["groups"], "group", "lag") == [("away", 2)]
    assert redis.client.acl_log() == []


def test_a_server_with_no_memory_command_works(rig, component):
    redis = rig.redis('rename-command MEMORY ""')
    streams.add(redis, TOPIC, LARGE, "small")
    client = rig.instance(component, redis.settings, **BRISK)
    subscription = client.subscribe(TOPIC)
    client.publish(TOPIC, "fresh")
    assert subscription.wait_for("fresh") == ["fresh"]


def test_a_crowded_topic_is_neither_weighed_nor_scouted_until_its_groups_go(redis, replica):
    first_id, _ = streams.add(redis, TOPIC, LARGE, "small")
    leftovers = streams.numbered(60, "leftover")
    for group in leftovers:
        redis.client.xgroup_create(TOPIC, group, "$")
    client = replica(**BRISK)
    client.subscribe(TOPIC)
    wait_for_value(lambda: noted_cost(redis), "crowded")
    with upkeep.commands_seen(redis) as commands:
        upkeep.wait_for_rounds(redis, client)
    assert f"XINFO STREAM {TOPIC}" in commands
    assert [each for each in commands if each.startswith(f"MEMORY USAGE {TOPIC}")] == []

    for group in leftovers:
        redis.client.xgroup_destroy(TOPIC, group)
    wait_for_value(lambda: noted_cost(redis), first_id)
    redis.client.xdel(TOPIC, first_id)
    wait_for_value(lambda: noted_cost(redis), None)


def test_a_long_backlog_does_not_hide_it_for_good(redis, replica):
    first_id, *_ = streams.add(redis, TOPIC, LARGE, *streams.numbered(3000))
    client = replica(**BRISK)
    client.subscribe(TOPIC)
    wait_for_value(lambda: noted_cost(redis), first_id)
    with upkeep.commands_seen(redis) as commands:
        upkeep.wait_for_rounds(redis, client)
    assert bool(copies_of_the_first_entry(redis, commands, first_id)) != can_scout(redis)


def test_the_scout_is_not_counted_among_the_groups(redis):
    streams.add(redis, TOPIC, LARGE, "small")
    crowds.add_groups(redis, dict.fromkeys(streams.numbered(50), 1))
    with upkeep.commands_seen(redis) as commands:
        run_lua(redis, "stream_info() stream_info()")
    assert (f"XINFO STREAM {TOPIC}" in commands) != can_scout(redis)
