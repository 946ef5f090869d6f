"""`group create`, `reset`, `delete` and `prune`."""

import pytest

from support import cli, crowds, manifests, streams
from support.cli import NEEDS_YES, Operator, columns
from support.queues import TOPIC
from support.wait import wait_until

CHANGES = [["group reset", TOPIC, "--to", "start", "--yes"], ["group delete", TOPIC, "--yes"]]


@pytest.fixture
def operator(rig, redis):
    return Operator(rig, redis)


def groups(redis, topic=TOPIC):
    return {group["name"]: group for group in redis.client.xinfo_groups(topic)}


def assert_lag(redis, expected):
    """Redis's own figure, which autoscalers read. It has none before 7.0."""
    assert groups(redis)["group"].get("lag", expected) == expected


def add_history(redis):
    for second, body in enumerate("abc", 1):
        redis.client.xadd(TOPIC, {"data": body}, id=f"{second}000-0")


def received(redis, client):
    subscription = client.subscribe(TOPIC, concurrency=1)
    streams.add(redis, TOPIC, "marker")
    return "".join(subscription.wait_for("marker")[:-1])


def test_a_created_group_collects_for_a_later_subscriber_that_sets_no_policy(rig, redis, replica):
    add_history(redis)
    Operator(rig, redis, deliverPolicy="")("group create", TOPIC)
    assert_lag(redis, 0)
    streams.add(redis, TOPIC, "d", "e")
    assert_lag(redis, 2)
    assert received(redis, replica(deliverPolicy="")) == "de"


def test_the_manager_watches_a_created_group(operator, redis, replica):
    add_history(redis)
    operator("group create", TOPIC)
    assert_lag(redis, 3)
    manager = replica(upkeepInterval="100ms").component
    manager.wait_for_metric("group_lag", 3, topic=TOPIC, group="group")


def test_create_never_moves_a_group_that_exists(operator, redis):
    add_history(redis)
    redis.client.xgroup_create(TOPIC, "group", "2000-0")
    assert "now durable" in operator("group create", TOPIC)["notes"][0]
    again = operator("group create", TOPIC, "--at", "tail")
    assert columns(again["groups"], "cursor", "lag") == [("2000-0", 1)]
    assert columns(operator("inspect")["groups"], "policy") == [("all",)]


def test_what_create_refuses(rig, redis, operator):
    assert "new or all" in Operator(rig, redis, deliverPolicy="live").error("group create", TOPIC)
    assert "--group" in Operator(rig, redis, consumerID="{podName}").error("group create", TOPIC)
    assert "no position" in operator.error("group create", TOPIC, "--at", "yesterday")
    assert "reserved" in operator.error("group create", "dapr-rs:x")
    assert redis.client.dbsize() == 0


@pytest.mark.parametrize(
    ("position", "expected", "dropped"),
    [
        ("start", "abc", 0),
        ("tail", "", 2),
        ("1000-0", "bc", 1),
        ("1970-01-01T00:00:03Z", "c", 2),
        ("2099-01-01T00:00:00Z", "", 2),
    ],
)
def test_reset(operator, redis, replica, position, expected, dropped):
    add_history(redis)
    operator("group create", TOPIC)
    redis.client.xreadgroup("group", "dapr-rs:dead", {TOPIC: ">"}, count=2)
    before = cli.writes(redis)
    planned = operator("group reset", TOPIC, "--to", position, status=NEEDS_YES)["groups"]
    assert columns(planned, "lag", "new_lag", "pending_dropped") == [(1, len(expected), dropped)]
    assert cli.writes(redis) == before

    assert operator("group reset", TOPIC, "--to", position, "--yes")["groups"] == planned
    assert_lag(redis, len(expected))
    assert received(redis, replica()) == expected


