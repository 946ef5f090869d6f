"""The hardware and the versions that a run measured."""

import os
import platform
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from support import programs
from support.releases import RELEASES


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1].strip() if found else "unknown"


def _output(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def _daprd_version(version: str) -> str:
    """A Go program carries its modules' versions as text."""
    modules = Path(programs.daprd(version)).read_bytes().decode("latin-1")
    return _first(r"\tgithub\.com/dapr/dapr\tv?(\S+)", modules)


def describe(against_release: bool) -> dict[str, str]:
    processor = _first(r"^model name\s*:(.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return {
        "Date": f"{datetime.now(UTC):%Y-%m-%d}",
        "CPU": f"{len(os.sched_getaffinity(0))} cores of {processor} ({platform.machine()})",
        "Memory": f"{memory:.0f} GiB",
        "System": f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Linux {platform.release()}",
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "dapr-redisstream": _first(r"(\d\S*)", _output(programs.component(), "--version")),
        **({"Release": RELEASES[-1].commit} if against_release else {}),
        "daprd": _daprd_version(programs.SERIAL),
        "The parallel daprd": _daprd_version(programs.PARALLEL),
        "Redis": _first(r"\bv=(\S+)", _output(programs.redis_server(), "--version")),
    }
