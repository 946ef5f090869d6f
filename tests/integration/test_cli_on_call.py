"""`tail`, `pending`, `scheduled`, relative times, and what a mistyped name gets."""

import datetime
import json
import subprocess

import pytest

from support import cli, keyed, programs, streams
from support.cli import FAULT, NEEDS_YES, Operator, columns
from support.cluster import Cluster
from support.process import Process
from support.queues import (
    DEAD_LETTERS,
    TOPIC,
    WAITING,
    fail_all,
    holders,
    member_name,
    wait_until_drained,
)
from support.wait import PATIENCE, wait_for_value, wait_until

SCHEDULE, BODIES = (f"dapr-rs:{{{TOPIC}}}:{kind}:{TOPIC}" for kind in ("schedule", "bodies"))


def event(event_id, data="x"):
    return json.dumps({"specversion": "1.0", "id": event_id, "source": "shop", "data": data})


def days_ahead(days):
    day = datetime.datetime.now(datetime.UTC).date() + datetime.timedelta(days)
    return f"{day}T00:00:00.000Z"


@pytest.fixture
def operator(rig, redis):
    return Operator(rig, redis)


class Tail(Process):
    def __init__(self, rig, operator, *words):
        command = [programs.component(), "tail", operator.path, TOPIC, "--json", "--data", *words]
        super().__init__(command, rig.folder("tail") / "tail.log")
        rig.own(self, rig.callers)
        self.wait_until_up(lambda: "Following" in self.log())

    def data(self):
        lines = self.log().split("\n")[:-1]
        return [json.loads(line)["data"] for line in lines if line.startswith("{")]

    def close(self):
        self.kill()


def stored(operator, *words):
    lines = cli.run("tail", operator.path, TOPIC, "--no-follow", "--json", *words).stdout
    return [json.loads(line) for line in lines.splitlines()]


def test_tail_follows_new_messages_without_a_group(rig, redis, operator):
    streams.add(redis, TOPIC, "old")
    bodies = streams.numbered(45)
    tail = Tail(rig, operator, "--limit", len(bodies))
    before = cli.writes(redis)
    streams.add(redis, TOPIC, *bodies, "beyond the limit")
    assert tail.wait() == 0
    assert tail.data() == bodies
    assert redis.client.xinfo_groups(TOPIC) == []
    assert cli.writes(redis) == before + len(bodies) + 1


def test_tail_waits_for_a_stream_and_through_an_outage(rig, redis, operator):
    tail = Tail(rig, operator)
    assert 'there is no stream "orders" yet' in tail.log()
    streams.add(redis, TOPIC, "before")
    wait_for_value(tail.data, ["before"])
    redis.kill()
    wait_until(lambda: "still trying" in tail.log(), "a warning")
    redis.start()
    streams.add(redis, TOPIC, "after")
    wait_for_value(tail.data, ["before", "after"])


def test_tail_shows_a_payload_only_when_asked_and_as_text(redis, operator):
    redis.client.xadd(
        TOPIC, {"data": event("e1", "card 4111"), "metadata": '{"tag":"eu"}'}, "1000-0"
    )
    streams.add(redis, TOPIC, "\x1b[2J\nraw")
    assert columns(stored(operator), "event_id", "metadata") == [
        ("e1", '{"tag":"eu"}'),
        (None, None),
    ]
    assert "4111" not in operator.text("tail", TOPIC, "--no-follow")
    heading, first, second = operator.text("tail", TOPIC, "--no-follow", "--data").splitlines()
    assert heading.split() == ["ID", "TIME", "EVENT", "ID", "BYTES", "METADATA", "DATA"]
    assert first.split()[:3] == ["1000-0", "1970-01-01T00:00:01.000Z", "e1"]
    assert second.endswith("\\x1B[2J\\x0Araw")


