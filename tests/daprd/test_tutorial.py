"""Types docs/tutorial.md into a shell, and waits for the output that the page shows."""

import os
import re
import shlex
import sys

from support import programs
from support.process import Process
from support.wait import wait_until

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
VARYING = re.compile(r"\b\d{13}-\d+\b|\b\d{4}-\d\d-\d\dT[\d:.]+Z")

# SIOCSIFFLAGS with IFF_UP.
LOOPBACK_UP = (
    "import fcntl, socket, struct\n"
    "with socket.socket() as s: fcntl.ioctl(s, 0x8914, struct.pack('16sH22x', b'lo', 1))"
)


class Shell(Process):
    """It has a network of its own, so the page's ports are free and nothing else can be reached.

    It also has its own process IDs, so all that it has started ends with it.
    """

    def __init__(self, rig):
        home, tools = rig.folder("home"), rig.folder("bin")
        for name, program in {
            "dapr-redisstream": programs.component(),
            "daprd": programs.daprd(rig.daprd_version),
            "redis-server": programs.redis_server(),
        }.items():
            (tools / name).symlink_to(program)
        keyboard = home / "keyboard"
        os.mkfifo(keyboard)
        self._keyboard = os.open(keyboard, os.O_RDWR)
        user = ["--map-root-user"] if os.geteuid() else []
        apart = ["unshare", *user, "--net", "--pid", "--mount-proc", "--kill-child"]
        env = {name: None for name in os.environ if name.lower().endswith("_proxy")}
        env["PYTHONUNBUFFERED"] = None  # It would split the application's lines into two writes.
        env |= {
            "PATH": f"{tools}:{os.environ['PATH']}",
            "TMPDIR": home,
            "DAPR_HOST_IP": "127.0.0.1",
        }
        super().__init__([*apart, "bash", "-e", keyboard], home / "shell.log", env, cwd=home)
        self._typed = 0
        rig.own(self, rig.callers)
        self.type(shlex.join([sys.executable, "-c", LOOPBACK_UP]))

    def type(self, commands):
        """Returns when they have ended, with how much had been printed before them."""
        before = len(self.log())
        self._typed += 1
        prompt = f"[ended {self._typed}]"
        os.write(self._keyboard, f"{commands}\necho '{prompt}'\n".encode())
        self.wait_until_up(lambda: prompt in self.log())
        return before

    def wait_for_lines(self, shown, since):
        """They must come in order, but others may come between them."""
        pattern = re.compile(
            r"\n(?:.*\n)*?".join(map(pattern_of, shown.splitlines())) + "$", re.MULTILINE
        )
        wait_until(
            lambda: pattern.search(plain(self.log()[since:])),
            lambda: f"{shown}in:\n{self.log()[since:]}",
        )

    def close(self):
        self.kill()
        os.close(self._keyboard)


def plain(text):
    """Without what differs from run to run: IDs, times, and so the widths of columns."""
    return re.sub(r" +", " ", VARYING.sub("VARIES", text))


def pattern_of(line):
    return "^" + ".*".join(re.escape(part.strip()) for part in plain(line).split("..."))


def test_the_tutorial_works_as_written(rig):
    blocks = BLOCK.findall((programs.ROOT / "docs/tutorial.md").read_text())
    assert {kind for kind, _ in blocks} == {"sh", "text"}
    shell = Shell(rig)
    since = 0
    for kind, text in blocks:
        if kind == "sh":
            since = shell.type(text)
        else:
            shell.wait_for_lines(text, since)
    assert re.findall(r"shop: (.*)", shell.log()) == [
        "shipped tea",
        *["out of cocoa"] * 3,
        "shipped cocoa",
    ]
