"""What one version leaves in Redis opens whole in the other, in an upgrade and in a rollback."""

import pytest

from support import cli, programs, streams, upkeep
from support.queues import (
    DEAD_LETTERS,
    TOPIC,
    WAITING,
    dead_letters,
    fail_all,
    holders,
    wait_until_drained,
)
from support.wait import wait_for_value, wait_until


class Version:
    """One binary, on the test's Redis."""

    def __init__(self, rig, redis, program):
        self.program = program
        self._rig, self._redis = rig, redis

    def start(self, **settings):
        """An instance in a new process, under `all` unless told otherwise."""
        component = self._rig.component(program=self.program)
        settings = {"deliverPolicy": "all", **settings}
        return self._rig.instance(component, self._redis.settings, **settings)

    def command(self, *words):
        return cli.Operator(self._rig, self._redis)(*words, program=self.program)


@pytest.fixture(params=["upgrade", "rollback"])
def programs_in_order(request, release):
    pair = [release.program, programs.component()]
    return pair if request.param == "upgrade" else pair[::-1]


@pytest.fixture
def before(rig, redis, programs_in_order):
    return Version(rig, redis, programs_in_order[0])


@pytest.fixture
def after(rig, redis, programs_in_order):
    return Version(rig, redis, programs_in_order[1])


def stop(client):
    client.close()
    assert client.component.terminate() == 0


def assert_agree(first, second, table, ignoring=()):
    """Two versions' reports have the same rows, in the columns that both have."""
    assert first[table], f"there are no {table} to compare"
    shared = sorted((first[table][0].keys() & second[table][0].keys()) - set(ignoring))
    assert cli.columns(second[table], *shared) == cli.columns(first[table], *shared)


def test_a_durable_group_resumes_at_its_cursor(redis, before, after):
    first = before.start()
    subscription = first.subscribe(TOPIC)
    first.bulk_publish(TOPIC, streams.numbered(5, "handled"))
    wait_until_drained(redis)
    subscription.close()
    first.component.wait_for_event("closed", topic=TOPIC)
    backlog = streams.numbered(250)
    first.bulk_publish(TOPIC, [(text, {"tag": "paid", "of": text}) for text in backlog])
    stop(first)

    # With no policy of its own, it must learn from Redis that the group is durable.
    subscription = after.start(deliverPolicy="").subscribe(TOPIC, tags="paid", concurrency=1)
    wait_until_drained(redis)
    assert subscription.texts == backlog
    assert [delivery.metadata["of"] for delivery in subscription.received] == backlog


def test_no_local_knows_the_other_versions_messages(redis, before, after):
    before.start(noLocal=True).publish(TOPIC, "own")
    before.start(noLocal=True, consumerID="another").publish(TOPIC, "foreign")
    subscription = after.start(noLocal=True).subscribe(TOPIC)
    wait_until_drained(redis)
    assert subscription.texts == ["foreign"]


def kill_while_holding(redis, client, texts):
    """Some are with daprd, and the others have only been read ahead."""
    client.bulk_publish(TOPIC, texts)
    client.subscribe(TOPIC, None, concurrency=2).take(2)
    wait_until(lambda: streams.pending(redis, TOPIC) > 2, "a read ahead")
    client.component.kill()
    client.close()


def test_a_killed_members_entries_move_on_uncharged(redis, before, after):
    settings = {"leaseDuration": "1s", "maxDeliver": 1}
    texts = streams.numbered(20)
    kill_while_holding(redis, before.start(**settings), texts)

    subscription = after.start(**settings).subscribe(TOPIC)
    wait_until_drained(redis)
    assert set(subscription.texts) == set(texts)
    assert dead_letters(redis) == []


def test_a_member_that_restarts_in_place_has_its_entries_at_once(rig, redis, before, after):
    settings = {"deliverPolicy": "all", "leaseDuration": "1h", "maxDeliver": 1}
    first, texts = before.start(**settings), streams.numbered(20)
    kill_while_holding(redis, first, texts)

    first.component.program = after.program
    second = rig.instance(first.component.start(), redis.settings, **settings)
    subscription = second.subscribe(TOPIC, concurrency=1)
    wait_until_drained(redis)
    assert subscription.texts == texts


def test_an_entry_that_was_often_cut_short_is_delivered_and_finished(redis, before, after):
    first = before.start()
    first.publish(TOPIC, "unanswered")
    for closings in range(1, 6):
        subscription = first.subscribe(TOPIC, None)
        subscription.next()
        subscription.close()
        first.component.wait_for_event("closed", times=closings, topic=TOPIC)
    stop(first)

    subscription = after.start().subscribe(TOPIC)
    wait_until_drained(redis)
    assert subscription.texts == ["unanswered"]


