"""Takes the samples of workloads. One that goes wrong stops no other."""

import sys
import time
import traceback
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field

from bench.load import Figures
from bench.results import number
from bench.workloads import IdleWorkload, Workload


@dataclass
class Outcome:
    """A workload's samples by target, or None if it went wrong."""

    workload: str
    samples: dict[str, list[Figures]] | None = field(default_factory=dict)

    def add(self, target: str, figures: Figures) -> None:
        shown = " ".join(f"{name}={number(value)}" for name, value in figures.items() if value)
        _say(f"{self.workload}, {target}: {shown}")
        if self.samples is not None:
            self.samples.setdefault(target, []).append(figures)

    def fail(self, target: str, error: Exception) -> None:
        _say(f"{self.workload}, {target}: went wrong")
        traceback.print_exception(error, limit=-2)
        self.samples = None


def _say(text: str) -> None:
    print(f"[{time.strftime('%H:%M:%S')}] {text}", file=sys.stderr, flush=True)


def in_turns(workload: Workload) -> Outcome:
    """Targets take turns, and a different one goes first in each round."""
    outcome = Outcome(workload.name)
    for first in range(workload.rounds):
        for turn in range(len(workload.targets)):
            target = workload.targets[(first + turn) % len(workload.targets)]
            try:
                outcome.add(target, workload.measure(target))
            except Exception as error:
                outcome.fail(target, error)
                return outcome
    return outcome


def side_by_side(workloads: list[IdleWorkload]) -> Iterator[Outcome]:
    """Takes every sample through one stage, and then through the next."""
    running = [(workload, workload.stages(workload.target)) for workload in workloads]
    if running:
        _say(f"Side by side: {', '.join(workload.name for workload in workloads)}")
    try:
        while running:
            for workload, stages in running.copy():
                outcome = Outcome(workload.name)
                try:
                    next(stages)
                    continue
                except StopIteration as end:
                    outcome.add(workload.target, end.value)
                except Exception as error:
                    outcome.fail(workload.target, error)
                running.remove((workload, stages))
                yield outcome
    finally:
        for _, stages in running:
            stages.close()


def run(workloads: Sequence[Workload | IdleWorkload]) -> Generator[Outcome, None, None]:
    yield from side_by_side([each for each in workloads if isinstance(each, IdleWorkload)])
    yield from (in_turns(each) for each in workloads if isinstance(each, Workload))
