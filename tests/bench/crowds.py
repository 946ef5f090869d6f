# Methods of the tests' support classes have no annotations.
# mypy: allow-untyped-calls
"""How long our longest command holds Redis, among what a large fleet leaves behind."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from bench import idling, meters
from bench.load import Figures
from support import crowds, streams, upkeep
from support.redis_server import RedisServer
from support.rig import Rig
from support.upkeep import TOPIC
from support.wait import wait_until

# Rounds come often, so that a short run has several.
BRISK = {"leaseDuration": "2s", "upkeepInterval": "500ms", "deliverPolicy": "new"}
PATIENCE = 300

# Fills Redis to a size, and returns what to wait for once an instance has started.
Crowd = Callable[[RedisServer, int], Callable[[Any], object]]


@contextlib.contextmanager
def _slow_log(redis: RedisServer, figures: Figures) -> Iterator[None]:
    redis.client.config_set("slowlog-log-slower-than", 500)
    redis.client.config_set("slowlog-max-len", 100_000)
    redis.client.slowlog_reset()
    yield
    logged = redis.client.execute_command("SLOWLOG", "GET", 100_000)
    figures["longest_ms"] = max((entry[2] for entry in logged), default=0) / 1000


def _consume(redis: RedisServer, client: Any) -> None:
    subscription = client.subscribe(TOPIC)
    for text in streams.numbered(200):
        streams.add(redis, TOPIC, text)
        subscription.wait_for(text)
    wait_until(lambda: client.component.samples("group_lag"), "a survey", PATIENCE)


def leftover_groups(redis: RedisServer, size: int) -> Callable[[Any], object]:
    crowds.add_entries(redis, 1)
    crowds.add_groups(redis, dict.fromkeys(streams.numbered(size, "pod"), 1))
    return lambda client: _consume(redis, client)


def large_entry(redis: RedisServer, size: int) -> Callable[[Any], object]:
    streams.add(redis, TOPIC, "x" * size, "small")
    return lambda client: _consume(redis, client)


def groups_with_no_lag(redis: RedisServer, size: int) -> Callable[[Any], object]:
    """A deleted entry makes Redis give no `lag`."""
    length = 60 * size
    crowds.add_entries(redis, length)
    crowds.add_groups(redis, {f"pod{n}": length - 60 * n for n in range(size)})
    redis.client.xdel(TOPIC, f"1-{length - 1}")
    return lambda client: client.component.wait_for_metric("group_lag", 59, group="pod1")


def long_backlog(redis: RedisServer, size: int) -> Callable[[Any], object]:
    for start in range(0, size, 10_000):
        streams.add(redis, TOPIC, *["x"] * min(10_000, size - start))
    return lambda client: client.subscribe(TOPIC, deliverPolicy="all").take(200)


def dead_groups(redis: RedisServer, size: int) -> Callable[[Any], object]:
    crowds.add_entries(redis, 10)
    crowds.add_groups(redis, dict.fromkeys(streams.numbered(size, "pod"), 5), "live 1 1")
    return lambda _: wait_until(lambda: redis.client.hlen(crowds.STATE) < 10, timeout=PATIENCE)


def delayed_bulk(_: RedisServer, size: int) -> Callable[[Any], object]:
    return lambda client: client.bulk_publish(TOPIC, streams.numbered(size), deliverAfter="1h")


def steps(_target: str, *, crowd: Crowd, size: int) -> Figures:
    figures: Figures = {}
    with Rig() as rig:
        redis = rig.redis()
        work = crowd(redis, size)
        with _slow_log(redis, figures):
            cpu = meters.CpuMeter({"redis": redis})
            client = rig.instance(rig.component(), redis.settings, **BRISK)
            work(client)
            figures["redis_cpu_ms"] = 1000 * cpu.seconds()["redis"]
    return figures


def limited_topics(_target: str, *, timing: idling.Timing, topics: int) -> idling.Stages:
    """Topics that got one message each from a publisher with a limit, at the default periods."""
    figures: Figures = {}
    with Rig() as rig:
        redis = rig.redis()
        crowds.leave_topics(redis, topics)
        with _slow_log(redis, figures):
            upkeep.holder([rig.instance(rig.component(), redis.settings)], "manager")
            yield from idling.settle(timing)
            start, cpu = time.monotonic(), meters.CpuMeter({"redis": redis})
            yield
            idling.sleep_until(start + timing.window_seconds)
            figures["redis_core_percent"] = (
                100 * cpu.seconds()["redis"] / (time.monotonic() - start)
            )
        yield
    return figures