def leave_waiting(redis, client, failures):
    """Fails one entry that often, and stops with it waiting. Returns its last delivery."""
    client.publish(TOPIC, "failing")
    subscription = client.subscribe(TOPIC, fail_all)
    client.component.wait_for_metric("retried_total", failures)
    wait_for_value(lambda: holders(redis), {WAITING: 1})
    stop(client)
    return subscription.received[-1]


def test_a_waiting_entry_keeps_its_attempts_and_comes_when_due(redis, before, after):
    settings = {"backOff": "10ms,8s,10ms", "maxDeliver": 4}
    last = leave_waiting(redis, before.start(**settings), failures=2)

    subscription = after.start(**settings).subscribe(TOPIC, fail_all)
    wait_until_drained(redis)
    assert subscription.texts == ["failing"] * 2
    assert subscription.received[0].arrived - last.arrived > 7.9
    assert cli.columns(dead_letters(redis), "data", "dlq-attempts") == [("failing", "4")]


def test_a_long_wait_goes_on_and_holds_nothing_up(redis, before, after):
    leave_waiting(redis, before.start(backOff="1h"), failures=1)

    second = after.start(backOff="1h")
    subscription = second.subscribe(TOPIC)
    second.publish(TOPIC, "later")
    subscription.wait_for("later")
    wait_for_value(lambda: holders(redis), {WAITING: 1})
    assert subscription.texts == ["later"]


def test_dead_letters_are_listed_and_replayed(redis, before, after):
    first, texts = before.start(maxDeliver=1), streams.numbered(3)
    first.bulk_publish(TOPIC, texts, tag="paid")
    first.subscribe(TOPIC, fail_all, concurrency=1)
    wait_until_drained(redis)
    stop(first)

    listed = after.command("dead-letters list", TOPIC, "--data")
    assert cli.columns(listed["dead_letters"], "data", "attempts") == [(t, 1) for t in texts]
    assert_agree(before.command("dead-letters list", TOPIC, "--data"), listed, "dead_letters")
    after.command("dead-letters replay", TOPIC)
    subscription = after.start(maxDeliver=1).subscribe(TOPIC)
    wait_until_drained(redis)
    assert sorted(subscription.texts) == texts
    assert dead_letters(redis) == []


def test_letters_that_one_version_replays_reach_a_member_of_the_other(redis, before, after):
    member = before.start(maxDeliver=1)
    subscription = member.subscribe(TOPIC, None)
    member.publish(TOPIC, "failing")
    subscription.next().fail()
    wait_until_drained(redis)

    after.command("dead-letters replay", TOPIC)
    subscription.next().ack()
    wait_until_drained(redis)
    assert subscription.texts == ["failing"] * 2
    assert dead_letters(redis) == []


def test_delayed_messages_come_once_in_order_and_not_early(redis, before, after):
    first = before.start(disableManager=True)
    due = upkeep.now() + 4_000
    first.publish(TOPIC, "much later", deliverAfter="1h")
    delayed = [
        (text, {"deliverAt": upkeep.rfc3339(due + extra), "of": text})
        for text, extra in [("third", 100), ("first", 0), ("second", 0)]
    ]
    first.bulk_publish(TOPIC, delayed)
    stop(first)

    second = after.start(upkeepInterval="100ms")
    deliveries = second.subscribe(TOPIC, concurrency=1).take(3)
    assert [(d.text, d.metadata["of"]) for d in deliveries] == [
        (text, text) for text in ("first", "second", "third")
    ]
    second.component.wait_for_metric("scheduled_messages", 1, topic=TOPIC)
    stored = [upkeep.millis(entry_id) for entry_id, _ in redis.client.xrange(TOPIC)]
    assert len(stored) == 3
    assert min(stored) >= due


@pytest.mark.parametrize(
    ("limit", "kept"),
    [
        ({"maxLenApprox": 3}, ["old3", "old4", "young"]),
        ({"streamTTL": "1h"}, ["young"]),
        ({"trimAcked": True}, ["old2", "old3", "old4", "young"]),
    ],
    ids=["maxLenApprox", "streamTTL", "trimAcked"],
)
def test_a_retention_limit_stays_in_force(redis, before, after, limit, kept):
    first = before.start(**limit)
    upkeep.leave_group(redis, first, "group")
    state = upkeep.key("state")
    wait_until(lambda: any(f.startswith("want:") for f in redis.client.hkeys(state)), "the limit")
    wait_until(lambda: TOPIC in upkeep.registered(redis), "the topic to be listed")
    stop(first)
    for number in range(1, 5):
        redis.client.xadd(TOPIC, {"data": f"old{number}"}, id=f"{number}-0")
    streams.add(redis, TOPIC, "young")
    redis.client.xgroup_setid(TOPIC, "group", "1-0")

    # It has no limit of its own, and knows of the topic only through the registry.
    after.start(upkeepInterval="100ms")
    wait_for_value(lambda: streams.stored(redis, TOPIC), kept)