def test_tail_ends_quietly_with_its_reader_but_not_on_a_full_disk(redis, operator):
    streams.add(redis, TOPIC, *["x" * 10_000] * 100)
    command = [programs.component(), "tail", operator.path, TOPIC, "--from", "start", "--data"]
    script = '{ "$@"; echo "status $?" >&2; } | head -1'
    assert cli.run("-c", script, "sh", *command, program="sh").stderr.endswith("stops.\nstatus 0\n")
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, timeout=PATIENCE, check=False
        )
    assert (done.returncode, b"cannot write" in done.stderr) == (FAULT, True)


@pytest.fixture
def aged(redis):
    """Entries from three hours, one hour and a minute ago."""
    now, _ = redis.client.time()
    for minutes in (180, 60, 1):
        redis.client.xadd(TOPIC, {"data": minutes}, f"{(now - 60 * minutes) * 1000}-0")


@pytest.mark.parametrize("ago", ["2h", "-2h", "1h30m ago", "now-90m"])
def test_a_position_can_be_a_time_ago(redis, operator, aged, ago):
    assert columns(stored(operator, "--from", ago, "--data"), "data") == [("60",), ("1",)]
    operator("group create", TOPIC, "--at", "tail")
    operator("group reset", TOPIC, "--to", ago, "--yes")
    ((_, entries),) = redis.client.xreadgroup("group", "reader", {TOPIC: ">"})
    assert [fields["data"] for _, fields in entries] == ["60", "1"]


@pytest.mark.parametrize("text", ["15", "-15", "+15m", "--15m", "-15m ago", "ago", "now-", "1w"])
def test_an_unclear_time_is_refused(operator, text):
    assert "is no position" in operator.error("group reset", TOPIC, f"--to={text}", "--yes")


@pytest.mark.parametrize(("year", "warnings"), [(2020, 0), (2999, 1)])
def test_a_time_in_the_future_gets_a_warning(operator, aged, year, warnings):
    operator("group create", TOPIC, "--at", "tail")
    planned = operator("group reset", TOPIC, "--to", f"{year}-01-01T00:00:00Z", "--yes")
    assert sum("is in the future" in line for line in planned["warnings"]) == warnings


def test_pending_shows_who_holds_what(redis, operator, replica):
    client = replica(backOff="1h")
    subscription = client.subscribe(TOPIC, handler=None)
    client.publish(TOPIC, event("failed"))
    subscription.next().fail()
    wait_for_value(lambda: holders(redis), {WAITING: 1})
    client.publish(TOPIC, event("held"))
    subscription.next()
    trimmed = streams.add_and_take(redis, TOPIC, "raw", "built-in")
    redis.client.xclaim(TOPIC, "group", "built-in", 0, [trimmed], idle=5000, retrycount=4)
    redis.client.xdel(TOPIC, trimmed)

    seen = operator("pending", TOPIC)
    assert set(columns(seen["holders"], "holder", "kind", "pending")) == {
        (WAITING, "waiting", 1),
        (member_name(client), "member", 1),
        ("built-in", "foreign", 1),
    }
    assert columns(seen["pending"], "holder", "attempts", "event_id", "bytes") == [
        (WAITING, 1, "failed", len(event("failed"))),
        (member_name(client), 0, "held", len(event("held"))),
        ("built-in", 3, None, None),
    ]
    failed, held, foreign = seen["pending"]
    assert (failed["due_in_ms"] > 1_000_000, held["due_in_ms"]) == (True, None)
    assert foreign["idle_ms"] >= 5000


def test_pending_pages_through_a_long_list_and_writes_nothing(redis, operator):
    ids = streams.add(redis, TOPIC, *streams.numbered(520))
    operator("group create", TOPIC)
    assert "Nothing is pending" in operator.text("pending", TOPIC)
    redis.client.xreadgroup("group", "dapr-rs:killed", {TOPIC: ">"})
    before = cli.writes(redis)
    first = operator("pending", TOPIC, "--data")
    assert columns(first["holders"], "kind", "pending") == [("gone", 520)]
    assert [row["data"] for row in first["pending"]] == streams.numbered(100)
    assert "There are more" in first["notes"][0]
    whole = operator("pending", TOPIC, "--limit", 520)
    assert ([row["id"] for row in whole["pending"]], whole["notes"]) == (ids, [])
    assert cli.writes(redis) == before


