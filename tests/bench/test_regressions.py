"""The comparison with a release tells a change from noise."""

import itertools

import pytest

from bench.regressions import compare, ratio_interval
from bench.results import Results
from bench.stack import OURS, RELEASE

RELEASE_ROUNDS = [100, 102, 104, 106, 108]


@pytest.mark.parametrize(
    ("figure", "ours", "verdict"),
    [
        ("rate", [90, 91, 92, 93, 101], "worse"),
        ("rate", [90, 91, 92, 93, 103], "within the noise"),
        ("rate", [110, 111, 112, 113, 114], "better"),
        ("redis_cpu_us", [110, 111, 112, 113, 114], "worse"),
        ("component_cpu_us", [90, 91, 92, 93, 94], "better"),
        ("rate", RELEASE_ROUNDS, "within the noise"),
        ("rate", [1, 2, 3, 4], "too few rounds"),
    ],
)
def test_verdicts(figure: str, ours: list[float], verdict: str) -> None:
    results = Results()
    for mine, theirs in zip(ours, RELEASE_ROUNDS, strict=False):
        results.add("drain", OURS, {figure: mine})
        results.add("drain", RELEASE, {figure: theirs})
    assert [comparison.verdict for comparison in compare(results)] == [verdict]


@pytest.mark.parametrize(("rounds", "alarms"), [(5, 2), (7, 30)])
def test_chance_alone_is_called_worse_at_most_once_in_100(rounds: int, alarms: int) -> None:
    """With no real change, every way to share the same samples out is equally likely."""
    samples = [float(sample) for sample in range(1, 2 * rounds + 1)]
    intervals = [
        ratio_interval(list(ours), [sample for sample in samples if sample not in ours])
        for ours in itertools.combinations(samples, rounds)
    ]
    worse = [interval for interval in intervals if interval and interval[0] > 1]
    assert len(worse) == alarms <= len(intervals) / 100
