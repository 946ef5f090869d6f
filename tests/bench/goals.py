"""What the component must reach and what it aims for, and whether a run got there."""

import math
import operator
from dataclasses import dataclass

from bench.results import Ref, Results, Summary
from bench.stack import BUILT_IN, KEY_SHARED, LIMIT, OURS, SHARED, STRICT, WINDOWED

_TESTS = {
    "at least": operator.ge,
    "at most": operator.le,
    "above": operator.gt,
    "under": operator.lt,
}
_WHOSE = {BUILT_IN: "the built-in's", LIMIT: "the limit's"}
# "Flat" allows this much growth.
FLAT_MEMORY, FLAT_TIME = 1.1, 1.25


@dataclass(frozen=True)
class Goal:
    """`ours`, divided by `base` if there is one, must pass `test` against `bound`."""

    title: str
    ours: Ref
    test: str
    bound: float
    base: Ref | None = None
    base_name: str = ""
    required: bool = False  # A miss fails the run.

    def __str__(self) -> str:
        return f"{self.test} {self.bound:g}" + (f" times {self.base_name}" if self.base else "")


@dataclass(frozen=True)
class Verdict:
    goal: Goal
    ours: Summary
    base: Summary | None

    @property
    def value(self) -> float:
        """The ratio of the medians, or with no base, our worst round."""
        if not self.base:
            is_floor = self.goal.test in ("at least", "above")
            return self.ours.lowest if is_floor else self.ours.highest
        return self.ours.median / self.base.median if self.base.median else math.inf

    @property
    def met(self) -> bool:
        return bool(_TESTS[self.goal.test](self.value, self.goal.bound))


def _versus(title: str, workload: str, figure: str, test: str, bound: float, other: str) -> Goal:
    ours, base = Ref(workload, OURS, figure), Ref(workload, other, figure)
    return Goal(title, ours, test, bound, base, _WHOSE[other])


def _cap(title: str, workload: str, figure: str, test: str, bound: float) -> Goal:
    return Goal(title, Ref(workload, OURS, figure), test, bound)


def _must(title: str, workload: str, figure: str, test: str, bound: float) -> Goal:
    return Goal(title, Ref(workload, OURS, figure), test, bound, required=True)


def _changing(where: str, workload: str) -> list[Goal]:
    title = f"A changing 100 of them carry 1,000 messages/s{where}"
    return [
        _must(f"{title}: missed", workload, "missed", "at most", 0),
        _must("The same: repeated", workload, "repeated", "at most", 0),
        _must("The same: connections", workload, "busy_connections", "at most", 40),
        _must("The same: messages/s reached", workload, "rate", "at least", 950),
    ]


def _setting(title: str, workload: str, target: str, bound: float, other: str, name: str) -> Goal:
    ours, base = Ref(workload, target, "rate"), Ref(workload, other, "rate")
    return Goal(title, ours, "at least", bound, base, name)


def _flat(title: str, family: str, figure: str, bound: float, base_name: str) -> Goal:
    long, short = Ref(f"{family}/long", OURS, figure), Ref(f"{family}/short", OURS, figure)
    return Goal(title, long, "at most", bound, short, base_name)


def _linear(title: str, crowd: str, base_name: str) -> Goal:
    large, small = (
        Ref(f"crowds/{crowd}-{size}", OURS, "redis_cpu_ms") for size in ("large", "small")
    )
    return Goal(title, large, "at most", 10 * FLAT_TIME, small, base_name)


def _steady(title: str, figure: str, bound: float) -> Goal:
    late, early = Ref("reopen", OURS, f"late_{figure}"), Ref("reopen", OURS, f"early_{figure}")
    return Goal(title, late, "at most", bound, early, "that after 3,000")