@pytest.mark.parametrize("were_pending", [0, 1])
def test_the_id_in_a_skips_log_line_brings_the_entries_back(rig, redis, replica, were_pending):
    add_history(redis)
    redis.client.xgroup_create(TOPIC, "group", "1000-0")
    if were_pending:
        redis.client.xreadgroup("group", "group", {TOPIC: ">"}, count=were_pending)
    mistaken = replica(deliverPolicy="")
    subscription = mistaken.subscribe(TOPIC)
    subscription.close()
    mistaken.component.wait_for_event("closed")
    (skip,) = mistaken.component.events("skipped", "reset the group to ")
    undo = skip["msg"].split("reset the group to ")[1].split()[0]

    reset = ["group reset", TOPIC, "--to", undo]
    still_live = Operator(rig, redis, deliverPolicy="")(*reset, status=NEEDS_YES)
    assert "skips these entries again" in still_live["warnings"][0]
    assert Operator(rig, redis)(*reset, "--yes")["warnings"] == []
    assert received(redis, replica()) == "bc"


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change[0])
def test_a_group_with_a_member_is_refused_until_its_lease_ends(operator, redis, replica, change):
    client = replica(leaseDuration="2s")
    client.subscribe(TOPIC)
    assert 'in use by "dapr-rs:' in operator.error(*change)
    client.component.kill()
    wait_until(lambda: not operator("inspect")["members"], "the lease to end")
    operator(*change)


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change[0])
def test_a_missing_group_and_one_that_the_built_in_reads_are_refused(rig, redis, change):
    operator = Operator(rig, redis, leaseDuration="10m")
    assert "there is no group" in operator.error(*change)
    redis.client.xgroup_create(TOPIC, "group", "0", mkstream=True)
    streams.add_and_take(redis, TOPIC, "a", "group")
    assert 'in use by "group"' in operator.error(*change)
    assert streams.pending(redis, TOPIC) == 1


def test_delete_needs_yes_and_leaves_nothing_of_the_group(operator, redis):
    add_history(redis)
    operator("group create", TOPIC)
    operator("group create", TOPIC, "--group", "doomed")
    delete = ["group delete", TOPIC, "--group", "doomed"]
    assert columns(operator(*delete, status=NEEDS_YES)["groups"], "lag") == [(3,)]
    assert "doomed" in groups(redis)
    operator(*delete, "--yes")
    assert list(groups(redis)) == ["group"]
    assert "doomed" not in str(redis.client.hgetall(f"dapr-rs:{{{TOPIC}}}:state:{TOPIC}"))


def test_an_empty_group_name_does_not_mean_the_default(operator, redis):
    operator("group create", TOPIC)
    refused = operator.text("group delete", TOPIC, "--group", "", "--yes", status=cli.BAD_OPTION)
    assert "--group: is empty" in refused
    assert "group" in groups(redis)


def test_prune_takes_only_the_built_ins_abandoned_groups(operator, redis):
    add_history(redis)
    for group, consumer, count in [
        ("dead-pod", "dead-pod", 1),
        ("waiting-pod", "waiting-pod", 3),
        ("not-dapr", "worker", 1),
        ("group", "group", 1),
    ]:
        redis.client.xgroup_create(TOPIC, group, "0")
        redis.client.xreadgroup(group, consumer, {TOPIC: ">"}, count=count)
    operator("group create", TOPIC, "--group", "ours")
    everyone = set(groups(redis))

    assert "no group to prune" in operator("group prune", "--yes")["notes"][0]
    assert "its unit" in operator.error("group prune", "--idle", "24")
    planned = operator("group prune", "--idle", "1ms", status=NEEDS_YES)["groups"]
    assert columns(planned, "group", "lag", "pending") == [
        ("dead-pod", 2, 1),
        ("waiting-pod", 0, 3),
    ]
    assert set(groups(redis)) == everyone
    operator("group prune", "--idle", "1ms", "--yes")
    assert set(groups(redis)) == everyone - {"dead-pod"}


def abandon(redis, group, topic=TOPIC):
    redis.client.xgroup_create(topic, group, "0", mkstream=True)
    redis.client.xgroup_createconsumer(topic, group, group)


