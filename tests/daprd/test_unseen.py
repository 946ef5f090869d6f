"""Only the application's own failures are attempts."""

import pytest

from support import manifests, streams
from support.mortal_app import MortalApp
from support.queues import (
    TOPIC,
    WAITING,
    dead_letters,
    dead_texts,
    holders,
    wait_until_drained,
    worker,
)
from support.wait import wait_for_value, wait_until


def app_that_is_down(rig, redis, protocol="http", **settings):
    """daprd starts only once its app listens, so the app goes down afterwards."""
    app = MortalApp(rig, protocol)
    daprd = worker(rig, redis, app, flags=app.daprd_flags, **settings)
    daprd.component.wait_for_event("opened", topic=TOPIC)
    app.kill()
    return app, daprd


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_an_app_that_was_down_gets_its_whole_backlog_uncharged(rig, redis, protocol):
    app, daprd = app_that_is_down(rig, redis, protocol, maxDeliver=2, backOff="1ms")
    component, texts = daprd.component, streams.numbered(300)
    daprd.bulk_publish(TOPIC, texts)
    component.wait_for_event("paused", "cannot reach the application", topic=TOPIC)
    wait_until(lambda: component.metric("delivered_total") >= 14, "several probes")
    assert component.metric("paused_subscriptions") == 1

    app.start()
    wait_until_drained(redis)
    assert sorted(app.texts) == sorted(texts)
    assert (component.metric("retried_total"), dead_letters(redis)) == (0, [])
    assert component.metric("paused_subscriptions") == 0
    assert component.events("resumed", topic=TOPIC)


@pytest.mark.parametrize("kind", ["shared", "failover"])
def test_another_replica_takes_the_work_of_one_whose_app_is_down(rig, redis, kind):
    _, daprd = app_that_is_down(rig, redis, maxDeliver=1, subscribeType=kind)
    texts = streams.numbered(200)
    daprd.bulk_publish(TOPIC, texts)
    daprd.component.wait_for_event("paused")
    healthy = rig.app()
    worker(rig, redis, healthy, maxDeliver=1, subscribeType=kind)
    wait_until_drained(redis)
    assert sorted(healthy.texts) == sorted(texts)


def test_a_replica_whose_app_comes_back_gets_work_with_nothing_new_published(rig, redis):
    app, daprd = app_that_is_down(rig, redis)
    daprd.bulk_publish(TOPIC, streams.numbered(60))
    daprd.component.wait_for_event("paused")
    worker(rig, redis).subscribe(TOPIC, handler=None).next()
    wait_until(lambda: holders(redis).get(WAITING, 0) >= 20, "the backlog to be handed back")
    app.start()
    wait_until(lambda: len(app.texts) == 50, lambda: f"all but ten, not {len(app.texts)}")


def test_under_live_an_app_that_was_down_gets_no_old_backlog(rig, redis):
    app, daprd = app_that_is_down(rig, redis, deliverPolicy="live", staleAfter="300ms")
    daprd.bulk_publish(TOPIC, streams.numbered(300))
    daprd.component.wait_for_metric("dropped_total", 300, reason="stale")
    app.start()
    wait_until(lambda: daprd.publish(TOPIC, "fresh") or app.texts, "a delivery")
    assert set(app.texts) == {"fresh"}


def test_an_open_circuit_breaker_costs_only_the_messages_that_opened_it(rig, redis):
    bad, good = streams.numbered(6, "bad"), streams.numbered(50)
    app = rig.app(lambda post: "RETRY" if post.text in bad else None)
    breaker = manifests.circuit_breaker(failures=3, timeout="200ms")
    daprd = worker(rig, redis, app, breaker, maxDeliver=2, backOff="1ms")
    daprd.bulk_publish(TOPIC, bad)
    daprd.component.wait_for_event("paused", "circuit breaker is open")
    daprd.bulk_publish(TOPIC, good)
    wait_until_drained(redis)
    assert sorted(dead_texts(redis)) == bad
    assert sorted(app.texts) == sorted(good + 2 * bad)


def test_closing_busy_streaming_subscriptions_makes_no_dead_letter(rig, redis):
    daprd = worker(rig, redis, maxDeliver=1)
    topics = [f"topic{number}" for number in range(5)]
    texts = streams.numbered(100)
    for topic in topics:
        daprd.bulk_publish(topic, texts)
    for subscription in [daprd.subscribe(topic, handler=None) for topic in topics]:
        subscription.next()
        subscription.close()
    wait_for_value(lambda: daprd.component.metric("subscriptions"), 0)

    for topic in topics:
        assert sorted(daprd.subscribe(topic).wait_for(*texts)) == sorted(texts)
    assert redis.client.keys("dlq-*") == []


def test_a_replica_that_fails_everything_leaves_the_retries_to_a_healthy_one(rig, redis):
    settings = {"maxDeliver": 3, "backOff": "50ms"}
    sick, healthy = rig.app(lambda post: "RETRY"), rig.app()
    daprds = [worker(rig, redis, app, **settings) for app in (sick, healthy)]
    wait_for_value(redis.blocked_readers, 2)
    texts = streams.numbered(200)
    for text in texts:
        daprds[0].publish(TOPIC, text)
    wait_until_drained(redis)
    assert sick.texts
    assert (sorted(healthy.texts), dead_letters(redis)) == (sorted(texts), [])

    sick.handler, failed = None, len(sick.texts)
    wait_until(
        lambda: daprds[0].publish(TOPIC, "more") or len(sick.texts) > failed + 10,
        "the replica to get work again",
    )