# fmt: off
REQUIREMENTS = [
    _must("10,000 idle topics: connections", "idle/node", "connections", "at most", 40),
    _must("The same: requests/s", "idle/node", "requests_per_s", "at most", 200),
    _must("The same: % of a core", "idle/node", "component_core_percent", "at most", 3),
    _must("The same: MiB", "idle/node", "component_mib", "at most", 256),
    *_changing("", "idle/node"),
    _must("10,000 idle topics on three masters: connections to one",
          "idle/cluster", "connections", "at most", 40),
    *_changing(", on three masters", "idle/cluster"),
    _must("One pod with one idle topic: requests/s", "idle/pod", "requests_per_s", "at most", 1),
    _must("500 groups on one idle topic: % of a Redis core",
          "groups/500", "redis_core_percent", "under", 3),
    _must("1,000 groups on one idle topic: % of a Redis core",
          "groups/1000", "redis_core_percent", "under", 5),
    _must("100,000 idle topics that have a limit: % of a Redis core",
          "idle/limits", "redis_core_percent", "under", 3),
    *(_must(f"{title}: our longest command, ms", workload, "longest_ms", "at most", 50)
      for workload, title in {
          "idle/limits": "The same",
          "crowds/groups-small": "2,000 leftover groups",
          "crowds/groups-large": "20,000 leftover groups",
          "crowds/entry-small": "A first entry of 3 MB",
          "crowds/entry-large": "A first entry of 30 MB",
          "crowds/unread-small": "A new group at the start of 100,000 entries",
          "crowds/unread-large": "A new group at the start of 1,000,000 entries",
          "crowds/no-lag-small": "100 groups with no `lag`, on 6,000 entries",
          "crowds/no-lag-large": "1,000 groups with no `lag`, on 60,000 entries",
          "crowds/dead-small": "2,000 dead groups expire",
          "crowds/dead-large": "20,000 dead groups expire",
          "crowds/delayed-small": "A bulk of 12,000 delayed messages",
          "crowds/delayed-large": "A bulk of 120,000 delayed messages",
      }.items()),
]
BESIDE_THE_BUILT_IN = [
    _versus("Publish, 32 in flight: messages/s", "publish", "rate", "at least", 0.9, LIMIT),
    _versus("Publish, 32 in flight, Redis 20 ms away: messages/s",
            "publish/20ms", "rate", "at least", 0.95, BUILT_IN),
    _versus("Delivery, parallel daprd: messages/s",
            "delivery/0ms", "rate", "at least", 0.95, BUILT_IN),
    _versus("Delivery, parallel daprd, Redis 1 ms away: messages/s",
            "delivery/1ms", "rate", "at least", 1.2, BUILT_IN),
    _versus("Delivery, parallel daprd, Redis 20 ms away: messages/s",
            "delivery/20ms", "rate", "at least", 5, BUILT_IN),
    _cap("Open a subscription, Redis 20 ms away: round trips",
         "open/20ms", "round_trips", "at most", 4),
    _cap("First message on a quiet topic: round trips more than on a busy one",
         "quiet", "extra_round_trips", "at most", 2),
    _versus("10 topics, 1,000 messages/s: pod CPU, µs a message",
            "latency", "pod_cpu_us", "at most", 1.4, BUILT_IN),
    _versus("Publish, one at a time: messages/s", "publish-serial", "rate", "at least", 0.8, LIMIT),
    _versus("Bulk publish, 100 a call: messages/s", "bulk", "rate", "at least", 1.3, BUILT_IN),
    _cap("Bulk publish: messages out of order", "bulk", "reordered", "at most", 0),
    _versus("Delivery, serial daprd: messages/s", "drain", "rate", "at least", 0.8, LIMIT),
    _versus("Delivery, serial daprd, `concurrency: 1`: messages/s",
            "drain-ordered", "rate", "above", 1, BUILT_IN),
    _versus("10 topics, 1,000 messages/s: median ms to the handler",
            "latency", "median_ms", "at most", 1.25, BUILT_IN),
    _versus("Publish: Redis CPU, µs a message",
            "publish", "redis_cpu_us", "at most", 0.5, BUILT_IN),
    _versus("Delivery, serial daprd: Redis CPU, µs a message",
            "drain", "redis_cpu_us", "at most", 0.5, BUILT_IN),
    _cap("Gateway: stale messages", "gateway", "stale", "at most", 0),
    _cap("Gateway: missed messages", "gateway", "missed", "at most", 0),
    _versus("Gateway: p99 age, ms", "gateway", "p99_ms", "under", 0.01, BUILT_IN),
]
SETTINGS = [
    _setting("`key_shared`: messages/s", "keyed", KEY_SHARED, 0.8, SHARED, "that of `shared`"),
    _setting("`key_shared`: messages/s", "keyed", KEY_SHARED, 10, STRICT, "that of strict order"),
    _setting("Publish with `duplicateWindow`: messages/s",
             "duplicates", WINDOWED, 0.85, OURS, "that without"),
]
GROWTH = [
    _linear("20,000 dead groups expire: Redis CPU, ms", "dead", "that of 2,000"),
    _linear("A bulk of 120,000 delayed messages: Redis CPU, ms", "delayed", "that of 12,000"),
    _flat("Backlog of 1,000,000: peak MiB", "backlog", "peak_mib", FLAT_MEMORY, "that of 100,000"),
    _flat("Backlog of 1,000,000: our CPU, µs a message",
          "backlog", "component_cpu_us", FLAT_TIME, "that of 100,000"),
    _flat("600 messages of 1 MiB: peak MiB", "large", "peak_mib", FLAT_MEMORY, "that of 150"),
    _flat("600 messages of 1 MiB: our CPU, µs a message",
          "large", "component_cpu_us", FLAT_TIME, "that of 150"),
    _steady("30,000 opens and closes: MiB", "mib", FLAT_MEMORY),
    _steady("30,000 opens and closes: descriptors", "descriptors", 1),
]
# fmt: on
GOALS = [*REQUIREMENTS, *BESIDE_THE_BUILT_IN, *SETTINGS, *GROWTH]


def judge(results: Results) -> list[Verdict]:
    """Leaves out the goals whose workloads were not run."""
    verdicts = []
    for goal in GOALS:
        ours = results.summary(goal.ours)
        base = results.summary(goal.base) if goal.base else None
        if ours and (base or not goal.base):
            verdicts.append(Verdict(goal, ours, base))
    return verdicts
