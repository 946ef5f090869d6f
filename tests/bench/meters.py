"""What a process uses, read from Linux, and how many connections Redis has."""

import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.process import Process
from support.redis_server import RedisServer


def cpu_seconds(process: Process) -> float:
    """From the process's CPU clock, as /proc counts only whole hundredths of a second."""
    clock = ~process.pid << 3 | 2  # What clock_getcpuclockid(3) returns.
    return time.clock_gettime(clock)


def memory_mib(process: Process, *, peak: bool = False) -> float:
    """Resident memory."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+)", status)[0]) / 1024


def descriptors(process: Process) -> int:
    return len(os.listdir(f"/proc/{process.pid}/fd"))


class CpuMeter:
    """The CPU time that some named processes have used since it was made."""

    def __init__(self, processes: dict[str, Process]) -> None:
        self._processes = processes
        self._start = {name: cpu_seconds(process) for name, process in processes.items()}

    def seconds(self) -> dict[str, float]:
        return {name: cpu_seconds(p) - self._start[name] for name, p in self._processes.items()}

    def per_message(self, messages: int) -> dict[str, float]:
        """A pod is a daprd, and its component if it has one."""
        used = self.seconds()
        if "daprd" in used:
            used["pod"] = used["daprd"] + used.get("component", 0)
        return {f"{name}_cpu_us": seconds * 1e6 / messages for name, seconds in used.items()}


class ConnectionMeter:
    """Looks every `period` seconds for the most connections that any master has, less our own."""

    def __init__(self, masters: list[RedisServer], period: float) -> None:
        self.most = 0
        self._masters, self._period = masters, period
        self._stop = threading.Event()
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self) -> "ConnectionMeter":
        self._looking = self._thread.submit(self._look)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.shutdown()
        self._looking.result()

    def _look(self) -> None:
        while True:
            self.most = max(self.most, *(master.connections() - 1 for master in self._masters))
            if self._stop.wait(self._period):
                return
