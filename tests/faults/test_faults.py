"""A work queue loses nothing, whatever fails.

FAULTS_SCHEDULE=long runs at least 200 faults and 100,000 messages on each kind of deployment.
FAULTS_SEED picks another schedule. A failure prints the seed and the faults; so does `pytest -s`.
"""

import os

import pytest

from faults import injection, mutant, trial
from faults.schedule import plan
from support.cluster import Cluster
from support.sentinel import Sentinels

SEED = int(os.environ.get("FAULTS_SEED", "1"))
SCHEDULES = {"short": (8, 2_000, 600), "long": (200, 100_000, 3_600)}
FAULT_COUNT, MESSAGES, TIMEOUT = SCHEDULES[os.environ.get("FAULTS_SCHEDULE", "short")]
DEPLOYMENTS = {"node": lambda rig: rig.redis(aof=True), "sentinel": Sentinels, "cluster": Cluster}

pytestmark = pytest.mark.timeout(TIMEOUT)


@pytest.mark.parametrize("deployment", DEPLOYMENTS)
def test_nothing_is_lost(rig, deployment):
    print(f"FAULTS_SEED={SEED}")
    faults = plan(injection.FAULTS[deployment], FAULT_COUNT, SEED)
    redis = DEPLOYMENTS[deployment](rig)
    verdicts = trial.run(rig, redis, faults, MESSAGES, proxied=deployment == "node")
    violations = {topic: verdict.violations for topic, verdict in verdicts.items()}
    assert violations == {"shared": {}, "ordered": {}}


def test_a_build_that_acks_before_delivery_is_caught(rig, redis, monkeypatch):
    deliver = "subscribers_.at(send->to)->Deliver("
    ack_first = f"acker_.Add(send->entry->id); acker_.Flush(); {deliver}"
    program = mutant.build(rig.folder("mutant"), "redisstream/runtime/feed.cc", deliver, ack_first)
    monkeypatch.setenv("DAPR_REDISSTREAM", str(program))
    verdicts = trial.run(rig, redis, plan([injection.kill_member], 2, SEED), messages=1_000)
    assert verdicts["shared"].lost


def test_a_seed_fixes_the_schedule_and_every_kind_is_in_it():
    kinds = injection.FAULTS["node"]
    assert plan(kinds, 1, seed=7) == plan(kinds, 1, seed=7) != plan(kinds, 1, seed=8)
    assert {fault.inject for fault in plan(kinds, 1, seed=7)} == set(kinds)
