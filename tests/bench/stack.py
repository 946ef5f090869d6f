# Methods inherited from support.process have no annotations.
# mypy: allow-untyped-calls
"""The servers of one measurement: a fresh Redis, a target, and usually a daprd."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.relay import Relay, distant
from support import manifests, programs
from support.cluster import Cluster
from support.component import Component
from support.daprd import Daprd
from support.process import Process
from support.redis_server import RedisServer
from support.releases import RELEASES
from support.rig import Rig
from support.wire import as_strings

GROUP = "bench-0"
BUILT_IN, OURS, LIMIT, RELEASE = "built-in", "redisstream", "limit", "release"
# These targets are this build too, with other settings.
SHARED, KEY_SHARED, STRICT, WINDOWED = "shared", "key_shared", "strict order", "duplicateWindow"
SETTINGS: dict[str, dict[str, object]] = {
    SHARED: {"subscribeType": "shared", "deliverPolicy": "all"},
    KEY_SHARED: {"subscribeType": "key_shared", "deliverPolicy": "all"},
    STRICT: {"subscribeType": "failover", "concurrency": 1, "deliverPolicy": "all"},
    WINDOWED: {"duplicateWindow": "2m"},
    # The built-in holds a connection for every subscription, open or closed.
    BUILT_IN: {"poolSize": 4000},
}
_OTHER_TYPES = {BUILT_IN: manifests.BUILT_IN, LIMIT: "pubsub.limit"}
TOPIC = "bench"
MESSAGE_BYTES = 256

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
    masters: list[RedisServer]
    relay: Relay | None
    daprds: list[Daprd]
    # Those of "redis", "relay", "component" and "daprd" of which there is exactly one.
    processes: dict[str, Process]
    load_flags: dict[str, object]  # How the load generator reaches the target.

    @property
    def redis(self) -> RedisServer:
        (only,) = self.masters
        return only


def _start_redis(rig: Rig, cluster: bool) -> tuple[list[RedisServer], dict[str, str]]:
    """Returns the masters, and the settings that reach them."""
    if not cluster:
        node = rig.redis()
        return [node], node.settings
    nodes = Cluster(rig)
    nodes.client.disconnect_connection_pools()  # They would count as the target's.
    return [shard.master for shard in nodes.shards], nodes.settings


def _start_component(rig: Rig, target: str) -> Component | Limit:
    component: Component | Limit
    if target == LIMIT:
        component = rig.own(Limit(rig.folder("limit")), rig.components)
    else:
        component = rig.component(
            program=RELEASES[-1].program if target == RELEASE else None,
            env={"REDISSTREAM_HTTP_ADDRESS": None, "REDISSTREAM_LOG_FORMAT": None},
        )
    rig.components.callback(component.kill)  # A clean stop takes time, and is not measured.
    return component


@contextlib.contextmanager
def running(
    target: str,
    *,
    alone: bool = False,
    version: str = programs.SERIAL,
    replicas: int = 1,
    cluster: bool = False,
    round_trip_ms: int = 0,
    counted: bool = False,
    backlog: Backlog | None = None,
    concurrency: int = 10,
) -> Iterator[Stack]:
    """With `alone` there is no daprd, and the load generator takes its place.

    With `round_trip_ms` or `counted`, the target reaches its single Redis through a relay.
    """
    with Rig() as rig:
        masters, address = _start_redis(rig, cluster)
        relay = distant(rig, masters[0], round_trip_ms) if round_trip_ms or counted else None
        address = relay.settings if relay else address
        settings: dict[str, object] = {**address, "consumerID": GROUP, "concurrency": concurrency}
        if target not in _OTHER_TYPES:
            settings["deliverPolicy"] = "all" if backlog else "live"
        settings |= SETTINGS.get(target, {})
        if backlog and target == LIMIT:
            settings |= {"backlog": backlog.length, "pattern": backlog.pattern()}
        elif backlog:
            backlog.store(masters[0])

        components = [
            None if target == BUILT_IN else _start_component(rig, target) for _ in range(replicas)
        ]
        resource = manifests.pubsub(_OTHER_TYPES.get(target, manifests.OURS), settings)
        daprds = []
        flags: dict[str, object] = {"redis_port": masters[0].port}
        if alone and components[0]:
            flags["socket"] = components[0].socket_path
            flags["settings"] = json.dumps(as_strings(settings))
        else:
            daprds = [rig.daprd(resource, component=each, version=version) for each in components]
            flags["port"] = daprds[0].grpc_port
            flags["replicas"] = ",".join(str(daprd.grpc_port) for daprd in daprds)
        kinds: dict[str, Sequence[Process | None]] = {
            "redis": masters,
            "relay": [relay],
            "component": components,
            "daprd": daprds,
        }
        processes = {name: each[0] for name, each in kinds.items() if len(each) == 1 and each[0]}
        try:
            yield Stack(target, masters, relay, daprds, processes, flags)
        except Exception as error:
            for process in rig.processes:
                error.add_note(f"--- {process.log_path.name}\n{process.tail(10)}")
            raise
