"""A pod's shutdown, in which the component and daprd may get SIGTERM at the same moment."""

import signal
import threading

import pytest

from support import manifests, streams
from support.manifests import OURS
from support.wait import PATIENCE


@pytest.mark.daprd("1.18", reason="1.14 ends its subscriptions without waiting for handlers")
def test_a_running_handler_can_still_publish_and_is_acked(rig, redis):
    release = threading.Event()
    app = rig.app(lambda _: "SUCCESS" if release.wait(PATIENCE) else "RETRY")
    component = rig.component("--shutdown-grace=10m")
    daprd = rig.sidecar(
        OURS,
        redis,
        manifests.subscription("orders"),
        settings={"deliverPolicy": "all"},
        component=component,
        app=app,
        flags=["--dapr-block-shutdown-duration=1s", "--dapr-graceful-shutdown-seconds=60"],
    )
    daprd.publish("orders", "running")
    app.next()

    component.signal(signal.SIGTERM)
    component.wait_for_event("notice", "shutting down")
    assert component.get("/readyz") == (503, "shutting down\n")
    assert component.get("/healthz")[0] == 200
    daprd.publish("receipts", "paid")
    daprd.signal(signal.SIGTERM)
    release.set()

    assert daprd.wait() == 0
    assert component.wait() == 0
    assert streams.pending(redis, "orders") == 0
    assert redis.client.xlen("receipts") == 1
    assert "must be restarted" not in component.start().get("/readyz")[1]


def test_a_daprd_that_outlasts_the_grace_is_known_to_the_next_process(rig, redis):
    component = rig.component("--shutdown-grace=100ms")
    daprd = rig.sidecar(OURS, redis, component=component)
    assert component.terminate() == 0
    assert daprd.running
    assert "daprd must be restarted" in component.start().get("/readyz")[1]
