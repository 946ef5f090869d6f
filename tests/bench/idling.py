"""Samples that mostly wait, and so run side by side, each on servers of its own.

Each is a generator. At a `yield` it lets all the others catch up, so that no sample's opening or
closing falls into another's measured window. They all have the same stages: opening, settling,
the start of the window, its end, and whatever comes after.
"""

import time
from collections.abc import Generator
from dataclasses import dataclass

from bench import meters
from bench.load import Figures, Load
from bench.stack import Stack, running

Stages = Generator[None, None, Figures]
# The load generator also waits while the other samples open and close.
_TIMEOUT = "10m"


@dataclass(frozen=True)
class Timing:
    settle_seconds: float
    window_seconds: float


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))


def settle(timing: Timing) -> Generator[None, None, None]:
    """Gives idle members the time to park."""
    opened = time.monotonic()
    yield
    sleep_until(opened + timing.settle_seconds)
    yield


def _watch(stack: Stack, timing: Timing) -> Stages:
    """What an idle stack costs, once it has settled."""
    yield from settle(timing)
    start, cpu = time.monotonic(), meters.CpuMeter(stack.processes)
    earlier_requests = stack.relay.requests() if stack.relay else 0
    with meters.ConnectionMeter(stack.masters, period=1) as connections:
        yield
        sleep_until(start + timing.window_seconds)
        seconds = time.monotonic() - start
        figures = {f"{name}_core_percent": 100 * s / seconds for name, s in cpu.seconds().items()}
        if stack.relay:
            figures["requests_per_s"] = (stack.relay.requests() - earlier_requests) / seconds
    figures["connections"] = connections.most
    figures["component_mib"] = meters.memory_mib(stack.processes["component"])
    yield
    return figures


def pod(target: str, *, timing: Timing) -> Stages:
    with running(target, counted=True) as stack, Load(stack, "idle", timeout=_TIMEOUT) as generator:
        with generator.checkpoint():
            figures = yield from _watch(stack, timing)
        return figures | generator.result()


def fleet(
    target: str, *, timing: Timing, topics: int, busy: int, rate: int, count: int, cluster: bool
) -> Stages:
    """Idle topics, and then messages on a changing few. Requirements judge the faults."""
    flags = {"topics": topics, "busy": busy, "rate": rate, "count": count, "in_flight": 32}
    faults = "missed,repeated,reordered"
    with (
        running(target, alone=True, cluster=cluster, counted=not cluster) as stack,
        Load(stack, "fleet", timeout=_TIMEOUT, tolerate=faults, **flags) as generator,
    ):
        with generator.checkpoint():
            figures = yield from _watch(stack, timing)
            cpu = meters.CpuMeter(stack.processes)
        connections = meters.ConnectionMeter(stack.masters, period=0.05)
        with connections, generator.checkpoint():
            figures |= cpu.per_message(count)
        figures["busy_connections"] = connections.most
        return figures | generator.result()


def groups(target: str, *, timing: Timing, count: int) -> Stages:
    """Each group has an instance and connections of its own, as a pod has."""
    with (
        running(target, alone=True, counted=True) as stack,
        Load(stack, "groups", count=count, in_flight=8, timeout=_TIMEOUT) as generator,
    ):
        with generator.checkpoint():
            figures = yield from _watch(stack, timing)
        return figures | generator.result()


def quiet(target: str, *, timing: Timing, topics: int, round_trip_ms: int) -> Stages:
    """Its few messages are sent while the other samples wait for their windows to end."""
    with (
        running(target, round_trip_ms=round_trip_ms) as stack,
        Load(stack, "quiet", topics=topics, timeout=_TIMEOUT) as generator,
    ):
        with generator.checkpoint():
            yield from settle(timing)
        yield
        yield
        figures = generator.result()
    first, usual = (figures[name] // round_trip_ms for name in ("quiet_ms", "busy_ms"))
    return figures | {"extra_round_trips": first - usual}
