"""Managers and janitors die and stall, while messages are scheduled and trimAcked is on.

FAULTS_SEED and FAULTS_SCHEDULE work as in test_faults.py.
"""

import collections
import itertools
import random
import time
from functools import partial

import grpc
import pytest

from faults import injection
from faults.history import History, Step
from faults.schedule import FAULT_COUNT, MEMBERS, SEED, TIMEOUT, plan
from faults.workload import PUBLISH_SECONDS, Member, Publisher
from support import streams, upkeep
from support.cluster import Cluster
from support.queues import wait_until_drained
from support.wait import wait_for_value, wait_until

DEPLOYMENTS = {"node": lambda rig: rig.redis(), "cluster": Cluster}
PER_SECOND = 150
KEPT, TRIMMED = "kept", "trimmed"

pytestmark = pytest.mark.timeout(TIMEOUT)


class DelayedQueue:
    """A topic whose messages are each due up to two seconds after their publish."""

    def __init__(self, topic):
        self.topic = topic
        self.history = History()
        self.due = {}
        self.confirmed_at = {}
        self._numbers = itertools.count(1)
        self._chance = random.Random(SEED)

    def publish(self, client, count):
        messages = [f"{self.topic}-{next(self._numbers)}" for _ in range(count)]
        entries = []
        for text in messages:
            self.due[text] = upkeep.now() + self._chance.randrange(200, 2_000)
            metadata = {"deliverAt": upkeep.rfc3339(self.due[text])}
            entries.append({"entry_id": text, "event": text.encode(), "metadata": metadata})
        try:
            client.call("BulkPublish", PUBLISH_SECONDS, topic=self.topic, entries=entries)
        except (grpc.RpcError, ValueError):  # The latter if the channel has just been closed.
            return
        self.confirmed_at |= dict.fromkeys(messages, upkeep.now())

    def subscribe(self, member):
        return member.client.subscribe(self.topic, partial(self._handle, member), wait=False)

    def _handle(self, member, delivery):
        if not member.hung:
            self.history.record(Step.HANDLED, delivery.text)
            delivery.ack()


class Laggard:
    """A group that is not ours. It reads in bursts, and holds each burst until the next."""

    def __init__(self, redis):
        self.seen = set()
        self._client = redis.client
        self._held = {}
        self._client.xgroup_create(TRIMMED, "laggard", "0", mkstream=True)

    def catch_up(self):
        if self._held:
            kept = dict(self._client.xrange(TRIMMED))
            assert self._held.keys() <= kept.keys(), "pending entries were trimmed"
            self._client.xack(TRIMMED, "laggard", *self._held)
        reply = self._client.xreadgroup("laggard", "app", {TRIMMED: ">"})
        self._held = dict(reply[0][1]) if reply else {}
        self.seen |= {fields["data"] for fields in self._held.values()}


class Link:
    """Adds the upkeep settings to a Member's own."""

    def __init__(self, redis):
        self.settings = {**redis.settings, "upkeepInterval": "100ms", "trimAcked": True}


def holder_of(role, members):
    clients = [member.client for member in members]
    scope = {"topic": TRIMMED} if role == "janitor" else {}
    return members[clients.index(upkeep.holder(clients, role, **scope))]


@pytest.mark.parametrize("deployment", DEPLOYMENTS)
def test_nothing_is_lost_produced_twice_or_trimmed_too_soon(rig, deployment):
    print(f"FAULTS_SEED={SEED}")
    redis = DEPLOYMENTS[deployment](rig)
    # A group that never reads makes this stream a record of all that was produced.
    redis.client.xgroup_create(KEPT, "witness", "0", mkstream=True)
    laggard = Laggard(redis)
    kept, trimmed = queues = DelayedQueue(KEPT), DelayedQueue(TRIMMED)
    members = [Member(rig, Link(redis), queues) for _ in range(MEMBERS)]
    for queue in queues:
        wait_until(lambda topic=queue.topic: "group" in upkeep.groups(redis, topic), "the group")
    publishers = [rig.own(Publisher(queue, members, PER_SECOND), rig.callers) for queue in queues]
    for publisher in publishers:
        publisher.start()

    faults = plan([injection.kill_member, injection.suspend_member], FAULT_COUNT, SEED)
    roles = itertools.cycle(["manager", "manager", "janitor", "janitor"])
    for fault, role in zip(faults, roles, strict=False):
        print(f"{fault.inject.__name__}: the {role}, {fault.seconds} s, calm {fault.calm} s")
        fault.inject(redis, holder_of(role, members), fault.seconds)
        time.sleep(fault.calm)
        laggard.catch_up()
    for publisher in publishers:
        publisher.close()

    for queue in queues:
        assert queue.confirmed_at
        wait_for_value(lambda t=queue.topic: redis.client.zcard(upkeep.key("schedule", t)), 0)
        wait_until_drained(redis, queue.topic)
        assert not queue.confirmed_at.keys() - set(queue.history.messages(Step.HANDLED))
    check_production(kept, redis.client.xrange(KEPT))

    wait_until(lambda: laggard.catch_up() or not redis.client.xlen(TRIMMED), "an empty stream")
    assert not trimmed.confirmed_at.keys() - laggard.seen
    assert streams.pending(redis, TRIMMED) == 0
    assert not any(member.component.events("trimmed") for member in members)
    assert any(member.component.events("expired", topic=TRIMMED) for member in members)


def check_production(queue, entries):
    produced = [(fields["data"], upkeep.millis(entry_id)) for entry_id, fields in entries]
    copies = collections.Counter(text for text, _ in produced)
    late = sorted(at - queue.due[text] for text, at in produced)
    print(f"{len(queue.confirmed_at)} confirmed, {len(copies)} produced")
    print(f"late by {late[len(late) // 2]} ms at the median, and {late[-1]} ms at most")
    assert not [text for text, count in copies.items() if count > 1], "produced twice"
    assert not queue.confirmed_at.keys() - copies.keys(), "lost"
    assert late[0] >= 0, "early"
    # One that was stored after its time has no place in the order.
    in_time = [t for t, _ in produced if queue.confirmed_at.get(t, float("inf")) < queue.due[t]]
    dues = [queue.due[text] for text in in_time]
    assert dues == sorted(dues), "out of order"