def test_the_dead_letters_limit_stays_in_force(redis, before, after):
    first = before.start(maxDeliver=1, deadLetterTTL="1h", disableManager=True)
    first.publish(TOPIC, "failing")
    first.subscribe(TOPIC, fail_all)
    wait_until(lambda: DEAD_LETTERS in upkeep.registered(redis), "the letters to be listed")
    wait_until_drained(redis)
    stop(first)
    ((letter_id, letter),) = redis.client.xrange(DEAD_LETTERS)
    redis.client.delete(DEAD_LETTERS)
    redis.client.xadd(DEAD_LETTERS, letter | {"data": "expired"}, id="1-0")
    redis.client.xadd(DEAD_LETTERS, letter, id=letter_id)

    after.start(upkeepInterval="100ms")
    wait_for_value(lambda: streams.stored(redis, DEAD_LETTERS), ["failing"])


def test_the_registry_and_the_managers_role_pass_on(redis, release, before, after):
    first = upkeep.holder([before.start()], "manager")
    upkeep.leave_group(redis, first, "group")
    first.bulk_publish(TOPIC, streams.numbered(3))
    first.publish("no-stream-yet", "later", deliverAfter="1h")
    wait_for_value(lambda: upkeep.registered(redis), {TOPIC, "no-stream-yet"})
    for key in (upkeep.REGISTRY + "registry", upkeep.key("state")):
        assert redis.client.hget(key, "format") == release.format
    reports = [version.command("inspect") for version in (before, after)]
    assert_agree(*reports, "streams")
    assert_agree(*reports, "groups", ignoring=["oldest_age_ms"])
    assert_agree(*reports, "roles")
    stop(first)

    manager = after.start(upkeepInterval="100ms").component
    manager.wait_for_metric("group_lag", 3, topic=TOPIC, group="group")
    manager.wait_for_metric("scheduled_messages", 1, topic="no-stream-yet")
    manager.wait_for_metric("alert", 1, alert="unattended_backlog", group="group")


@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_the_active_member_keeps_its_role_until_it_goes(redis, before, after, ending):
    settings = {"subscribeType": "failover", "concurrency": 1}
    first, second = before.start(**settings), after.start(**settings)
    active = first.subscribe(TOPIC, None)
    first.component.wait_for_event("role", "active", topic=TOPIC, group="group")
    standby = second.subscribe(TOPIC)
    second.component.wait_for_event("role", "standing by", topic=TOPIC, group="group")
    texts = streams.numbered(20)
    second.bulk_publish(TOPIC, texts)
    active.next()
    reports = [version.command("inspect", TOPIC) for version in (before, after)]
    assert_agree(*reports, "members", ignoring=["pending"])
    assert standby.texts == []
    assert second.component.events("warning") == [], "they must see that their settings agree"

    stop(first) if ending == "stopped" else first.component.kill()
    wait_until_drained(redis)
    assert standby.texts == texts


def test_a_live_group_skips_and_counts_what_it_missed(redis, before, after):
    first = before.start(deliverPolicy="live")
    holding = first.subscribe(TOPIC, None)
    first.publish(TOPIC, "unanswered")
    holding.next()
    stop(first)
    streams.add(redis, TOPIC, *streams.numbered(3))

    second = after.start(deliverPolicy="")
    subscription = second.subscribe(TOPIC)
    second.publish(TOPIC, "new")
    assert subscription.wait_for("new") == ["new"]
    second.component.wait_for_metric("dropped_total", 3, reason="skipped")


def test_joining_a_live_group_that_the_other_has_open_skips_nothing(redis, before, after):
    settings = {"deliverPolicy": "live", "staleAfter": "1h", "concurrency": 1, "queueDepth": 1}
    first, texts = before.start(**settings), streams.numbered(20)
    holding = first.subscribe(TOPIC, None)
    first.bulk_publish(TOPIC, texts)
    holding.next()

    joining = after.start(**settings).subscribe(TOPIC)
    stop(first)
    assert sorted(joining.wait_for(*texts)) == sorted(texts)


def test_an_unused_live_group_expires_and_a_durable_one_stays(redis, before, after):
    first = before.start(inactiveThreshold="100ms", disableManager=True)
    upkeep.leave_group(redis, first, "durable")
    upkeep.leave_group(redis, first, "pod", deliverPolicy="live")
    wait_until(lambda: TOPIC in upkeep.registered(redis), "the topic to be listed")
    stop(first)
    assert upkeep.groups(redis) == {"durable", "pod"}

    after.start(**upkeep.QUICK)
    wait_for_value(lambda: upkeep.groups(redis), {"durable"})
