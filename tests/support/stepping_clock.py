"""A real Redis whose wall clock a test can step, as NTP or an operator would."""

import struct
import subprocess
from pathlib import Path

from support.redis_server import RedisServer

SHIM = Path(__file__).with_suffix(".c")


class SteppingRedis(RedisServer):
    """SteppingRedis(rig, *config) is started, and otherwise like rig.redis(*config)."""

    def __init__(self, rig, *config, **options):
        folder = rig.folder("redis")
        super().__init__(folder, *config, **options)
        library = folder / "stepping_clock.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, SHIM], check=True)
        self._offset = 0
        self._offset_path = folder / "clock_offset"
        self._offset_path.write_bytes(struct.pack("q", 0))
        self.env.update(LD_PRELOAD=library, CLOCK_OFFSET_FILE=self._offset_path)
        rig.own(self, rig.servers)

    def step(self, seconds):
        """Moves the clock by whole seconds, back if negative. The step outlasts a restart."""
        before, _ = self.client.time()
        self._offset += seconds
        with self._offset_path.open("r+b") as offset:
            offset.write(struct.pack("q", self._offset))
        after, _ = self.client.time()
        assert 0 <= after - before - seconds < 10, "Redis's clock did not follow the step"
