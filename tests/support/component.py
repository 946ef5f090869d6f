"""The dapr-redisstream process, with its log and its HTTP endpoints."""

import json
import re
import socket

from support import programs, web
from support.ports import free_port
from support.process import Process
from support.wait import wait_until

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|runtime error: ")
_SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Component(Process):
    """Configured through the environment, so `flags` and `env` can override anything."""

    def __init__(
        self,
        folder,
        *flags,
        name="redisstream",
        socket_folder=None,
        env=None,
        program=None,
        **options,
    ):
        self.name = name
        self.socket_folder = socket_folder or folder
        self.socket_path = self.socket_folder / f"{name}.sock"
        self.http_port = free_port()
        defaults = {
            "DAPR_COMPONENTS_SOCKETS_FOLDER": self.socket_folder,
            "REDISSTREAM_NAME": name,
            "REDISSTREAM_LOG_FORMAT": "json",
            "REDISSTREAM_HTTP_ADDRESS": f"127.0.0.1:{self.http_port}",
        }
        command = [program or programs.component(), *flags]
        super().__init__(command, folder.with_suffix(".log"), defaults | (env or {}), **options)

    def start(self):
        super().start()
        self.wait_until_up(self._listens)
        return self

    @property
    def program(self):
        """The binary. Set it while the process is down, to upgrade it in place."""
        return self.command[0]

    @program.setter
    def program(self, path):
        self.command[0] = str(path)

    def _listens(self):
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(str(self.socket_path))
        return not self.env["REDISSTREAM_HTTP_ADDRESS"] or self.get("/healthz")[0] == 200

    def events(self, event=None, containing="", **fields):
        """The JSON log lines of a kind whose `msg` contains some text and whose fields match."""
        if event:
            fields["event"] = event
        whole_lines = self.log().split("\n")[:-1]
        records = (json.loads(line) for line in whole_lines if line.startswith("{"))
        return [r for r in records if containing in r["msg"] and fields.items() <= r.items()]

    def wait_for_event(self, event=None, containing="", times=1, **fields):
        """Returns the matching line number `times`."""
        return wait_until(
            lambda: self.events(event, containing, **fields)[times - 1 :],
            f"{times} log line(s) {event} {containing!r} {fields}",
        )[0]

    def get(self, path):
        return web.request(self.http_port, path)

    def ready(self):
        return self.get("/readyz")[0] == 200

    def samples(self, name, **labels):
        """The labels and the value of each series of redisstream_<name> that has these labels."""
        status, text = self.get("/metrics")
        assert status == 200
        series = [
            (dict(_LABEL.findall(found)), float(value))
            for family, found, value in _SAMPLE.findall(text)
            if family == f"redisstream_{name}"
        ]
        return [(found, value) for found, value in series if labels.items() <= found.items()]

    def metric(self, name, **labels):
        """The sum of those samples; 0 with none."""
        return sum(value for _, value in self.samples(name, **labels))

    def wait_for_metric(self, name, expected, **labels):
        wait_until(
            lambda: self.metric(name, **labels) == expected,
            lambda: f"{name} {labels} to be {expected}, not {self.metric(name, **labels)}",
        )

    def kill(self):
        was_running = self.running
        super().kill()
        if was_running:
            self._child = None

    def close(self):
        """Unless the test killed it, it must exit 0: it exits 70 if anything was left over."""
        status = self.terminate() if self._child else 0
        assert not _SANITIZER_REPORT.search(self.log()), self.tail(150)
        assert status == 0, f"the component exited with {status}:\n{self.tail()}"
