"""Where the programs under test are. A missing one is an error, never a reason to skip."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dapr-redisstream"

# One daprd hands a subscription's messages to the app one at a time, and the other all at once.
SERIAL, PARALLEL = DAPRD_VERSIONS = ("1.18", "1.14")


def _find(program):
    found = shutil.which(program)
    if not found:
        raise FileNotFoundError(f"{program} is missing; scripts/test builds or installs it")
    return os.path.abspath(found)


def component():
    return _find(os.environ.get("DAPR_REDISSTREAM") or ROOT / "build/release/dapr-redisstream")


def daprd(version=SERIAL):
    """DAPRD names another binary in place of the serial one."""
    paths = {SERIAL: os.environ.get("DAPRD") or CACHE / "daprd", PARALLEL: CACHE / "daprd-1.14"}
    return _find(paths[version])


def redis_server():
    return _find(os.environ.get("REDIS_SERVER") or "redis-server")


def go_program(name):
    """One of the programs built from tests/sidecar."""
    return _find(CACHE / name)
