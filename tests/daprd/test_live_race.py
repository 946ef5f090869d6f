"""P2: a publish that follows daprd's "subscribed" at once is delivered."""

import json
import os
import subprocess

import pytest

from support import programs
from support.manifests import BUILT_IN, OURS

CLIENTS = 16
ROUNDS = int(os.environ.get("RACE_ROUNDS", "150"))  # For each client.


def race(daprd, rounds, *flags):
    command = [programs.go_program("race"), f"-port={daprd.grpc_port}", f"-clients={CLIENTS}"]
    command += [f"-rounds={rounds}", *flags]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.timeout(600)
def test_no_message_is_missed_right_after_subscribing(rig, redis):
    daprd = rig.sidecar(OURS, redis)
    assert race(daprd, ROUNDS) == {"arrived": CLIENTS * ROUNDS, "missed": 0, "old": 0, "failed": 0}


def test_the_built_in_loses_messages_to_its_closed_subscriptions(rig, redis, newer_client):
    """It has no gap on a new topic. The misses start when a client comes back to an old one."""
    daprd = rig.sidecar(BUILT_IN, redis, settings={"poolSize": 1000} | newer_client)
    assert race(daprd, 40, "-patience=3s")["missed"] > 0
