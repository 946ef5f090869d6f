"""A run survives a failure, judges its requirements, and merges a rerun into what was saved."""

from pathlib import Path

import pytest

from bench import runner
from bench.idling import Stages
from bench.load import Figures, WrongRun
from bench.report import Run
from bench.results import Ref
from bench.runner import Outcome
from bench.stack import BUILT_IN, OURS
from bench.workloads import IdleWorkload, Workload


def test_targets_take_turns_and_a_failure_stops_only_its_workload() -> None:
    turns = []

    def measure(target: str) -> Figures:
        turns.append(target)
        return {"rate": 1}

    def fail_on_b(target: str) -> Figures:
        if target == "b":
            raise OSError("no space")
        return {"rate": 1}

    chosen = [Workload("bad", ("a", "b"), fail_on_b), Workload("good", ("a", "b"), measure, 2)]
    assert list(runner.run(chosen)) == [
        Outcome("bad", None),
        Outcome("good", {"a": [{"rate": 1}] * 2, "b": [{"rate": 1}] * 2}),
    ]
    assert turns == ["a", "b", "b", "a"]


def test_idle_samples_keep_in_step_when_one_fails() -> None:
    steps = []

    def stages(target: str) -> Stages:
        for stage in range(3):
            steps.append(f"{target}{stage}")
            if steps[-1] == "b1":
                raise WrongRun("lost")
            yield
        return {"connections": 2}

    outcomes = list(runner.run([IdleWorkload(name, stages, name) for name in "abc"]))
    assert steps == ["a0", "b0", "c0", "a1", "b1", "c1", "a2", "c2"]
    assert [(each.workload, bool(each.samples)) for each in outcomes] == [
        ("b", False),
        ("a", True),
        ("c", True),
    ]


@pytest.mark.parametrize(
    ("figures", "met"),
    [
        ({"connections": 40, "rate": 1000}, True),
        ({"connections": 41}, False),
        ({"missed": 1}, False),
        ({"rate": 500}, False),
    ],
)
def test_a_missed_requirement_fails_the_run(figures: Figures, met: bool) -> None:
    run = Run({}, quick=False)
    run.record(Outcome("idle/node", {OURS: [figures]}))
    assert run.unmet() == ([] if met else ["idle/node"])
    assert ("**FAILED**" not in run.headline()) == met


def test_a_missed_goal_is_only_reported() -> None:
    run = Run({}, quick=False)
    run.record(Outcome("publish/20ms", {OURS: [{"rate": 54}], BUILT_IN: [{"rate": 100}]}))
    assert "**0.54, missed**" in run.headline()
    assert run.unmet() == []


def test_a_rerun_replaces_its_workloads_and_keeps_the_rest(tmp_path: Path) -> None:
    first = Run({}, quick=False)
    for name in ("bulk", "drain", "latency"):
        first.record(Outcome(name, {OURS: [{"rate": 1}], BUILT_IN: [{"rate": 1}]}))
    first.record(Outcome("publish", None))
    first.save(tmp_path)

    again = Run({}, quick=False)
    again.resume(tmp_path)
    assert again.unmet() == ["publish"]
    again.record(Outcome("publish", {OURS: [{"rate": 2}]}))
    again.record(Outcome("drain", {OURS: [{"rate": 3}]}))
    again.record(Outcome("latency", None))
    rates = {name: again.results.values(Ref(name, OURS, "rate")) for name in again.results.samples}
    assert rates == {"bulk": [1], "drain": [3], "publish": [2]}
    assert again.results.values(Ref("drain", BUILT_IN, "rate")) == []
    assert again.unmet() == ["latency"]

    tiny = Run({}, quick=True)
    tiny.resume(tmp_path)
    assert tiny.results.samples == {}
