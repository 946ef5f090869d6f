"""The samples of a run, and their medians."""

import statistics
from dataclasses import dataclass, field

from bench.load import Figures


@dataclass(frozen=True)
class Ref:
    """Names one figure of one target in one workload."""

    workload: str
    target: str
    figure: str


@dataclass(frozen=True)
class Summary:
    median: float
    lowest: float
    highest: float
    rounds: int

    def __str__(self) -> str:
        if self.lowest == self.highest:
            return number(self.median)
        return f"{number(self.median)} ({number(self.lowest)} to {number(self.highest)})"


@dataclass
class Results:
    samples: dict[str, dict[str, list[Figures]]] = field(default_factory=dict)

    def add(self, workload: str, target: str, figures: Figures) -> None:
        self.samples.setdefault(workload, {}).setdefault(target, []).append(figures)

    def values(self, ref: Ref) -> list[float]:
        """One for each round."""
        samples = self.samples.get(ref.workload, {}).get(ref.target, [])
        return [sample[ref.figure] for sample in samples if ref.figure in sample]

    def summary(self, ref: Ref) -> Summary | None:
        """None if that was not measured."""
        values = self.values(ref)
        if not values:
            return None
        return Summary(statistics.median(values), min(values), max(values), len(values))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"
