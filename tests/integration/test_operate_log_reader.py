"""Standard error whose reader is slow, absent or gone."""

import contextlib
import json
import os
import pty
import select
import signal
import socket
import subprocess
import tty

import pytest

from support.component import Component
from support.wait import PATIENCE, wait_until

# Each Init logs its settings, so this makes a line that is longer than a pipe holds.
LONG_NAME = "n" * 300_000
WITHIN_THE_QUEUE = 6
BEYOND_THE_QUEUE = 20


def socket_pair():
    return [end.detach() for end in socket.socketpair()]


def terminal():
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    return ours, theirs


class PipedComponent(Component):
    """Its standard error is read only when the test says so."""

    def __init__(self, folder, *flags, make_ends=os.pipe):
        super().__init__(folder, *flags)
        self.reading_end, self.writing_end = make_ends()
        self.received = b""

    def launch(self):
        env = os.environ | {key: str(value) for key, value in self.env.items()}
        self._child = subprocess.Popen(self.command, stderr=self.writing_end, env=env)
        os.close(self.writing_end)

    def start(self):
        self.launch()
        self.wait_until_up(self._listens)
        return self

    def read(self, to_the_end=False):
        """Takes what is there, and returns the messages of all the whole lines so far."""
        more = select.poll()
        more.register(self.reading_end, select.POLLIN)
        while more.poll(PATIENCE * 1000 if to_the_end else 50):
            data = os.read(self.reading_end, 1 << 20)
            if not data:
                break
            self.received += data
        lines = self.received.replace(LONG_NAME.encode(), b"LONG").split(b"\n")[:-1]
        return [json.loads(line)["msg"] for line in lines if line]

    def stop_reading(self):
        if self.reading_end is not None:
            os.close(self.reading_end)
        self.reading_end = None

    def close(self):
        self.kill()
        self.stop_reading()


def piped(rig, *flags, start=True, **options):
    component = PipedComponent(rig.folder("component"), *flags, **options)
    return rig.own(component, rig.components, start)


def log_long_lines(rig, redis, component, count):
    client = rig.client(component)
    for _ in range(count):
        client.init(**redis.settings, consumerID="group", sentinelMasterName=LONG_NAME)
    return client


def long_lines(messages):
    return sum("LONG" in message for message in messages)


@pytest.mark.parametrize("make_ends", [os.pipe, socket_pair, terminal], ids=lambda f: f.__name__)
def test_unread_lines_are_counted_and_hold_up_neither_work_nor_the_exit(rig, redis, make_ends):
    component = piped(rig, make_ends=make_ends)
    client = log_long_lines(rig, redis, component, BEYOND_THE_QUEUE)
    client.publish("book", "hello")
    assert component.get("/healthz")[0] == 200
    assert component.metric("log_lines_dropped_total") > 0
    client.close()
    assert component.terminate() == 0


def test_a_reader_that_returns_is_told_of_the_gap(rig, redis):
    component = piped(rig)
    client = log_long_lines(rig, redis, component, BEYOND_THE_QUEUE)

    def read_until(text):
        return wait_until(lambda: [m for m in component.read() if text in m], f"the line {text!r}")

    (notice,) = read_until("log lines were dropped")
    assert int(notice.split()[0]) == component.metric("log_lines_dropped_total") > 0
    assert WITHIN_THE_QUEUE < long_lines(component.read()) < BEYOND_THE_QUEUE
    client.close()
    read_until("daprd has closed this Component")


def test_a_reader_that_is_behind_at_a_clean_stop_gets_every_line(rig, redis):
    component = piped(rig)
    log_long_lines(rig, redis, component, WITHIN_THE_QUEUE).close()
    component.signal(signal.SIGTERM)
    wait_until(lambda: not component.socket_path.exists(), "the socket to go")
    messages = component.read(to_the_end=True)
    assert component.wait() == 0
    assert (long_lines(messages), messages[-1]) == (WITHIN_THE_QUEUE, "stopped")
    assert not any("were dropped" in message for message in messages)


def test_a_failed_start_gives_its_cause_through_a_full_pipe(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        component = piped(rig, f"--http-address=127.0.0.1:{taken.getsockname()[1]}", start=False)
        os.set_blocking(component.writing_end, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(component.writing_end, b"\n" * 4096)
        os.set_blocking(component.writing_end, True)
        component.launch()
        wait_until(lambda: any(component.socket_folder.iterdir()), "its lock file")
        (message,) = component.read(to_the_end=True)
    assert (component.wait(), "--http-address" in message) == (1, True)


def test_a_line_is_in_the_pipe_before_the_reply_that_follows_it(rig, redis):
    component = piped(rig)
    rig.instance(component, redis.settings)
    component.kill()
    assert any(message.startswith("settings: ") for message in component.read(to_the_end=True))


def test_a_reader_that_has_gone(rig, redis):
    component = piped(rig)
    component.stop_reading()
    client = rig.instance(component, redis.settings)
    client.publish("book", "hello")
    assert component.metric("log_lines_dropped_total") > 0
    client.close()
    assert component.terminate() == 0
