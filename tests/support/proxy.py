"""A loopback proxy in front of Redis that loses traffic on request."""

import collections
import contextlib
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from support.ports import free_port
from support.wait import wait_until


@dataclass
class ReplyFault:
    command: bytes
    request_has: bytes
    reply_has: bytes
    keep: float = 1
    cut: bool = False
    meanwhile: Callable | None = None
    fired: threading.Event = field(default_factory=threading.Event)

    def matches(self, request, reply):
        name = request.split(b"\r\n", 3)[2].upper()
        named = not self.command or name == self.command
        return named and self.request_has in request and self.reply_has in reply

    def wait(self):
        wait_until(self.fired.is_set, f"{self} to happen")


class Proxy:
    """No TLS. `.settings` and `.client` let it stand in for the server behind it."""

    def __init__(self, redis):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.settings = {**redis.settings, "redisHost": self.address}
        self.client = redis.client
        self.accepted = 0
        self._target = ("127.0.0.1", redis.port)
        self._links = []
        self._faults = []
        self._lock = threading.Lock()
        self._silence_new = False
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=512)
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self, new_connections_too=False):
        """Open connections lose all traffic from now on, and neither side sees the other close."""
        with self._lock:
            self._silence_new = new_connections_too
            for link in self._links:
                link.silent = True

    def heal(self):
        """New connections work again. Those that were silenced stay so."""
        self._silence_new = False

    def point_at(self, redis):
        """New connections go to that server, as when a name is given a new address."""
        self._target = ("127.0.0.1", redis.port)

    def cut(self):
        """Closes every open connection."""
        with self._lock:
            links, self._links = self._links, []
        for link in links:
            link.cut()

    def drop_reply(self, command="", request_has="", reply_has=""):
        """Redis runs the next such command, and its connection is silent from then on."""
        return self._add(command, request_has, reply_has, keep=0, cut=False)

    def cut_reply(self, command="", request_has="", reply_has="", keep=0.5):
        """Passes on that share of the reply to the next such command, and then closes."""
        return self._add(command, request_has, reply_has, keep=keep, cut=True)

    def hold_reply(self, meanwhile, command="", request_has="", reply_has=""):
        """Passes on the reply to the next such command only after it has called `meanwhile`."""
        return self._add(command, request_has, reply_has, meanwhile=meanwhile)

    def close(self):
        _shut(self._listener)
        self.cut()

    def _add(self, command, request_has, reply_has, **effect):
        fault = ReplyFault(command.encode(), request_has.encode(), reply_has.encode(), **effect)
        self._faults.append(fault)
        return fault

    def _fault_for(self, request, reply):
        with self._lock:
            fault = next((f for f in self._faults if f.matches(request, reply)), None)
            if fault:
                self._faults.remove(fault)
            return fault

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self.accepted += 1
                try:
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                with self._lock:
                    self._links.append(_Link(near, far, self._fault_for, self._silence_new))


class _Link:
    def __init__(self, near, far, fault_for, silent):
        self.silent = silent
        self._near, self._far, self._fault_for = near, far, fault_for
        self._unanswered = collections.deque()
        for end in (near, far):  # Before any pump runs, as one may close both ends at once.
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for source, forward in ((near, self._forward_request), (far, self._forward_reply)):
            threading.Thread(target=self._pump, args=(source, forward), daemon=True).start()

    def cut(self):
        _shut(self._near)
        _shut(self._far)

    def _pump(self, source, forward):
        with contextlib.suppress(OSError, EOFError, ValueError), source.makefile("rb") as stream:
            while True:
                value = _read_value(stream)
                if not self.silent:
                    forward(value)
        if not self.silent:
            self.cut()

    def _forward_request(self, request):
        self._unanswered.append(request)
        self._far.sendall(request)

    def _forward_reply(self, reply):
        fault = self._unanswered and self._fault_for(self._unanswered.popleft(), reply)
        if not fault:
            self._near.sendall(reply)
            return
        if fault.meanwhile:
            fault.meanwhile()
        else:
            self.silent = True
        self._near.sendall(reply[: int(len(reply) * fault.keep)])
        if fault.cut:
            self.cut()
        fault.fired.set()


def _read_value(stream):
    """The bytes of one whole RESP value."""
    parts, missing = [], 1
    while missing:
        line = stream.readline()
        if not line.endswith(b"\r\n"):
            raise EOFError
        parts.append(line)
        missing -= 1
        if line.startswith((b"*", b"~")):
            missing += max(int(line[1:]), 0)
        elif line.startswith(b"%"):
            missing += 2 * int(line[1:])
        elif line.startswith((b"$", b"=")) and int(line[1:]) >= 0:
            parts.append(stream.read(int(line[1:]) + 2))
    return b"".join(parts)


def _shut(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
