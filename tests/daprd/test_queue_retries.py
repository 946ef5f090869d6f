"""Retries and dead letters through daprd, and how they meet Dapr's own."""

import itertools
import json
import threading
import time

import pytest

from support import manifests, streams
from support.manifests import BUILT_IN, OURS
from support.queues import DEAD_LETTERS, TOPIC, dead_letters, wait_until_drained, worker


def test_a_retry_ladder_ends_in_one_dead_letter_that_an_app_can_read(rig, redis):
    arrivals = []

    def handle(post):
        if post.path.endswith(DEAD_LETTERS):
            return "SUCCESS"
        arrivals.append(time.monotonic())
        return "RETRY"

    app, morgue = rig.app(handle), manifests.subscription(DEAD_LETTERS)
    daprd = worker(rig, redis, app, morgue, backOff="100ms,200ms,400ms", maxDeliver=4)
    daprd.publish(TOPIC, "poison", customer="c1")
    *attempts, letter = app.take(5)
    wait_until_drained(redis)

    gaps = [later - earlier for earlier, later in itertools.pairwise(arrivals)]
    assert all(gap > wait for gap, wait in zip(gaps, [0.09, 0.19, 0.39], strict=True))
    assert letter.path.endswith(DEAD_LETTERS)
    assert letter.event == attempts[0].event
    assert (letter.headers["dlq-topic"], letter.headers["dlq-attempts"]) == (TOPIC, "4")
    assert letter.headers["customer"] == "c1"
    assert "RETRY" in letter.headers["dlq-cause"]
    assert redis.client.xlen(DEAD_LETTERS) == 1


@pytest.mark.parametrize("killed", ["daprd", "both"])
def test_attempts_stay_bounded_when_the_sidecar_is_killed_between_retries(rig, redis, killed):
    app = rig.app(lambda post: "RETRY")
    daprd = worker(rig, redis, app, backOff="10ms,2s,10ms", maxDeliver=4)
    daprd.publish(TOPIC, "poison")
    daprd.component.wait_for_metric("retried_total", 2)
    daprd.kill()
    if killed == "both":
        daprd.component.restart()
    daprd.start()
    wait_until_drained(redis)
    assert app.texts == ["poison"] * 4
    assert [letter["dlq-attempts"] for letter in dead_letters(redis)] == ["4"]


def handled_of_100_orders_if_20_fail_once(rig, redis, kind):
    texts = streams.numbered(100)
    flaky, done = set(texts[::5]), set()

    def handle(post):
        if post.text in flaky:
            flaky.remove(post.text)
            return "RETRY"
        done.add(post.text)

    worker(rig, redis, rig.app(handle), kind=kind).bulk_publish(TOPIC, texts)
    wait_until_drained(redis)
    return len(done)


def test_orders_that_fail_once_are_all_handled(rig, redis):
    assert handled_of_100_orders_if_20_fail_once(rig, redis, OURS) == 100


@pytest.mark.daprd("1.18", reason="before 1.17 the built-in leaves a failed message pending")
def test_orders_that_fail_once_are_lost_only_by_the_built_in(rig, redis):
    assert handled_of_100_orders_if_20_fail_once(rig, redis, BUILT_IN) == 80


def test_drop_acks_without_a_dead_letter(rig, redis):
    app = rig.app(lambda post: "DROP")
    worker(rig, redis, app).publish(TOPIC, "unwanted")
    wait_until_drained(redis)
    assert (app.texts, dead_letters(redis)) == (["unwanted"], [])


@pytest.mark.parametrize("kind", [OURS, BUILT_IN])
def test_daprs_dead_letter_topic_takes_the_first_failure(rig, redis, kind):
    app = rig.app(lambda post: "RETRY")
    worker(rig, redis, app, kind=kind, route={"deadLetterTopic": "morgue"}).publish(TOPIC, "poison")
    wait_until_drained(redis)
    assert [json.loads(data)["data"] for data in streams.stored(redis, "morgue")] == ["poison"]
    assert (app.texts, dead_letters(redis)) == (["poison"], [])


def test_an_inbound_retry_policy_multiplies_the_attempts(rig, redis):
    app, policy = rig.app(lambda post: "RETRY"), manifests.retries("inbound", max_retries=2)
    worker(rig, redis, app, policy, maxDeliver=2).publish(TOPIC, "poison")
    wait_until_drained(redis)
    (letter,) = dead_letters(redis)
    # Newer daprds say when their policy is exhausted, and that ends our retries too.
    rounds = 1 if letter["dlq-cause"].startswith("pubsub retries exhausted") else 2
    assert (len(app.texts), letter["dlq-attempts"]) == (3 * rounds, str(rounds))


def test_the_shipped_resiliency_frees_a_subscription_from_a_hung_handler(rig, redis):
    released = threading.Event()
    rig.callers.callback(released.set)

    def hang_once(post):
        if len(app.texts) == 1:
            released.wait()

    resiliency = manifests.shipped("orders-resiliency.yaml")
    spec = resiliency["spec"]
    spec["policies"]["timeouts"] = dict.fromkeys(spec["policies"]["timeouts"], "1s")
    spec["targets"]["components"]["pubsub"] = spec["targets"]["components"].pop("orders")
    app = rig.app(hang_once)
    worker(rig, redis, app, resiliency, concurrency=1).bulk_publish(TOPIC, ["hung", "next"])
    assert app.wait_for("next") == ["hung", "hung", "next"]
    wait_until_drained(redis)
