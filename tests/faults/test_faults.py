"""Whatever fails, a work queue loses nothing, and `live` neither replays nor hides a gap.

FAULTS_SCHEDULE=long runs at least 200 faults and 100,000 messages on each kind of deployment.
FAULTS_SEED picks another schedule. A failure prints the seed and the faults; so does `pytest -s`.
"""

import pytest

from faults import injection, mutant, trial
from faults.live import LiveTopic
from faults.schedule import FAULT_COUNT, MESSAGES, SEED, TIMEOUT, plan
from faults.workload import Member
from support.cluster import Cluster
from support.sentinel import Sentinels
from support.wait import wait_until

DEPLOYMENTS = {"node": lambda rig: rig.redis(aof=True), "sentinel": Sentinels, "cluster": Cluster}

pytestmark = pytest.mark.timeout(TIMEOUT)


@pytest.mark.parametrize("deployment", DEPLOYMENTS)
def test_nothing_is_lost(rig, deployment):
    print(f"FAULTS_SEED={SEED}")
    faults = plan(injection.FAULTS[deployment], FAULT_COUNT, SEED)
    redis = DEPLOYMENTS[deployment](rig)
    verdicts = trial.run(rig, redis, faults, MESSAGES, proxied=deployment == "node")
    violations = {topic: verdict.violations for topic, verdict in verdicts.items()}
    assert violations == {"shared": {}, "ordered": {}, "live": {}}


def test_a_build_that_acks_before_delivery_is_caught(rig, redis, monkeypatch):
    deliver = "subscribers_.at(send.to)->Deliver("
    ack_first = f"store_.Run(command::Ack{{{{id}}}}, [](const auto&) {{}}); {deliver}"
    program = mutant.build(rig.folder("mutant"), "redisstream/runtime/feed.cc", deliver, ack_first)
    monkeypatch.setenv("DAPR_REDISSTREAM", str(program))
    verdicts = trial.run(rig, redis, plan([injection.kill_member], 2, SEED), messages=1_000)
    assert verdicts["shared"].found["lost"]


def test_a_subscription_that_replays_is_caught(rig, redis):
    topic = LiveTopic("live", deliverPolicy="all")
    topic.publish(rig.instance(rig.component(), redis.settings), 1)
    Member(rig, redis, [topic])
    wait_until(lambda: topic.all_have_passed(0), "a delivery")
    assert topic.verdict().violations == {"replayed": (1, ["live-1"])}


def test_a_seed_fixes_the_schedule_and_every_kind_is_in_it():
    kinds = injection.FAULTS["node"]
    assert plan(kinds, 1, seed=7) == plan(kinds, 1, seed=7) != plan(kinds, 1, seed=8)
    assert {fault.inject for fault in plan(kinds, 1, seed=7)} == set(kinds)
