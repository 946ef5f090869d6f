"""`bulkSubscribeImmediate` decides whether daprd honours `maxAwaitDurationMs`."""

import pytest

from support import manifests
from support.manifests import OURS


@pytest.mark.daprd("1.18", reason="1.14 always waits for a batch to fill")
@pytest.mark.parametrize("immediate", [True, False])
def test_daprd_ignores_the_wait_only_if_we_advertise_immediate_delivery(rig, redis, immediate):
    app = rig.app()
    in_bulk = {"enabled": True, "maxMessagesCount": 100, "maxAwaitDurationMs": 50}
    settings = {"bulkSubscribeImmediate": immediate, "deliverPolicy": "all"}
    route = manifests.subscription("orders", bulkSubscribe=in_bulk)
    daprd = rig.sidecar(OURS, redis, route, settings=settings, app=app)
    daprd.publish("orders", "hello")
    app.wait_for("hello")
    assert ("maxAwaitDurationMs=50ms is ignored" in daprd.log()) == immediate
