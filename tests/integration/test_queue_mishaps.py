"""Odd things that happen to a group in Redis, and that must neither lose nor stop its messages."""

import pytest

from support import streams
from support.queues import (
    DEAD_LETTERS,
    TOPIC,
    WAITING,
    dead_letters,
    fail_all,
    failing,
    holders,
    member_name,
    wait_until_drained,
)
from support.stepping_clock import SteppingRedis
from support.wait import wait_for_value, wait_until

NO_RENEWALS = {"leaseDuration": "10m", "readTimeout": "1m", "redeliverInterval": 0}


@pytest.mark.parametrize(
    ("kind", "whose"), [("shared", "own"), ("failover", "own"), ("failover", "standby's")]
)
def test_what_a_late_read_takes_is_delivered_in_order(redis, replica, kind, whose):
    settings = {**NO_RENEWALS, "concurrency": 1, "subscribeType": kind}
    reader = active = replica(**settings)
    subscription = active.subscribe(TOPIC)
    if whose == "standby's":
        reader = replica(**settings)
        reader.subscribe(TOPIC)
    active.publish(TOPIC, "first")
    wait_until_drained(redis)

    texts = streams.numbered(200)
    with redis.client.pipeline(transaction=True) as late_read:
        for text in texts:
            late_read.xadd(TOPIC, {"data": text})
        late_read.xreadgroup("group", member_name(reader), {TOPIC: ">"}, count=5).execute()
    assert subscription.wait_for(*texts) == ["first", *texts]


def test_a_member_with_no_policy_keeps_a_durable_group_so_when_redis_restarts_empty(
    redis, replica, connect, component
):
    replica().subscribe(TOPIC).close()
    subscription = connect(component).subscribe(TOPIC)
    redis.restart()
    component.wait_for_event("warning", "had vanished")
    subscription.close()
    component.wait_for_event("closed")
    streams.add(redis, TOPIC, "backlog")
    assert connect(component).subscribe(TOPIC).wait_for("backlog") == ["backlog"]


@pytest.mark.parametrize("noticed", [True, False])
def test_what_a_member_held_when_its_group_was_destroyed_outlives_its_subscription(
    redis, replica, noticed
):
    client, texts = replica(deliverPolicy="new", concurrency=59, queueDepth=1), streams.numbered(60)
    subscription = client.subscribe(TOPIC, handler=None)
    client.bulk_publish(TOPIC, texts)
    wait_for_value(lambda: holders(redis), {member_name(client): 60})
    redis.client.xgroup_destroy(TOPIC, "group")
    if noticed:
        client.component.wait_for_event("warning", "had vanished")
    subscription.close()
    client.component.wait_for_event("closed")
    assert sorted(client.subscribe(TOPIC).wait_for(*texts)) == sorted(texts)


def test_a_newcomer_that_recreates_a_group_makes_no_gap_for_its_members(redis, replica):
    member = replica(deliverPolicy="new")
    subscription = member.subscribe(TOPIC)
    member.component.suspend()
    redis.client.flushall()
    streams.add(redis, TOPIC, "between")
    newcomer = replica(deliverPolicy="new").subscribe(TOPIC)
    member.component.resume()
    wait_until(lambda: "between" in subscription.texts + newcomer.texts)


def test_a_group_that_a_newcomer_recreates_from_the_start_is_not_moved_back(redis, replica):
    member = replica(deliverPolicy="all")
    subscription = member.subscribe(TOPIC)
    member.component.suspend()
    redis.client.flushall()
    streams.add(redis, TOPIC, "between")
    newcomer = replica(deliverPolicy="all").subscribe(TOPIC)
    newcomer.wait_for("between")
    wait_until_drained(redis)
    member.component.resume()
    member.component.wait_for_event("warning", "the group had vanished")
    streams.add(redis, TOPIC, "after")
    wait_until(lambda: "after" in subscription.texts + newcomer.texts)
    wait_until_drained(redis)
    assert sorted(subscription.texts + newcomer.texts) == ["after", "between"]


def test_a_lapse_is_noticed_even_if_the_reply_that_tells_of_it_is_lost(rig, redis, replica):
    proxy = rig.proxy(redis)
    client = replica(**proxy.settings, leaseDuration="4s")
    client.subscribe(TOPIC)
    client.component.suspend()
    redis.client.hdel(f"dapr-rs:{{{TOPIC}}}:members:{TOPIC}:group", member_name(client))
    fault = proxy.cut_reply(reply_has="lapsed\r\n:1", keep=0)
    client.component.resume()
    fault.wait()
    client.component.wait_for_event("warning", "lease had lapsed")


def test_a_subscription_whose_settings_clashed_starts_when_the_clash_ends(redis, replica):
    client = replica(backOff="1ms")
    first = client.subscribe(TOPIC, maxDeliver=5)
    second = client.subscribe(TOPIC, fail_all, wait=False, maxDeliver=6)
    client.component.wait_for_event("fault", "maxDeliver")
    assert not client.component.ready()
    first.close()
    client.component.wait_for_event("opened", times=2)
    client.publish(TOPIC, "poison")
    wait_until_drained(redis)
    assert len(second.texts) == 6
    assert client.component.ready()