def test_inspect_marks_a_stuck_member(operator, replica):
    client = replica(processingTimeout="200ms", concurrency=1)
    subscription = client.subscribe(TOPIC, handler=None)

    def states():
        return columns(operator("inspect", TOPIC)["members"], "state")

    wait_for_value(states, [("ready",)])
    client.publish(TOPIC, "hangs")
    delivery = subscription.next()
    wait_for_value(states, [("stuck or failing",)])
    assert "its handler hangs" in operator.text("inspect", TOPIC)
    delivery.ack()
    wait_for_value(states, [("ready",)])


def test_inspect_shows_ten_keys_as_text(redis, operator, replica):
    client = replica(subscribeType="key_shared", concurrency=20, backOff="1h")
    subscription = client.subscribe(TOPIC, handler=None)
    keyed.add(redis, "alone:0", *keyed.interleaved(keys=11, each=2))
    failing = keyed.add(redis, *keyed.series("failing", 3))[0]
    slow = keyed.add(redis, *keyed.series("slow\x1b", 5))[0]
    while (delivery := subscription.next()).text != "failing:0":
        pass
    delivery.fail()

    def keys():
        rows = operator("inspect", TOPIC)["keys"]
        return columns(rows, "key", "behind", "front", "holder", "failures")

    wait_for_value(
        lambda: keys()[:2],
        [
            ("slow\x1b", 4, slow, member_name(client), 0),
            ("failing", 2, failing, WAITING, 1),
        ],
    )
    assert [row[1] for row in keys()[2:]] == [1] * 8
    table = operator.text("inspect", TOPIC)
    assert "BEHIND" in table
    assert "slow\\x1b" in table.lower()


def test_a_cancelled_message_is_never_published(redis, operator, replica):
    client = replica()
    first, second, third = map(days_ahead, (10, 20, 30))
    client.publish(TOPIC, event("b", "card 4111"), deliverAt=second)
    client.publish(TOPIC, event("a"), deliverAt=first)
    client.publish(TOPIC, event("b"), deliverAt=third)
    listed = operator("scheduled list", TOPIC)["scheduled"]
    assert columns(listed, "id", "due") == [("a", first), ("b", second), ("b", third)]
    assert "4111" not in operator.text("scheduled list", TOPIC)
    assert "4111" in operator.text("scheduled list", TOPIC, "--data", "--id", "b")

    planned = operator("scheduled cancel", TOPIC, "--id", "b", status=NEEDS_YES)["scheduled"]
    assert (len(planned), redis.client.zcard(SCHEDULE)) == (2, 3)
    operator("scheduled cancel", TOPIC, "--id", "b", "--yes")
    assert 'no scheduled message "b"' in operator.error(
        "scheduled cancel", TOPIC, "--id", "b", "--yes"
    )

    subscription = client.subscribe(TOPIC)
    redis.client.zadd(SCHEDULE, dict.fromkeys(redis.client.zrange(SCHEDULE, 0, -1), 1))
    client.publish(TOPIC, "marker", deliverAfter="1ms")
    assert subscription.wait_for("marker") == [event("a"), "marker"]
    assert client.component.metric("dropped_total") == 0


def test_cancel_takes_only_what_is_named_and_leaves_no_key(redis, operator, replica):
    replica().publish(TOPIC, '{"id": "raw"}', deliverAfter="1h")
    assert (
        "--id is required"
        in cli.run("scheduled", "cancel", operator.path, TOPIC, "--yes", status=None).stderr
    )
    operator("scheduled cancel", TOPIC, "--id", "", "--yes", status=FAULT)
    (row,) = operator("scheduled list", TOPIC)["scheduled"]
    assert row["id"].startswith("raw-")
    operator("scheduled cancel", TOPIC, "--id", row["id"], "--yes")
    assert redis.client.exists(SCHEDULE, BODIES) == 0


