"""Each function takes one sample of one target, on servers of its own."""

import time

from bench import load, meters, relay
from bench.load import Figures, Load, WrongRun
from bench.stack import (
    BUILT_IN,
    GROUP,
    LIMIT,
    OURS,
    RELEASE,
    SHARED,
    STRICT,
    TOPIC,
    WINDOWED,
    Backlog,
    Stack,
    running,
)
from support.programs import PARALLEL, SERIAL
from support.rig import Rig
from support.streams import pending
from support.wait import wait_until


def round_trips(_target: str, *, pings: int) -> Figures:
    """What the relay really adds."""
    with Rig() as rig:
        redis = rig.redis()
        relays = {f"added_at_{ms}_ms": relay.distant(rig, redis, ms) for ms in (1, 20)}
        return {name: relay.added_ms(redis, each, pings) for name, each in relays.items()}


def publish(
    target: str,
    *,
    count: int,
    in_flight: int,
    batch: int = 1,
    alone: bool = False,
    round_trip_ms: int = 0,
) -> Figures:
    flags = {"count": count, "in_flight": in_flight, "batch": batch}
    with running(target, alone=alone, round_trip_ms=round_trip_ms) as stack:
        cpu = meters.CpuMeter(stack.processes)
        figures = load.run(stack, "publish", **flags) | cpu.per_message(count)
        if target != LIMIT:
            unordered = target == BUILT_IN and batch > 1
            figures |= load.run(stack, "stored", tolerate="reordered" if unordered else "", **flags)
        if target == WINDOWED:
            _check_that_a_duplicate_is_dropped(stack)
    return figures


def _check_that_a_duplicate_is_dropped(stack: Stack) -> None:
    """A window that did nothing would keep the whole rate."""
    for _ in range(2):
        stack.daprds[0].publish("twice", "text", idempotencyKey="same")
    if (stored := stack.redis.client.xlen("twice")) != 1:
        raise WrongRun(f"a message that was published twice was stored {stored} times")


def drain(
    target: str,
    *,
    count: int,
    concurrency: int,
    alone: bool = False,
    version: str = SERIAL,
    round_trip_ms: int = 0,
) -> Figures:
    tolerate = ["reordered"] if concurrency > 1 else []
    if target in (BUILT_IN, LIMIT):
        tolerate.append("missed")  # They do not offer again what daprd was not yet ready for.
    with running(
        target,
        alone=alone,
        version=version,
        round_trip_ms=round_trip_ms,
        backlog=Backlog(count),
        concurrency=concurrency,
    ) as stack:
        cpu = meters.CpuMeter(stack.processes)
        figures = load.run(stack, "drain", count=count, tolerate=",".join(tolerate))
        figures |= cpu.per_message(count)
        if target in (OURS, RELEASE):  # The generator may hang up on its last answers.
            wait_until(lambda: pending(stack.redis, TOPIC, GROUP) <= 2 * concurrency, "the acks")
        return figures


def opening(target: str, *, topics: int, round_trip_ms: int) -> Figures:
    """The time is whole round trips and some local work, so rounding down drops none of them."""
    with running(target, round_trip_ms=round_trip_ms) as stack:
        figures = load.run(stack, "opening", topics=topics)
    return figures | {"round_trips": figures["open_ms"] // round_trip_ms}


def keyed(target: str, *, count: int, strict_count: int, keys: int) -> Figures:
    """Strict order runs one handler in all, so it gets a shorter backlog."""
    flags = {"count": strict_count if target == STRICT else count, "keys": keys, "pause": "10ms"}
    with running(target, version=PARALLEL, replicas=3) as stack:
        return load.run(stack, "keyed", tolerate="reordered" if target == SHARED else "", **flags)


def latency(target: str, *, count: int, rate: int) -> Figures:
    with running(target) as stack:
        cpu = meters.CpuMeter(stack.processes)
        figures = load.run(stack, "paced", count=count, topics=10, rate=rate, tolerate="reordered")
        return figures | cpu.per_message(count)


def gateway(target: str, *, count: int, linger: str) -> Figures:
    """The faults are what this row measures, so only ours fail the run."""
    tolerate = "reordered" if target == OURS else "reordered,repeated,missed,stale"
    flags = {"topics": 50, "rate": 500, "churn": "100ms", "tolerate": tolerate}
    with running(target) as stack:
        # Ours is given all the time it needs: a late message shows in its age.
        wait = "10s" if target == OURS else linger
        return load.run(stack, "paced", count=count, linger=wait, **flags)


def slow_drain(target: str, *, backlog: Backlog, count: int, pause: str) -> Figures:
    """Takes only the head of the backlog, so that its length is all that differs between cases."""
    with running(target, backlog=backlog) as stack:
        cpu = meters.CpuMeter(stack.processes)
        flags = {"count": count, "size": backlog.size, "pause": pause, "tolerate": "reordered"}
        figures = load.run(stack, "drain", **flags) | cpu.per_message(count)
        figures["message_ms"] = 1000 / figures.pop("rate")
        figures["peak_mib"] = meters.memory_mib(stack.processes["component"], peak=True)
    return figures


def reopen(target: str, *, count: int, callers: int) -> Figures:
    """On the component's socket, as daprd stalls for 0.4 s when a busy subscription closes."""
    flags = {"count": count, "in_flight": callers, "topics": 4 * callers, "timeout": "3m"}
    figures: Figures = {}
    with running(target, alone=True) as stack, Load(stack, "reopen", **flags) as generator:
        for moment in ("early", "late"):
            with generator.checkpoint():
                _settle(stack)
                figures[f"{moment}_mib"] = meters.memory_mib(stack.processes["component"])
                figures[f"{moment}_descriptors"] = meters.descriptors(stack.processes["component"])
        return figures | generator.result()


def _settle(stack: Stack) -> None:
    """Waits until the closed subscriptions' connections have gone."""
    wait_until(lambda: stack.redis.blocked_readers() == 0, "the blocked reads to end")

    def is_steady() -> bool:
        before = meters.descriptors(stack.processes["component"])
        time.sleep(0.3)
        return meters.descriptors(stack.processes["component"]) == before

    wait_until(is_steady, "the component's descriptors to settle")
