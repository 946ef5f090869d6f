"""Each function takes one sample of one target, on servers of its own."""

import time

from bench import load, meters
from bench.load import Figures, Load
from bench.stack import BUILT_IN, GROUP, LIMIT, OURS, RELEASE, TOPIC, Backlog, Stack, running
from support.streams import pending
from support.wait import wait_for_value, wait_until


def publish(
    target: str, *, count: int, in_flight: int, batch: int = 1, alone: bool = False
) -> Figures:
    flags = {"count": count, "in_flight": in_flight, "batch": batch}
    with running(target, alone=alone) as stack:
        cpu = meters.CpuMeter(stack.processes)
        figures = load.run(stack, "publish", **flags) | cpu.per_message(count)
        if target != LIMIT:
            unordered = target == BUILT_IN and batch > 1
            figures |= load.run(stack, "stored", tolerate="reordered" if unordered else "", **flags)
    return figures


def drain(target: str, *, count: int, concurrency: int, alone: bool = False) -> Figures:
    tolerate = ["reordered"] if concurrency > 1 else []
    if target == BUILT_IN:
        tolerate.append("missed")  # It acks what daprd was not yet ready for, in the warm-up.
    with running(target, alone=alone, backlog=Backlog(count), concurrency=concurrency) as stack:
        cpu = meters.CpuMeter(stack.processes)
        figures = load.run(stack, "drain", count=count, tolerate=",".join(tolerate))
        if target in (OURS, RELEASE):  # The generator may hang up on its last answers.
            wait_until(lambda: pending(stack.redis, TOPIC, GROUP) <= 2 * concurrency, "the acks")
        return figures | cpu.per_message(count)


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


def idle(target: str, *, topics: int, seconds: float) -> Figures:
    with running(target) as stack, Load(stack, "idle", topics=topics, timeout="3m") as generator:
        with generator.checkpoint():
            time.sleep(seconds / 10)  # Let the opening messages be acked.
            cpu = meters.CpuMeter(stack.processes)
            requests = meters.watch_requests(stack.redis, seconds)
            figures = {"requests_per_topic": requests / seconds / topics}
            for name, used in cpu.seconds().items():
                if name != "redis":  # MONITOR adds to Redis's share.
                    figures[f"{name}_core_percent"] = 100 * used / seconds
                    figures[f"{name}_mib"] = meters.memory_mib(stack.processes[name])
        generator.result()
    return figures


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
    flags = {"count": count, "in_flight": callers, "topics": 4 * callers, "timeout": "10m"}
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
    wait_for_value(stack.redis.blocked_readers, 0)

    def is_steady() -> bool:
        before = meters.descriptors(stack.processes["component"])
        time.sleep(0.3)
        return meters.descriptors(stack.processes["component"]) == before

    wait_until(is_steady, "the component's descriptors to settle")
