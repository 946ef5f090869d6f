"""What becomes of the application's answers, and of a reload, through daprd."""

import json

import pytest

from support import manifests, streams
from support.manifests import BUILT_IN, OURS
from support.wait import wait_for_value

TOPIC = "book"


def answer_retry_once(rig, redis, kind):
    daprd = rig.sidecar(kind, redis, settings={"concurrency": 1, "staleAfter": "1m"})
    subscription = daprd.subscribe(TOPIC, handler=None)
    daprd.publish(TOPIC, "first")
    daprd.publish(TOPIC, "second")
    subscription.next().fail()
    while (event := subscription.next()).text != "second":
        event.ack()
    event.ack()
    streams.wait_until_acked(redis, TOPIC)
    return subscription.texts


def test_a_message_answered_with_retry_comes_again(rig, redis):
    assert answer_retry_once(rig, redis, OURS) == ["first", "first", "second"]


@pytest.mark.daprd("1.18", reason="before 1.17 the built-in leaves a failed message pending")
def test_the_built_in_loses_a_message_answered_with_retry(rig, redis):
    assert answer_retry_once(rig, redis, BUILT_IN) == ["first", "second"]


def test_an_http_app_can_retry_and_drop(rig, redis):
    answers = iter(["RETRY", "SUCCESS", "DROP", "SUCCESS"])
    app = rig.app(lambda post: next(answers))
    settings = {"concurrency": 1, "staleAfter": "1m"}
    daprd = rig.sidecar(OURS, redis, manifests.subscription(TOPIC), app=app, settings=settings)
    daprd.component.wait_for_event("opened", topic=TOPIC)
    daprd.bulk_publish(TOPIC, ["retried", "dropped", "last"])
    assert app.wait_for("last") == ["retried", "retried", "dropped", "last"]
    streams.wait_until_acked(redis, TOPIC)


def bulk_publishes_keep_their_order(rig, redis, kind):
    daprd = rig.sidecar(kind, redis)
    texts = streams.numbered(500)
    assert daprd.bulk_publish(TOPIC, texts)[0] == 204
    stored = [json.loads(data)["data"] for data in streams.stored(redis, TOPIC)]
    assert sorted(stored) == sorted(texts)
    return stored == texts


def test_a_bulk_publish_is_stored_in_order(rig, redis):
    assert bulk_publishes_keep_their_order(rig, redis, OURS)


def test_the_built_in_stores_a_bulk_publish_out_of_order(rig, redis):
    assert not bulk_publishes_keep_their_order(rig, redis, BUILT_IN)


def test_a_failed_publish_reaches_an_http_caller_with_its_cause(rig, redis):
    daprd = rig.sidecar(OURS, redis)
    redis.client.set(TOPIC, "not a stream")
    for status, body in (daprd.publish_http(TOPIC, "one"), daprd.bulk_publish(TOPIC, ["a", "b"])):
        assert status == 500
        assert "WRONGTYPE" in body


def test_a_body_whose_envelope_outgrows_the_limit_is_refused(rig, redis):
    daprd = rig.sidecar(OURS, redis)
    subscription = daprd.subscribe(TOPIC)
    status, body = daprd.publish_http(TOPIC, "<" * 1_000_000)
    assert status == 500
    assert "maxMessageBytes" in body
    daprd.publish(TOPIC, "small")
    assert subscription.wait_for("small") == ["small"]


def test_a_reloaded_component_takes_its_new_settings(rig, redis):
    app, route = rig.app(), manifests.subscription(TOPIC)
    daprd = rig.sidecar(OURS, redis, route, app=app, settings={"readTimeout": "10m"})
    daprd.component.wait_for_event("opened", group="group")
    daprd.write_resources(manifests.pubsub(OURS, {**redis.settings, "consumerID": "other"}), route)
    daprd.component.wait_for_event("opened", group="other")
    daprd.publish(TOPIC, "fresh")
    assert app.wait_for("fresh") == ["fresh"]
    wait_for_value(redis.blocked_readers, 1)
