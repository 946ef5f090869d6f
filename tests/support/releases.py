"""The past releases that scripts/build-release builds, oldest first."""

from dataclasses import dataclass

from support import programs


@dataclass(frozen=True)
class Release:
    commit: str
    format: str  # Of what it stores in Redis.

    @property
    def program(self):
        path = programs.CACHE / "releases" / self.commit / "dapr-redisstream"
        if not path.exists():
            raise FileNotFoundError(f"{path} is missing; scripts/build-release builds it")
        return str(path)


_LINES = (programs.ROOT / "tests/compat/releases.txt").read_text().splitlines()
RELEASES = [Release(*line.split()) for line in _LINES if line and not line.startswith("#")]
