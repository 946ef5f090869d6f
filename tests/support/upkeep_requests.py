"""The requests that upkeep makes, as MONITOR shows them."""

import re
import socket
import time
from typing import NamedTuple

from support.wait import PATIENCE

# Each kind of request, by what its line has and no other's does.
KINDS = {
    "election": '"stand" "',
    "listing": '"HSCAN" "dapr-rs:{registry:',
    "visit": '"trim" "1" "grace"',
    "janitor": re.compile(r'"token" "\S+" "lease" "\d+" "grace"'),
    "announcement": '"valid_for" "',
    "registration": '"stamp" "',
}


class Request(NamedTuple):
    line: str
    commands: list  # The lines of those that its script ran.

    @property
    def kind(self):
        """None if it is not one of KINDS."""
        for kind, mark in KINDS.items():
            if mark in self.line if isinstance(mark, str) else mark.search(self.line):
                return kind
        return None


class Monitor:
    """Sees each request from when it is made until it is closed."""

    def __init__(self, redis):
        self._socket = socket.create_connection(("127.0.0.1", redis.port), PATIENCE)
        self._socket.sendall(b"MONITOR\r\n")
        self._socket.recv(5)
        self._redis = redis
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._socket.close()

    def requests(self):
        """Those since the last call."""
        end = f"the-end-{time.monotonic()}"
        self._redis.client.echo(end)
        seen = bytearray(self._unread)
        while end.encode() not in seen[-(1 << 20) - 100 :]:
            seen += self._socket.recv(1 << 20)
        before, _, self._unread = seen.partition(end.encode())
        parts = re.split(r"\+[\d.]+ \[0 127", before.decode(errors="replace"))[1:-1]
        return [Request(lines[0], lines[1:]) for lines in map(str.splitlines, parts)]
