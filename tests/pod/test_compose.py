"""deploy/compose.yaml's services, run with runc in place of a container engine."""

import re
import signal
import sqlite3
from contextlib import closing

import yaml

from pod.containers import run, shared_folder, start_container
from pod.kubelet import standalone_daprd
from support.programs import ROOT
from support.supervisor import Supervisor
from support.wait import wait_for_value

DEPLOY = ROOT / "deploy"


def test_the_documented_order_is_shipped_and_a_kill_heals(rig, images, name_server):
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    sockets, worker_files = shared_folder(rig), shared_folder(rig)

    def start(name, flags=(), env=None, mounts=None):
        service = services[name]
        assert service["network_mode"] == "service:pod"
        image, mounts = images[service["image"]], name_server.mounts | (mounts or {})
        for volume in service["volumes"]:
            outside, inside = volume.split(":")[:2]
            mounts[inside] = sockets if outside == "sockets" else f"{DEPLOY / outside}:ro"
        words = [*image.entrypoint, *service.get("command", []), *flags]
        env = service.get("environment", {}) | (env or {})
        return start_container(rig, name, image, words, env, mounts)

    def shipped():
        with closing(sqlite3.connect(worker_files / "shop.db")) as database:
            return database.execute("SELECT id FROM shipped ORDER BY id").fetchall()

    rig.redis(port=6379)
    ours = start("redisstream")
    ours.wait_for_log("is listening")
    ours.execute(*services["redisstream"]["healthcheck"]["test"][1:])
    start("worker", mounts={"/tmp": worker_files})
    daprd = start("daprd", *standalone_daprd(rig))
    daprd.wait_for_log("dapr initialized")
    rig.own(Supervisor(ours, daprd), rig.callers)

    page = (ROOT / "docs/deploying.md").read_text()
    (curl,) = re.findall(r"^curl (?:.*\\\n)*.*", page, re.MULTILINE)
    run("sh", "-c", curl)
    wait_for_value(shipped, [("o1",)])

    ours.signal(signal.SIGKILL)
    daprd.wait_for_log("dapr initialized", times=2)
    run("sh", "-c", curl.replace("o1", "o2"))
    wait_for_value(shipped, [("o1",), ("o2",)])