def test_prune_keeps_a_group_that_catches_up_after_the_groups_were_listed(rig, redis):
    add_history(redis)
    abandon(redis, "slow-pod")

    def catch_up_and_wait():
        redis.client.xreadgroup("slow-pod", "slow-pod", {TOPIC: ">"})
        wait_until(lambda: redis.client.xinfo_consumers(TOPIC, "slow-pod")[0]["idle"] > 1)

    proxy = rig.proxy(redis)
    listing = proxy.hold_reply(catch_up_and_wait, reply_has="slow-pod")
    (row,) = Operator(rig, proxy)("group prune", TOPIC, "--idle", "1ms", "--yes")["groups"]
    listing.wait()
    assert "nothing to read" in row["result"]
    assert set(groups(redis)) == {"slow-pod"}


def test_prune_keeps_the_files_groups_and_needs_the_app_id_for_that(rig, redis):
    add_history(redis)
    for group in ("billing", "audit", "dead-pod"):
        abandon(redis, group)
    audit = manifests.subscription(TOPIC, metadata={"consumerID": "audit"})
    operator = Operator(rig, redis, audit, consumerID="")
    prune = ["group prune", "--idle", "1ms", "--yes"]
    assert "--app-id" in operator.error(*prune)
    assert len(groups(redis)) == 3
    operator(*prune, "--app-id", "billing")
    assert set(groups(redis)) == {"billing", "audit"}


def test_prune_keeps_what_may_not_be_daprs(rig, redis):
    operator = Operator(rig, redis, consumerID="{podName}")
    add_history(redis)
    redis.client.xgroup_create(TOPIC, "no-consumer", "0")
    redis.client.xadd("not-dapr", {"key": "value"}, id="1000-0")
    abandon(redis, "etl", "not-dapr")
    abandon(redis, "waiting", "empty")
    prune = ["group prune", "--idle", "1ms", "--yes"]

    kept = dict(columns(operator(*prune)["groups"], "group", "result"))
    assert "name the topic" in kept["no-consumer"]
    assert "nothing to read" in kept["waiting"]
    for topic, left in [("not-dapr", ["etl"]), ("empty", ["waiting"]), (TOPIC, [])]:
        assert groups(redis, topic)
        operator(*prune, topic)
        assert list(groups(redis, topic)) == left


def test_reset_says_when_the_group_becomes_durable(operator, redis):
    redis.client.xgroup_create(TOPIC, "theirs", "0", mkstream=True)
    reset = ["group reset", TOPIC, "--group", "theirs", "--to", "tail"]
    said = "the group becomes durable"
    assert said not in operator.text(*reset, "--set", "deliverPolicy=live", "--yes")
    assert said in operator.text(*reset, status=NEEDS_YES)
    assert said in operator.text(*reset, "--yes")
    assert said not in operator.text(*reset, "--yes")


def test_prune_marks_a_count_that_stopped_early(operator, redis):
    crowds.add_entries(redis, 5_200)
    crowds.add_groups(redis, {"far": 1, "near": 5_000})
    redis.client.xdel(TOPIC, "1-5100")  # Redis then gives no lag.
    planned = operator("group prune", TOPIC, status=NEEDS_YES)["groups"]
    assert columns(planned, "group", "lag") == [("far", "5000+"), ("near", 199)]


def test_reset_marks_a_count_that_stopped_early(operator, redis):
    pipeline = redis.client.pipeline()
    for number in range(1, 5101):
        pipeline.xadd(TOPIC, {"data": "x"}, id=f"{number}-0")
    pipeline.execute()
    redis.client.xgroup_create(TOPIC, "group", "0")
    redis.client.xreadgroup("group", "dapr-rs:dead", {TOPIC: ">"})
    for position, counts in [("10-0", ("5000+", 10)), ("5090-0", (10, "5000+"))]:
        planned = operator("group reset", TOPIC, "--to", position, status=NEEDS_YES)["groups"]
        assert columns(planned, "new_lag", "pending_dropped") == [counts]
