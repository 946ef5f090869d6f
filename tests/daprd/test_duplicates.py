"""duplicateWindow, with the envelopes and metadata that daprd makes."""

import json

from support import manifests, streams
from support.manifests import OURS
from support.wait import wait_for_value


def test_ids_and_keys_that_pass_through_daprd(rig, redis):
    daprd = rig.sidecar(OURS, redis, settings={"duplicateWindow": "1h"})
    entries = ["tick", "tick", {"event": "tock", "metadata": {"own": "value"}}]
    for _ in range(2):
        daprd.publish("single", "by id", **{"cloudevent.id": "1"})
        daprd.publish("single", "by key", idempotencyKey="k")
        daprd.publish("single", "fresh id")
        assert daprd.bulk_publish("by-key", entries, idempotencyKey="batch")[0] == 204
        own = [{"event": text, "metadata": {"own": "value"}} for text in ("tick", "tick", "tock")]
        assert daprd.bulk_publish("by-id", own, **{"cloudevent.id": "1"})[0] == 204

    def texts(topic):
        return [json.loads(event)["data"] for event in streams.stored(redis, topic)]

    assert texts("single") == ["by id", "by key", "fresh id", "fresh id"]
    assert texts("by-key") == texts("by-id") == ["tick", "tick", "tock"]


def test_different_messages_stay_apart_on_a_dead_letter_topic(rig, redis):
    routes = [manifests.subscription(topic, deadLetterTopic="poison") for topic in ("a", "b")]
    settings = {"duplicateWindow": "1h", "deliverPolicy": "all"}
    daprd = rig.sidecar(OURS, redis, *routes, app=rig.app(lambda _: "RETRY"), settings=settings)
    for name in ("idempotencyKey", "cloudevent.id"):
        entries = [{"event": f"{name} {n}", "metadata": {"own": "value"}} for n in range(3)]
        assert daprd.bulk_publish("a", entries, **{name: "batch"})[0] == 204
        for topic in ("a", "b"):
            daprd.publish(topic, "single", **{name: "order"})
    wait_for_value(lambda: redis.client.xlen("poison"), 10)
