"""duplicateWindow, with the envelopes and metadata that daprd makes."""

import json

from support import streams
from support.manifests import OURS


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