def test_cancelling_many_with_one_due_time_passes_over_none(redis, operator, replica):
    ids = [name for number in range(250) for name in ("twin", f"e{number}")]
    bodies = [event(name, number) for number, name in enumerate(ids)]
    replica().bulk_publish(TOPIC, bodies, deliverAt=days_ahead(10))
    assert "There are more" in operator("scheduled list", TOPIC)["notes"][0]
    assert len(operator("scheduled cancel", TOPIC, "--id", "twin", "--yes")["scheduled"]) == 250
    left = operator("scheduled list", TOPIC, "--limit", 250)
    assert ([row["id"] for row in left["scheduled"]], left["notes"]) == (ids[1::2], [])


@pytest.mark.parametrize(
    "command", ["pending", "dead-letters list", "dead-letters replay", "dead-letters purge"]
)
def test_a_mistyped_topic_or_group_is_named(operator, command):
    operator("group create", TOPIC)
    operator(command, TOPIC)
    assert operator.error(command, "order") == 'there is no stream "order"'
    assert operator.error(command, TOPIC, "--group", "grupo") == (
        'there is no group "grupo" on "orders"; --group can name "group"'
    )


def test_other_mistyped_streams_are_named(operator):
    operator("group create", TOPIC)
    missing = 'there is no stream "typo"'
    assert operator.error("dead-letters list", TOPIC, "--stream", "typo") == missing
    assert operator.error("scheduled list", "typo") == missing
    assert missing in operator.text("tail", "typo", "--no-follow", status=FAULT)


def test_list_takes_the_stream_that_the_alert_names(rig, redis, operator, replica):
    client = replica(maxDeliver=1)
    subscription = client.subscribe(TOPIC, fail_all)
    client.publish(TOPIC, "poison")
    subscription.next()
    wait_until_drained(redis)
    for manifest in (operator, Operator(rig, redis, consumerID="{podName}")):
        listed = manifest("dead-letters list", DEAD_LETTERS, "--data")["dead_letters"]
        assert columns(listed, "topic", "group", "data") == [(TOPIC, "group", "poison")]
    assert operator("dead-letters list", DEAD_LETTERS, "--group", "other")["dead_letters"] == []
    assert "name the topic" in operator.error("dead-letters purge", DEAD_LETTERS, "--yes")
    assert redis.client.xlen(DEAD_LETTERS) == 1

    # A subscriber to that stream has dead letters of its own, and those are then meant.
    client.subscribe(DEAD_LETTERS, fail_all).next()
    wait_until_drained(redis, DEAD_LETTERS)
    (letter,) = operator("dead-letters list", DEAD_LETTERS)["dead_letters"]
    assert letter["entry_id"] == listed[0]["id"]


def test_they_work_on_a_cluster_under_the_documented_acl(rig):
    cluster = Cluster(rig, "user app on >secret ~orders ~dapr-rs:* +@all -@dangerous")
    login = {"redisUsername": "app", "redisPassword": "secret"}
    operator = Operator(rig, cluster, **login)
    client = rig.instance(rig.component(), cluster.settings, deliverPolicy="all", **login)
    subscription = client.subscribe(TOPIC, handler=None)
    tail = Tail(rig, operator, "--from", "1h", "--limit", 1)
    client.publish(TOPIC, event("later"), deliverAfter="1h")
    client.publish(TOPIC, event("now"))
    subscription.next()
    assert (tail.wait(), tail.data()) == (0, [event("now")])
    assert columns(operator("pending", TOPIC)["pending"], "event_id") == [("now",)]
    cancelled = operator("scheduled cancel", TOPIC, "--id", "later", "--yes")["scheduled"]
    assert columns(cancelled, "result") == [("cancelled",)]