@pytest.mark.parametrize("mishap", ["longer back-off", "lost index"])
def test_entries_that_wait_for_a_retry_never_hold_up_new_ones(redis, replica, mishap):
    texts = streams.numbered(150)
    before = replica(backOff="2s" if mishap == "longer back-off" else "10m")
    subscription = before.subscribe(TOPIC, fail_all)
    before.bulk_publish(TOPIC, texts)
    subscription.wait_for(*texts)
    subscription.close()
    before.component.wait_for_event("closed")
    index = f"dapr-rs:{{{TOPIC}}}:retries:{TOPIC}:group"
    if mishap == "lost index":
        redis.client.delete(index)

    after = replica(backOff="10m").subscribe(TOPIC, fail_all)
    in_five_minutes = (redis.client.time()[0] + 300) * 1000
    wait_for_value(lambda: redis.client.zcount(index, in_five_minutes, "+inf"), 150)
    streams.add(redis, TOPIC, "new")
    after.wait_for("new")
    wait_for_value(lambda: holders(redis), {WAITING: 151})


def test_the_dead_letter_of_an_entry_with_no_data_keeps_its_fields(redis, replica):
    replica(maxDeliver=1).subscribe(TOPIC, fail_all)
    redis.client.xadd(TOPIC, {"sensor": "pump-7", "bar": "2.5"})
    wait_until_drained(redis)
    ((_, fields),) = redis.client.xrange(DEAD_LETTERS)
    assert "the entry has no data field" in fields.pop("metadata")
    assert fields == {"sensor": "pump-7", "bar": "2.5"}


def test_an_entry_that_is_pending_under_no_consumer_is_claimed(redis, replica):
    redis.client.xgroup_create(TOPIC, "group", mkstream=True)
    entry_id = streams.add_and_take(redis, TOPIC, "released", "other")
    if "xnack" in redis.client.command():
        redis.client.execute_command("XNACK", TOPIC, "group", "FATAL", "IDS", 1, entry_id)
    else:  # Before Redis 8.8, a consumer with no name comes closest.
        redis.client.xclaim(TOPIC, "group", "", 0, [entry_id], idle=3_600_000)
    assert replica().subscribe(TOPIC).wait_for("released") == ["released"]
    wait_until_drained(redis)


@pytest.mark.parametrize(
    "error",
    [
        "stream closed",
        "subscription is closed",
        "circuit breaker is open",
        "no streamer subscribed",
    ],
)
def test_exhausted_retries_of_a_message_that_the_app_never_saw_are_no_attempt(
    redis, replica, error
):
    client = replica(maxDeliver=1)
    subscription = client.subscribe(TOPIC, handler=None)
    client.publish(TOPIC, "unseen")
    for _ in range(5):
        subscription.next().fail(f"pubsub retries exhausted: {error}")
    subscription.next().ack()
    wait_until_drained(redis)
    assert dead_letters(redis) == []


def test_notes_on_interrupted_entries_go_once_those_are_finished(redis, replica):
    client = replica()
    client.publish(TOPIC, "interrupted")
    subscription = client.subscribe(TOPIC, handler=None)
    subscription.next()
    subscription.close()
    client.component.wait_for_event("closed")
    assert redis.client.keys("*:notes:*")
    subscription = client.subscribe(TOPIC)
    wait_until_drained(redis)
    subscription.close()
    wait_for_value(lambda: redis.client.keys("*:notes:*"), [])


class TestClockSteps:
    @pytest.fixture
    def redis(self, rig):
        return SteppingRedis(rig)

    @staticmethod
    def renewals(redis, client):
        renewal = f"renewal:{member_name(client)}"
        return int(
            redis.client.hget(f"dapr-rs:{{{TOPIC}}}:members:{TOPIC}:group", renewal).split()[1]
        )

    def test_a_step_forward_makes_no_second_active_member(self, redis, replica):
        # The standby syncs far more often, so it is the first to see that both leases have lapsed.
        active = replica(subscribeType="failover", leaseDuration="10s")
        standby = replica(subscribeType="failover", leaseDuration="10s", redeliverInterval="50ms")
        active.subscribe(TOPIC)
        standby.subscribe(TOPIC)
        redis.step(30)
        before = self.renewals(redis, active)
        wait_until(lambda: self.renewals(redis, active) > before, "the active member to renew")
        assert [event["msg"] for event in standby.component.events("role", topic=TOPIC)] == [
            "standing by"
        ]

    @pytest.mark.parametrize("policy", ["all", "live"])
    def test_after_a_step_back_a_dead_member_is_still_replaced(self, redis, replica, policy):
        settings = {"subscribeType": "failover", "leaseDuration": "2s", "staleAfter": "1s"}
        active, standby = (replica(**settings, deliverPolicy=policy) for _ in range(2))
        hung, waiting = active.subscribe(TOPIC, handler=None), standby.subscribe(TOPIC)
        active.publish(TOPIC, "held")
        hung.next()
        active.component.kill()
        redis.step(-3600)
        standby.publish(TOPIC, "fresh")
        assert waiting.wait_for("fresh") == ["held", "fresh"][policy == "live" :]
        wait_until_drained(redis)

    def test_a_step_back_does_not_revive_a_dead_member_and_so_replay_a_backlog(
        self, redis, replica
    ):
        dead = replica(deliverPolicy="live", leaseDuration="1s")
        dead.subscribe(TOPIC)
        dead.component.kill()
        streams.add(redis, TOPIC, "backlog")
        redis.step(-3600)
        client = replica(deliverPolicy="live", leaseDuration="1s")
        subscription = client.subscribe(TOPIC, wait=False)
        client.publish(TOPIC, "fresh")
        assert subscription.wait_for("fresh") == ["fresh"]

    def test_after_a_step_back_a_retry_still_comes(self, redis, replica):
        client = replica(backOff="2s", leaseDuration="2s")
        subscription = client.subscribe(TOPIC, failing(flaky=1))
        client.publish(TOPIC, "flaky")
        client.component.wait_for_event("retried")
        redis.step(-3600)
        wait_until_drained(redis)
        assert subscription.texts == ["flaky", "flaky"]
