"""Runs an admitted pod with runc, in the order and with the restarts that a kubelet would.

The test itself plays the container "app". daprd is the tests' build, which reads the namespace's
Components from a file, as it has no operator to ask.
"""

import base64
import http.client
import signal
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import yaml

from pod.containers import shared_folder, start_container
from support import manifests, web
from support.supervisor import Supervisor
from support.wait import PATIENCE, wait_until


def standalone_daprd(rig):
    """The flags, variables and mounts with which daprd does without a network."""
    folder = shared_folder(rig)
    database = {"connectionString": "/standalone/names.db"}
    config = {
        "apiVersion": "dapr.io/v1alpha1",
        "kind": "Configuration",
        "metadata": {"name": "test"},
        "spec": {
            "nameResolution": {"component": "sqlite", "version": "v1", "configuration": database}
        },
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    flags = ["--config", "/standalone/config.yaml"]
    return flags, {"DAPR_HOST_IP": "127.0.0.1"}, {"/standalone": folder}


class Pod:
    """Its `containers` are by name. daprd routes the topic "orders" of `pubsub` to the app."""

    def __init__(self, rig, namespace, pod, images, name_server, pubsub="pubsub"):
        self._rig, self._images, self._names, self._pubsub = rig, images, name_server, pubsub
        self._metadata, spec = pod["metadata"], pod["spec"]
        self._secrets = {
            name: {key: base64.b64decode(value).decode() for key, value in found["data"].items()}
            for name, found in namespace.all("secrets").items()
        }
        self._components = list(namespace.all("components").values())
        self._volumes = {volume["name"]: self._make_volume(volume) for volume in spec["volumes"]}
        self._pid_namespace = self._pause() if spec.get("shareProcessNamespace") else None
        self.containers = {}
        self._sidecars = [self._start(found) for found in spec.get("initContainers", [])]
        self._ordinary = [self._start(c) for c in spec["containers"] if c["name"] != "app"]
        self._supervisor = rig.own(Supervisor(*self.containers.values()), rig.callers)
        self.ours, self.daprd = self.containers["redisstream"], self.containers["daprd"]
        self.daprd.wait_for_log("dapr initialized")

    def _make_volume(self, volume):
        folder = shared_folder(self._rig)
        if "secret" in volume:
            for key, value in self._secrets[volume["secret"]["secretName"]].items():
                (folder / key).write_text(value)
        return folder

    def _pause(self):
        """Starts a process that holds a PID namespace open, and gives that namespace."""
        pause = subprocess.Popen(["unshare", "--pid", "--kill-child", "sleep", "600"])
        self._rig.servers.callback(pause.wait)
        self._rig.servers.callback(pause.kill)
        children = Path(f"/proc/{pause.pid}/task/{pause.pid}/children")
        return f"/proc/{wait_until(children.read_text).strip()}/ns/pid"

    def _variables(self, spec):
        variables = {}
        for entry in spec.get("env", []):
            source = entry.get("valueFrom", {})
            if secret := source.get("secretKeyRef"):
                if secret["name"] in self._secrets or not secret.get("optional"):
                    variables[entry["name"]] = self._secrets[secret["name"]][secret["key"]]
            elif field := source.get("fieldRef"):
                value = self._metadata[field["fieldPath"].removeprefix("metadata.")]
                variables[entry["name"]] = value
            else:
                variables[entry["name"]] = entry.get("value", "")
        return variables

    def _start(self, spec):
        image, env = self._images[spec["image"]], self._variables(spec)
        words = [*spec.get("command", image.entrypoint), *spec.get("args", [])]
        mounts = self._names.mounts | {
            mount["mountPath"]: f"{self._volumes[mount['name']]}{':ro' * mount.get('readOnly', 0)}"
            for mount in spec["volumeMounts"]
        }
        if spec["name"] == "daprd":
            self._token = env.get("DAPR_API_TOKEN", "")
            flags, variables, folders = standalone_daprd(self._rig)
            resources = shared_folder(self._rig)
            route = manifests.subscription("orders", self._pubsub)
            (resources / "all.yaml").write_text(yaml.safe_dump_all([*self._components, route]))
            words += [*flags, "--resources-path", "/resources"]
            env |= variables
            mounts |= folders | {"/resources": resources}
        options = {
            "read_only": spec.get("securityContext", {}).get("readOnlyRootFilesystem", False),
            "pid_namespace": self._pid_namespace,
        }
        container = start_container(self._rig, spec["name"], image, words, env, mounts, **options)
        self.containers[spec["name"]] = container
        if hook := spec.get("lifecycle", {}).get("postStart"):
            container.execute(*hook["exec"]["command"])
        if spec.get("restartPolicy") == "Always" and "startupProbe" in spec:
            probe = spec["startupProbe"]["httpGet"]
            container.wait_until_up(lambda: web.request(probe["port"], probe["path"])[0] == 200)
        return container

    def restarts(self):
        """The exit statuses so far, by name, of the containers that have exited."""
        exits = self._supervisor.exits
        return {name: exits[found] for name, found in self.containers.items() if exits[found]}

    def publish(self, text):
        """As the app would: with daprd's token, and through its Unix socket if it has one."""
        connection = http.client.HTTPConnection("127.0.0.1", 3500, timeout=PATIENCE)
        if "dapr.io/unix-domain-socket-path" in self._metadata["annotations"]:
            (path,) = self._volumes["dapr-unix-domain-socket"].glob("*-http.socket")
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(path))
        with closing(connection):
            headers = {"Content-Type": "text/plain", "dapr-api-token": self._token}
            connection.request("POST", f"/v1.0/publish/{self._pubsub}/orders", text, headers)
            response = connection.getresponse()
            assert response.status == 204, response.read()

    def stop(self):
        """Stops the ordinary containers together, then the sidecars from the last to the first."""
        self._supervisor.close()
        for batch in [self._ordinary, *([sidecar] for sidecar in reversed(self._sidecars))]:
            for container in batch:
                container.signal(signal.SIGTERM)
            for container in batch:
                container.wait()
        return {name: container.wait() for name, container in self.containers.items()}
