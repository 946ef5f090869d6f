"""Whether this build is worse than the last release, by more than the run's noise.

Each of our rounds is divided by each of the release's. Those ratios, less the most extreme ones,
span an interval that misses the true ratio on each side at most once in 100 runs, whatever the
shape of the noise (the Mann-Whitney test). A figure is worse if the whole interval is.
"""

import functools
import math
from dataclasses import dataclass

from bench.results import Ref, Results, Summary
from bench.stack import OURS, RELEASE

FALSE_ALARM = 0.01
ROUNDS = 5  # The fewest that can give a verdict.
_COSTS = ("component_cpu_us", "redis_cpu_us")
_THROUGHPUT = (
    "publish",
    "bulk",
    "delivery/0ms",
    "drain",
    "drain-ordered",
    "alone/publish",
    "alone/drain",
)
# The figures that are compared, by workload. `latency` sets its own rate.
COMPARED = dict.fromkeys(_THROUGHPUT, ("rate", *_COSTS)) | {"latency": ("median_ms", *_COSTS)}


@dataclass(frozen=True)
class Comparison:
    workload: str
    figure: str
    ours: Summary
    release: Summary
    interval: tuple[float, float] | None  # None with too few rounds to tell change from noise.

    @property
    def ratio(self) -> float:
        return self.ours.median / self.release.median

    @property
    def verdict(self) -> str:
        if not self.interval:
            return "too few rounds"
        lowest, highest = self.interval
        if lowest <= 1 <= highest:
            return "within the noise"
        return "better" if (lowest > 1) == (self.figure == "rate") else "worse"


@functools.cache
def _orderings(first: int, second: int, inversions: int) -> int:
    """In how many ways two sets of rounds can interleave with that many pairs out of order."""
    if inversions < 0:
        return 0
    if first == 0 or second == 0:
        return int(inversions == 0)
    return _orderings(first - 1, second, inversions - second) + _orderings(
        first, second - 1, inversions
    )


def ratio_interval(ours: list[float], release: list[float]) -> tuple[float, float] | None:
    ratios = sorted(mine / theirs for mine in ours for theirs in release)
    allowed = FALSE_ALARM * math.comb(len(ours) + len(release), len(ours))
    interval, by_chance = None, 0
    for left_out in range(len(ratios)):
        by_chance += _orderings(len(ours), len(release), left_out)
        if by_chance > allowed:
            break
        interval = ratios[left_out], ratios[-1 - left_out]
    return interval


def compare(results: Results) -> list[Comparison]:
    """Leaves out the workloads that were not run on both."""
    comparisons = []
    for workload, figures in COMPARED.items():
        for figure in figures:
            refs = Ref(workload, OURS, figure), Ref(workload, RELEASE, figure)
            ours, release = map(results.summary, refs)
            if ours and release:
                interval = ratio_interval(*map(results.values, refs))
                comparisons.append(Comparison(workload, figure, ours, release, interval))
    return comparisons
