"""Replicas that come, and subscriptions that are reopened, get the work that is theirs."""

import threading
import time

import pytest

from support import streams
from support.cli import Operator
from support.daprd import Event
from support.programs import SERIAL
from support.queues import TOPIC, WAITING, holders, wait_until_drained, worker
from support.wait import wait_for_value, wait_until


class Jobs:
    """Apps whose handlers each wait for a permit, so that the test sets the pace."""

    def __init__(self, rig):
        self.rig, self.apps, self._permits = rig, [], []
        rig.callers.callback(self.finish, 1000)

    def add_app(self):
        permits = threading.Semaphore(0)
        self._permits.append(permits)
        self.apps.append(self.rig.app(lambda post: permits.acquire() and None))
        return self.apps[-1]

    def finish(self, count):
        """Lets every app finish that many jobs."""
        for permits in self._permits:
            permits.release(count)


def test_replicas_that_are_added_to_slow_jobs_share_them_evenly(rig, redis):
    jobs, texts = Jobs(rig), streams.numbered(60)
    first = worker(rig, redis, jobs.add_app(), leaseDuration="10m", redeliverInterval=0)
    first.bulk_publish(TOPIC, texts)
    wait_for_value(lambda: streams.pending(redis, TOPIC), 60)
    daprds = [first, *(worker(rig, redis, jobs.add_app(), leaseDuration="10m") for _ in range(2))]

    def sent():
        return [daprd.component.metric("delivered_total") for daprd in daprds]

    wait_for_value(sent, [10, 10, 10])
    wait_for_value(lambda: holders(redis).get(WAITING), 30)
    jobs.finish(10)
    wait_for_value(sent, [20, 20, 20])
    jobs.finish(10)
    wait_until_drained(redis)
    assert sorted(text for app in jobs.apps for text in app.texts) == sorted(texts)


def test_with_slow_handlers_the_pending_count_grows_with_the_replicas(rig, redis):
    jobs = Jobs(rig)
    first = worker(rig, redis, jobs.add_app())
    first.publish(TOPIC, "slow")
    jobs.apps[0].next()
    time.sleep(0.5)  # The job's length.
    jobs.finish(1)
    wait_until_drained(redis)

    first.bulk_publish(TOPIC, streams.numbered(500))
    first.component.wait_for_metric("in_flight", 10)
    counts = [streams.pending(redis, TOPIC)]
    for _ in range(2):
        worker(rig, redis, jobs.add_app()).component.wait_for_metric("in_flight", 10)
        counts.append(streams.pending(redis, TOPIC))
    # A replica that has yet to learn how slow the jobs are may read 20 ahead.
    assert counts[0] == 10 and 20 <= counts[1] <= 10 + 30 and 30 <= counts[2] <= 10 + 2 * 30


@pytest.mark.daprd(SERIAL, reason="1.14 allows one streaming subscription to a topic")
def test_a_replica_that_reopens_its_subscription_skips_none_of_a_shared_live_backlog(rig, redis):
    daprds = [worker(rig, redis, deliverPolicy="live", staleAfter="10m") for _ in range(2)]
    old, steady = (daprd.subscribe(TOPIC, handler=None) for daprd in daprds)
    wait_for_value(redis.blocked_readers, 2)
    texts = streams.numbered(600)
    daprds[0].bulk_publish(TOPIC, texts)
    old.next()
    new = daprds[0].subscribe(TOPIC)
    daprds[0].component.wait_for_metric("subscriptions", 2)
    old.close()
    new.wait_for("m600")
    steady.close()
    assert set(new.wait_for(*texts)) == set(texts)
    assert sum(daprd.component.metric("dropped_total") for daprd in daprds) == 0


def test_under_live_replayed_dead_letters_reach_a_later_subscription(rig, redis):
    settings = {"deliverPolicy": "live", "deadLetterStream": "dead", "maxDeliver": 1}
    daprd, texts = worker(rig, redis, **settings), streams.numbered(5)
    failing = daprd.subscribe(TOPIC, Event.fail)
    daprd.bulk_publish(TOPIC, texts)
    wait_until(lambda: redis.client.xlen("dead") == 5, "five dead letters")
    failing.close()
    daprd.component.wait_for_event("closed")

    again = daprd.subscribe(TOPIC)
    daprd.component.wait_for_event("opened", times=2)
    Operator(rig, redis, **settings)("dead-letters replay", TOPIC)
    assert sorted(again.wait_for(*texts)) == texts
    assert redis.client.xlen("dead") == 0
