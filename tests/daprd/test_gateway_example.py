"""examples/gateway.py, run on deploy/components/gateway.yaml."""

import json
import os
import subprocess
import sys

import pytest

from support import manifests
from support.programs import ROOT

STALL = """
import dataclasses, json
from gateway import DaprClient, Tally, stall
tally = Tally()
with DaprClient() as dapr:
    stall(dapr, "book", tally)
print(json.dumps(dataclasses.asdict(tally)))
"""


@pytest.mark.daprd("1.18", reason="the gateway has concurrency 1, so both daprds are alike")
@pytest.mark.parametrize(("annotate", "correct"), [(True, True), (False, False)])
def test_the_book_is_correct_after_a_stall_only_because_of_missed(rig, redis, annotate, correct):
    settings = manifests.shipped_settings("gateway.yaml") | redis.settings
    settings |= {"streamTTL": 0, "maxLenApprox": 100} | ({} if annotate else {"annotate": False})
    pubsub = manifests.pubsub(manifests.OURS, settings, "trimmed-market")
    daprd = rig.daprd(pubsub, component=rig.component(), env={"POD_NAME": "gateway-0"})
    endpoints = {
        "DAPR_GRPC_ENDPOINT": f"127.0.0.1:{daprd.grpc_port}",
        "DAPR_HTTP_ENDPOINT": f"http://127.0.0.1:{daprd.http_port}",
    }
    output = subprocess.check_output(
        [sys.executable, "-c", STALL],
        cwd=ROOT / "examples",
        env=os.environ | endpoints,
        timeout=120,
    )
    assert (json.loads(output)["wrong_prices"] == 0) == correct
