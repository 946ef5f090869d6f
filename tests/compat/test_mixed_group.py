"""A release and this build share groups, under faults, while a rolling upgrade goes through them.

FAULTS_SEED and FAULTS_SCHEDULE work as in tests/faults/test_faults.py.
"""

import pytest

from faults import injection, trial
from faults.schedule import FAULT_COUNT, MESSAGES, SEED, TIMEOUT, Fault, plan
from support import programs


@pytest.mark.timeout(TIMEOUT)
def test_a_rolling_upgrade_under_faults_loses_nothing(rig, release):
    print(f"FAULTS_SEED={SEED}")

    def replace(member, program):
        return Fault(injection.replace_member(program), member, seconds=0.2, calm=0.5)

    old, new = release.program, programs.component()
    kinds = injection.FAULTS["node"]
    schedule = [
        replace(0, new),
        *plan(kinds, FAULT_COUNT // 2, SEED),
        replace(1, new),
        *plan(kinds, FAULT_COUNT // 2, SEED + 1),
        replace(0, old),
        replace(2, new),
        replace(0, new),
    ]
    verdicts = trial.run(rig, rig.redis(aof=True), schedule, MESSAGES, proxied=True, program=old)
    violations = {topic: verdict.violations for topic, verdict in verdicts.items()}
    assert violations == {"shared": {}, "ordered": {}, "live": {}}
    assert verdicts["shared"].figures["programs"] == 2
