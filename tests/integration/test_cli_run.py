"""`run`, and what a closed terminal does to the component."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from support import cli, programs
from support.process import Process
from support.wait import PATIENCE, wait_until

FOLDER = "DAPR_COMPONENTS_SOCKETS_FOLDER"

# Notes each signal in a file, with whether the socket still listened, and exits 7 on SIGTERM.
LISTENER = f"""
import os, signal, socket, sys
folder = os.environ["{FOLDER}"]
awaited = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1]
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
with open(sys.argv[1], "w", buffering=1) as notes:
    print(folder, file=notes)
    while info := signal.sigtimedwait(awaited, {PATIENCE}):
        with socket.socket(socket.AF_UNIX) as probe:
            served = probe.connect_ex(folder + "/redisstream.sock") == 0
        print(signal.Signals(info.si_signo).name + ("" if served else " unserved"), file=notes)
        if info.si_signo == signal.SIGTERM:
            sys.exit(7)
"""


class Launched(Process):
    """`run` around LISTENER, in a session of its own. `terminal` is that session's."""

    def __init__(self, rig, terminal=None, prefix=()):
        folder = rig.folder("run")
        self._notes = folder / "notes"
        ordinary = ["env", "--default-signal"]  # The tests themselves may run under nohup.
        command = [
            *ordinary,
            *prefix,
            programs.component(),
            "run",
            "--",
            sys.executable,
            "-c",
            LISTENER,
        ]
        take = (lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)) if terminal else None
        super().__init__(
            [*command, self._notes], folder / "run.log", start_new_session=True, preexec_fn=take
        )
        rig.own(self, rig.callers)
        self.folder = Path(wait_until(self._lines, "the command", ignoring=OSError)[0])

    def _lines(self):
        return self._notes.read_text().splitlines()

    def signals(self, count=0):
        wait_until(lambda: len(self._lines()) > count, f"{count} signal(s)")
        return self._lines()[1:]

    def close(self):
        self.kill()


@pytest.fixture
def terminal():
    """A terminal's two ends: what the user types into, and what a program has."""
    user, program = os.openpty()
    with os.fdopen(user, "wb", buffering=0) as keyboard:
        yield keyboard, program
    os.close(program)


def test_the_command_gets_a_private_folder_that_is_served_and_then_removed():
    script = f'stat -c "%a %n" "${FOLDER}"; test -S "${FOLDER}/mine.sock" && cat; exit 42'
    done = cli.run(
        *("run", "--name", "mine", "--", "sh", "-c", script),
        status=42,
        input="typed",
        env={FOLDER: "/nonexistent", "TMPDIR": "/tmp/" + "long" * 30},
    )
    mode, folder, read = done.stdout.split()
    assert (mode, read) == ("700", "typed")
    assert not Path(folder).exists()
    assert done.stderr.splitlines()[-1].endswith("stopped")


@pytest.mark.parametrize("dashes", [["--"], []], ids=["with dashes", "without"])
def test_the_command_gets_its_words_as_typed(dashes):
    words = ["[a,b]", "", "--", "--help", "check", "{}", "a b", "--name=x", "++", "Zoë"]
    echo = "import json, sys; print(json.dumps(sys.argv[1:]))"
    done = cli.run("run", *dashes, sys.executable, "-c", echo, *words)
    assert json.loads(done.stdout) == words


def test_the_command_starts_with_ordinary_signals():
    status = cli.run("run", "--", "grep", "^Sig[BI]", "/proc/self/status").stdout
    for line in status.splitlines():
        mask = int(line.split()[1], 16)
        assert not any(mask >> (number - 1) & 1 for number in (signal.SIGPIPE, signal.SIGTERM))
    cli.run("run", "--", "sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL)


def test_a_command_that_cannot_run_is_named(tmp_path):
    env = {"TMPDIR": str(tmp_path)}
    assert 'cannot run "no-dapr"' in cli.run("run", "--", "no-dapr", status=127, env=env).stderr
    cli.run("run", "--", tmp_path, status=126, env=env)
    assert "COMMAND is required" in cli.run("run", status=None).stderr
    assert list(tmp_path.iterdir()) == []


def test_the_command_is_not_run_if_the_component_cannot_start(component):
    taken = f"127.0.0.1:{component.http_port}"
    done = cli.run("run", "--http-address", taken, "--", "echo", "ran", status=1)
    assert (done.stdout, taken in done.stderr) == ("", True)


def test_each_signal_arrives_once_while_the_socket_is_still_served(rig):
    launched = Launched(rig)
    sent = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGTERM]
    for count, number in enumerate(sent, 1):
        os.killpg(launched.pid, number)  # As a shell's `kill %1` does.
        launched.signals(count)
    assert launched.wait() == 7
    assert launched.signals() == [number.name for number in sent]
    assert not launched.folder.exists()


def test_ctrl_c_arrives_once_and_spares_the_component(rig, terminal):
    keyboard, device = terminal
    launched = Launched(rig, device)
    launched.suspend()  # Or a second copy could merge with the first.
    keyboard.write(b"\x03")
    launched.signals(1)
    assert launched.terminate() == 7
    assert launched.signals() == ["SIGINT", "SIGTERM"]


def test_a_closed_terminal_stops_the_command(rig, terminal):
    keyboard, device = terminal
    launched = Launched(rig, device)
    keyboard.close()
    assert launched.wait() == 7
    assert launched.signals() == ["SIGTERM"]
    assert not launched.folder.exists()


def test_under_nohup_the_command_outlives_the_terminal(rig, terminal):
    keyboard, device = terminal
    launched = Launched(rig, device, prefix=["nohup"])
    keyboard.close()
    launched.signal(signal.SIGUSR1)
    launched.signals(1)
    assert launched.terminate() == 7
    assert launched.signals() == ["SIGUSR1", "SIGTERM"]


def test_the_command_is_stopped_if_the_component_dies(rig):
    launched = Launched(rig)
    server = Path(f"/proc/{launched.pid}/task/{launched.pid}/children").read_text().split()[0]
    os.kill(int(server), signal.SIGKILL)
    assert launched.wait() == 1
    assert launched.signals() == ["SIGTERM unserved"]
    assert "the component has exited" in launched.log()
    assert not launched.folder.exists()


def test_nothing_is_left_if_the_launcher_is_killed(rig):
    launched = Launched(rig)
    launched.kill()
    assert launched.signals(1)[0].startswith("SIGTERM")
    wait_until(lambda: not launched.folder.exists(), "the folder to go")


def test_what_the_command_leaves_running_is_stopped():
    # The call returns only when the last holder of its output has gone.
    script = f"sleep {2 * PATIENCE} & echo started"
    done = cli.run(
        "run", "--", "sh", "-c", script, start_new_session=True, stdin=subprocess.DEVNULL
    )
    assert done.stdout == "started\n"


def test_sighup_stops_the_component_cleanly(rig):
    component = rig.component(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    component.signal(signal.SIGHUP)
    assert component.wait() == 0
    assert not component.socket_path.exists()


def test_under_nohup_the_component_ignores_sighup(rig, connect):
    component = rig.component(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    component.signal(signal.SIGHUP)
    client = connect(component)
    subscription = client.subscribe("orders")
    client.publish("orders", "after")
    subscription.wait_for("after")
    assert component.events(containing="shutting down") == []
