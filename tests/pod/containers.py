"""Images as folders, and containers that runc runs from them in the tests' own network."""

import json
import signal
import subprocess
import tarfile
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from support.process import Process
from support.wait import PATIENCE, wait_until

SOCKETS = "/tmp/dapr-components-sockets"


def run(*command, stdin=None):
    """The command's output. It must succeed."""
    result = subprocess.run(
        [str(word) for word in command], input=stdin, capture_output=True, text=True, timeout=150
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@dataclass
class Image:
    root: Path
    entrypoint: list = field(default_factory=list)
    user: str = "0:0"
    env: dict = field(default_factory=lambda: {"PATH": "/usr/sbin:/usr/bin"})
    mounts: dict = field(default_factory=dict)

    @classmethod
    def unpack(cls, archive, folder):
        """From an OCI archive."""
        root = folder / "root"
        root.mkdir()
        with tarfile.open(archive) as files:

            def blob(reference):
                return files.extractfile("blobs/" + reference["digest"].replace(":", "/"))

            (reference,) = json.load(files.extractfile("index.json"))["manifests"]
            manifest = json.load(blob(reference))
            config = json.load(blob(manifest["config"]))["config"]
            for layer in manifest["layers"]:
                (folder / "layer").write_bytes(blob(layer).read())
                run("tar", "-C", root, "-xpf", folder / "layer")
        env = dict(line.split("=", 1) for line in config["Env"])
        return cls(root, config["Entrypoint"], config["User"], env)

    @classmethod
    def borrowed(cls, root, user="0:0", mounts=None):
        """Stands in for somebody else's image, with this machine's /usr."""
        root.chmod(0o755)
        for name in ("bin", "lib", "lib64"):
            (root / name).symlink_to(f"usr/{name}")
        (root / "tmp").mkdir()
        return cls(root, user=user, mounts={"/usr": "/usr:ro", **(mounts or {})})


class Container(Process):
    """`mounts` maps a path inside to one outside, which may end in ":ro"."""

    def __init__(
        self, folder, image, words, env=None, mounts=None, read_only=True, pid_namespace=None
    ):
        self.id = f"test-{uuid.uuid4().hex}"
        self._runc = ["runc", "--root", folder / "state"]
        uid, gid = map(int, image.user.split(":"))
        binds = [
            {
                "destination": inside,
                "source": str(outside).removesuffix(":ro"),
                "type": "bind",
                "options": ["bind", "ro" if str(outside).endswith(":ro") else "rw"],
            }
            for inside, outside in (image.mounts | (mounts or {})).items()
        ]
        pids = {"type": "pid"} | ({"path": pid_namespace} if pid_namespace else {})
        config = {
            "ociVersion": "1.0.2",
            "root": {"path": str(image.root), "readonly": read_only},
            "hostname": "pod",
            "process": {
                "args": [str(word) for word in words],
                "env": [f"{name}={value}" for name, value in (image.env | (env or {})).items()],
                "user": {"uid": uid, "gid": gid},
                "cwd": "/",
                "capabilities": {},
                "noNewPrivileges": True,
            },
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/dev", "type": "tmpfs", "source": "dev", "options": ["mode=755"]},
                *binds,
            ],
            "linux": {"namespaces": [pids, *({"type": kind} for kind in ("mount", "uts", "ipc"))]},
        }
        (folder / "config.json").write_text(json.dumps(config))
        command = [*self._runc, "run", "--bundle", folder, self.id]
        super().__init__(command, folder.with_suffix(".log"))

    def _state(self):
        return json.loads(run(*self._runc, "state", self.id))

    def start(self):
        super().start()
        wait_until(
            lambda: not self.running or self._state()["status"] == "running",
            "the container to start",
            ignoring=AssertionError,
        )
        return self

    def execute(self, *words):
        return run(*self._runc, "exec", self.id, *words)

    def libraries(self):
        """The shared libraries that its process has loaded."""
        lines = Path(f"/proc/{self._state()['pid']}/maps").read_text().splitlines()
        return {line.split()[-1] for line in lines if ".so" in line}

    def signal(self, number):
        run(*self._runc, "kill", self.id, signal.Signals(number).name)

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log().count(text) >= times, f"{text!r} in {self.log_path.stem}")

    def close(self):
        subprocess.run([*self._runc, "delete", "--force", self.id], timeout=PATIENCE)
        self.kill()


def start_container(rig, name, *arguments, **options):
    return rig.own(Container(rig.folder(name), *arguments, **options), rig.components)


def shared_folder(rig):
    """An empty volume, which any user may write to."""
    folder = rig.folder("volume")
    folder.chmod(0o777)
    return folder
