# Methods inherited from support.process have no annotations.
# mypy: allow-untyped-calls
"""The relay of tests/sidecar/relay, which puts Redis at a distance and counts requests."""

import contextlib
import functools
import re
import signal
import socket
import statistics
import time

from support import programs
from support.ports import free_port
from support.process import Process
from support.redis_server import RedisServer
from support.rig import Rig
from support.wait import PATIENCE, wait_until

# A larger overhead is the work of other programs, and taking it off would bring Redis too near.
_MOST_OVERHEAD_MS = 0.3


class Relay(Process):
    """Holds each of Redis's replies for `delay_ms`."""

    def __init__(self, rig: Rig, redis: RedisServer, delay_ms: float) -> None:
        self.port = free_port()
        self.settings = {"redisHost": f"127.0.0.1:{self.port}"}
        flags = [f"-listen={self.port}", f"-redis={redis.port}", f"-round-trip={delay_ms:f}ms"]
        log = rig.folder("relay").with_suffix(".log")
        super().__init__([programs.go_program("relay"), *flags], log)
        rig.own(self, rig.servers)
        self.wait_until_up(lambda: "listening" in self.log())

    def requests(self) -> int:
        """How many commands clients have sent. A script is one, however many it runs."""

        def answers() -> list[str]:
            return re.findall(r"^requests (\d+)\n", self.log(), re.MULTILINE)

        earlier = len(answers())
        self.signal(signal.SIGUSR1)
        return int(wait_until(lambda: answers()[earlier:], "the relay's count")[0])

    def close(self) -> None:
        self.kill()


def distant(rig: Rig, redis: RedisServer, round_trip_ms: float) -> Relay:
    """A relay that adds this much to a round trip, its own overhead included."""
    return Relay(rig, redis, max(0, round_trip_ms - _overhead_ms()))


def added_ms(redis: RedisServer, relay: Relay, pings: int) -> float:
    """The median time of a PING through the relay, less that of one without it."""
    with contextlib.ExitStack() as stack:
        near, far = (
            stack.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))
            for port in (redis.port, relay.port)
        )
        times = [(_ping_ms(near), _ping_ms(far)) for _ in range(pings)]
    without, through = map(statistics.median, zip(*times, strict=True))
    return float(through - without)


def _ping_ms(connection: socket.socket) -> float:
    start = time.perf_counter()
    connection.sendall(b"*1\r\n$4\r\nPING\r\n")
    if (reply := connection.recv(100)) != b"+PONG\r\n":
        raise ConnectionError(f"PING was answered with {reply!r}")
    return (time.perf_counter() - start) * 1000


@functools.cache
def _overhead_ms() -> float:
    with Rig() as rig:
        redis = rig.redis()
        overhead = added_ms(redis, Relay(rig, redis, delay_ms=1), pings=200) - 1
    return min(max(overhead, 0), _MOST_OVERHEAD_MS)
