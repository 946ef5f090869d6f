# Methods inherited from support.process have no annotations.
# mypy: allow-untyped-calls
"""The servers of one measurement: a fresh Redis, a target, and usually a daprd."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support import manifests, programs
from support.process import Process
from support.redis_server import RedisServer
from support.releases import RELEASES
from support.rig import Rig
from support.wire import as_strings

GROUP = "bench-0"
BUILT_IN, OURS, LIMIT, RELEASE = "built-in", "redisstream", "limit", "release"
TYPES = {
    BUILT_IN: manifests.BUILT_IN,
    OURS: manifests.OURS,
    LIMIT: "pubsub.limit",
    RELEASE: manifests.OURS,
}
TOPIC = "bench"
MESSAGE_BYTES = 256
# The built-in holds a connection for every subscription, open or closed.
POOL_SIZE = 4000

_NUMBER = "#" * 10
_FILL = """
local before, between, after = ARGV[1], ARGV[2], ARGV[3]
for number = tonumber(ARGV[4]), tonumber(ARGV[5]) - 1 do
  local digits = string.format('%010d', number)
  redis.call('XADD', KEYS[1], '*', 'data', before .. digits .. between .. digits .. after)
end
"""


@dataclass(frozen=True)
class Backlog:
    """Numbered messages that wait on TOPIC before anyone subscribes."""

    length: int
    size: int = MESSAGE_BYTES

    def pattern(self) -> str:
        """A CloudEvent as daprd would store it, with a run of '#' wherever its number goes."""
        event = {
            "data": _NUMBER.ljust(self.size, "x"),
            "datacontenttype": "text/plain",
            "id": _NUMBER.rjust(36, "0"),
            "pubsubname": "pubsub",
            "source": "bench",
            "specversion": "1.0",
            "time": "2000-01-01T00:00:00Z",
            "topic": TOPIC,
            "traceid": "",
            "traceparent": "",
            "tracestate": "",
            "type": "com.dapr.event.sent",
        }
        return json.dumps(event, separators=(",", ":"))

    def store(self, redis: RedisServer) -> None:
        step = max(1, 4_000_000 // self.size)
        parts = self.pattern().split(_NUMBER)
        for first in range(0, self.length, step):
            redis.client.eval(_FILL, 1, TOPIC, *parts, first, min(first + step, self.length))


class Limit(Process):
    """The broker-less component of limit.cc."""

    def __init__(self, folder: Path) -> None:
        program = os.environ.get("BENCH_LIMIT") or programs.ROOT / "build/release/bench-limit"
        if not shutil.which(program):
            raise FileNotFoundError(f"{program} is missing; build the target bench-limit")
        self.socket_folder = folder
        self.socket_path = folder / "limit.sock"
        super().__init__([program, self.socket_path], folder.with_suffix(".log"))

    def start(self) -> "Limit":
        super().start()
        self.wait_until_up(self.socket_path.exists)
        return self

    def close(self) -> None:
        self.kill()


@dataclass(frozen=True)
class Stack:
    target: str
    redis: RedisServer
    processes: dict[str, Process]  # Whichever there are of "redis", "component" and "daprd".
    load_flags: dict[str, object]  # How the load generator reaches the target.


@contextlib.contextmanager
def running(
    target: str, *, alone: bool = False, backlog: Backlog | None = None, concurrency: int = 10
) -> Iterator[Stack]:
    """With `alone` there is no daprd, and the load generator takes its place."""
    with Rig() as rig:
        redis = rig.redis()
        settings = {**redis.settings, "consumerID": GROUP, "concurrency": concurrency}
        component = None
        if target == BUILT_IN:
            settings["poolSize"] = POOL_SIZE
        elif target in (OURS, RELEASE):
            settings["deliverPolicy"] = "all" if backlog else "live"
            component = rig.component(
                program=RELEASES[-1].program if target == RELEASE else None,
                env={"REDISSTREAM_HTTP_ADDRESS": None, "REDISSTREAM_LOG_FORMAT": None},
            )
        else:
            component = rig.own(Limit(rig.folder("limit")), rig.components)

        if backlog and target == LIMIT:
            settings |= {"backlog": backlog.length, "pattern": backlog.pattern()}
        elif backlog:
            backlog.store(redis)

        processes = {"redis": redis} | ({"component": component} if component else {})
        if alone and component:
            flags = {"socket": component.socket_path, "settings": json.dumps(as_strings(settings))}
        else:
            resource = manifests.pubsub(TYPES[target], settings)
            daprd = processes["daprd"] = rig.daprd(resource, component=component, app_id="bench")
            flags = {"port": daprd.grpc_port}
        try:
            yield Stack(target, redis, processes, flags | {"redis_port": redis.port})
        except Exception as error:
            for process in rig.processes:
                error.add_note(f"--- {process.log_path.name}\n{process.tail(10)}")
            raise
