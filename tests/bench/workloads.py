"""What is run, on which targets, and how large. The most important come first."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bench import crowds, idling, measures
from bench.load import Figures
from bench.stack import BUILT_IN, KEY_SHARED, LIMIT, OURS, SHARED, STRICT, WINDOWED, Backlog
from support.programs import PARALLEL

ALL = (BUILT_IN, OURS, LIMIT)
BROKERED = (BUILT_IN, OURS)
PLUGGABLE = (OURS, LIMIT)
MIB = 1 << 20


@dataclass(frozen=True)
class Workload:
    """`name` is a family, and after a slash its case. One with 1 round is never repeated."""

    name: str
    targets: tuple[str, ...]
    measure: Callable[[str], Figures]
    rounds: int = 3


@dataclass(frozen=True)
class IdleWorkload:
    """One sample, taken beside those of the other idle workloads."""

    name: str
    stages: Callable[[str], idling.Stages]
    target: str = OURS


def family(name: str) -> str:
    return name.partition("/")[0]


def _idle_workloads(quick: bool) -> list[IdleWorkload]:
    # With the default settings, a member parks after at most 15 s of quiet.
    timing = idling.Timing(0.5, 1) if quick else idling.Timing(30, 60)
    shrink = 50 if quick else 1
    fleet = partial(
        idling.fleet,
        timing=timing,
        topics=10_000 // shrink,
        busy=100 // shrink,
        rate=1000 // shrink,
        count=20 if quick else 12_000,
    )
    groups = partial(idling.groups, timing=timing)
    quiet = partial(idling.quiet, timing=timing, topics=3 if quick else 15, round_trip_ms=20)
    return [
        IdleWorkload("idle/pod", partial(idling.pod, timing=timing)),
        IdleWorkload("quiet", quiet),
        IdleWorkload("groups/500", partial(groups, count=500 // shrink)),
        IdleWorkload("groups/1000", partial(groups, count=1000 // shrink)),
        IdleWorkload("idle/node", partial(fleet, cluster=False)),
        IdleWorkload("idle/cluster", partial(fleet, cluster=True)),
        IdleWorkload(
            "idle/limits", partial(crowds.limited_topics, timing=timing, topics=100_000 // shrink)
        ),
    ]


def workloads(quick: bool) -> list[Workload | IdleWorkload]:
    def scaled(count: int) -> int:
        return count // 20 if quick else count

    def publish(count: int, in_flight: int = 32) -> partial[Figures]:
        return partial(measures.publish, count=scaled(count), in_flight=in_flight)

    def drain(count: int, concurrency: int = 10) -> partial[Figures]:
        return partial(measures.drain, count=scaled(count), concurrency=concurrency)

    def far(name: str, measure: partial[Figures], round_trip_ms: int) -> Workload:
        distant = partial(measure, round_trip_ms=round_trip_ms)
        return Workload(f"{name}/{round_trip_ms}ms", BROKERED, distant)

    def delivery(count: int) -> partial[Figures]:
        return partial(drain(count), version=PARALLEL)

    def slow(name: str, length: int, size: int, count: int, pause: str) -> Workload:
        backlog = Backlog(scaled(length), size)
        measure = partial(measures.slow_drain, backlog=backlog, count=scaled(count), pause=pause)
        return Workload(name, (OURS,), measure, rounds=1)

    def crowded(name: str, crowd: crowds.Crowd, size: int) -> list[Workload]:
        return [
            Workload(
                f"crowds/{name}-{label}",
                (OURS,),
                partial(crowds.steps, crowd=crowd, size=scaled(size * times)),
                rounds=1,
            )
            for label, times in [("small", 1), ("large", 10)][: 1 if quick else 2]
        ]

    keyed = partial(measures.keyed, count=scaled(6000), strict_count=scaled(200), keys=scaled(1000))
    gateway = partial(
        measures.gateway, count=400 if quick else 1500, linger="0.1s" if quick else "1s"
    )
    reopen = partial(measures.reopen, count=1000 if quick else 30_000, callers=64)
    return [
        *_idle_workloads(quick),
        Workload("relay", (OURS,), partial(measures.round_trips, pings=scaled(60)), rounds=1),
        Workload("publish", ALL, publish(8000), rounds=5),
        far("publish", publish(6000), 1),
        far("publish", publish(3000), 20),
        Workload("delivery/0ms", ALL, delivery(8000), rounds=5),
        far("delivery", delivery(8000), 1),
        far("delivery", delivery(3000), 20),
        far("open", partial(measures.opening, topics=2 if quick else 7), 20),
        Workload("latency", BROKERED, partial(measures.latency, count=scaled(3000), rate=1000)),
        Workload("keyed", (KEY_SHARED, SHARED, STRICT), keyed),
        Workload("duplicates", (WINDOWED, OURS), publish(8000), rounds=5),
        *crowded("groups", crowds.leftover_groups, 2000),
        *crowded("entry", crowds.large_entry, 3_000_000),
        *crowded("unread", crowds.long_backlog, 100_000),
        *crowded("no-lag", crowds.groups_with_no_lag, 100),
        *crowded("dead", crowds.dead_groups, 2000),
        *crowded("delayed", crowds.delayed_bulk, 12_000),
        Workload("publish-serial", ALL, publish(1200, in_flight=1)),
        Workload("bulk", ALL, partial(publish(20_000, in_flight=1), batch=100)),
        Workload("drain", ALL, drain(4000)),
        Workload("drain-ordered", ALL, drain(2500, concurrency=1)),
        Workload("gateway", BROKERED, gateway),
        Workload("alone/publish", PLUGGABLE, partial(publish(15_000), alone=True)),
        Workload("alone/drain", PLUGGABLE, partial(drain(20_000), alone=True)),
        slow("backlog/short", 100_000, 256, count=2000, pause="1ms"),
        slow("backlog/long", 1_000_000, 256, count=2000, pause="1ms"),
        slow("large/short", 150, MIB, count=100, pause="20ms"),
        slow("large/long", 600, MIB, count=100, pause="20ms"),
        Workload("reopen", (OURS,), reopen, rounds=1),
    ]
