"""Passes bytes between two local sockets, late if asked, and can drop its connections."""

import contextlib
import socket
import threading
import time


class Relay:
    """The addresses are both Unix paths or both loopback pairs. Each answer is `delay` s late."""

    def __init__(self, address, target, delay=0):
        self._family = socket.AF_INET if isinstance(target, tuple) else socket.AF_UNIX
        self._target, self.delay, self._ends = target, delay, []
        self._listener = socket.create_server(address, family=self._family)
        self.address = self._listener.getsockname()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        ends, self._ends = self._ends, []
        _shut(*ends)
        for end in ends:
            end.close()

    def close(self):
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket(self._family)
                self._ends += [near, far]
                far.connect(self._target)
                for route in ((near, far, 0), (far, near, self.delay)):
                    threading.Thread(target=_pump, args=route, daemon=True).start()


def _pump(source, destination, delay):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 20):
            time.sleep(delay)
            destination.sendall(data)
    _shut(source, destination)


def _shut(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
