"""A real Kubernetes API server, with Dapr's resource types and Dapr's pod patcher."""

import base64
import json
import os
import secrets

import yaml

from pod.containers import run
from support import programs
from support.certificates import Certificate
from support.process import Process
from support.wait import wait_until

_ETCD, _PEER, _INJECTOR_PORT = "http://127.0.0.1:2379", "http://127.0.0.1:2380", 4000


class _Server(Process):
    def close(self):
        self.kill()


def start_api_server(rig, patch):
    """Afterwards kubectl and helm reach it, through the variables that `patch` sets."""
    folder = rig.folder("cluster")
    authority = Certificate(folder)
    ours, token = authority.issue("127.0.0.1"), secrets.token_hex()
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    server = {"server": "https://127.0.0.1:6443", "certificate-authority": str(authority.path)}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(yaml.safe_dump(config))
    patch.setenv("KUBECONFIG", str(folder / "config"))
    for name in ("KUBECACHEDIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME"):
        patch.setenv(name, str(folder / "cache"))

    def start(program, flags):
        command = [program, *(f"--{name}={value}" for name, value in flags.items())]
        return rig.own(_Server(command, folder / f"{os.path.basename(program)}.log"), rig.servers)

    start(
        "etcd",
        {
            "data-dir": folder / "etcd",
            "unsafe-no-fsync": "true",
            "listen-client-urls": _ETCD,
            "advertise-client-urls": _ETCD,
            "listen-peer-urls": _PEER,
        },
    )
    api = start(
        "kube-apiserver",
        {
            "etcd-servers": _ETCD,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "tls-cert-file": ours.path,
            "tls-private-key-file": ours.key_path,
            "token-auth-file": folder / "tokens",
            "authorization-mode": "RBAC",
            "service-account-issuer": "https://127.0.0.1",
            "service-account-key-file": ours.path,
            "service-account-signing-key-file": ours.key_path,
            "service-cluster-ip-range": "10.0.0.0/24",
        },
    )
    injector = {"port": _INJECTOR_PORT, "cert": ours.path, "key": ours.key_path}
    start(programs.go_program("inject"), injector)
    wait_until(
        lambda: not api.running or run("kubectl", "get", "--raw=/readyz"),
        api.tail,
        timeout=150,
        ignoring=AssertionError,
    )
    assert api.running, api.tail()
    crds = os.environ["DAPR_SOURCE"] + "/charts/dapr/crds"
    run("kubectl", "create", "-f", crds, "-f", "-", stdin=json.dumps(_webhook(authority)))
    run("kubectl", "wait", "--for=condition=established", "--timeout=120s", "crd", "--all")


def _webhook(authority):
    client = {
        "url": f"https://127.0.0.1:{_INJECTOR_PORT}",
        "caBundle": base64.b64encode(authority.pem.encode()).decode(),
    }
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    hook = {
        "name": "sidecar-injector.dapr.io",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "reinvocationPolicy": "IfNeeded",
        "timeoutSeconds": 30,
        "clientConfig": client,
        "rules": [pods | {"operations": ["CREATE"]}],
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "dapr"},
        "webhooks": [hook],
    }


class Namespace:
    def __init__(self):
        self.name = f"test-{secrets.token_hex(4)}"
        self.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}},
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}},
        )

    def kubectl(self, *words, stdin=None):
        return run("kubectl", "--namespace", self.name, *words, stdin=stdin)

    def helm(self, *words):
        return run(os.environ["HELM"], "--namespace", self.name, *words)

    def apply(self, *resources):
        self.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all(resources))

    def add_secret(self, name, key, value):
        self.kubectl("create", "secret", "generic", name, f"--from-literal={key}={value}")

    def all(self, kind):
        """By name."""
        items = json.loads(self.kubectl("get", kind, "-o", "json"))["items"]
        return {item["metadata"]["name"]: item for item in items}

    def admit(self, deployment):
        """Creates one pod of a Deployment, as its controller would. Gives it as admitted."""
        template = self.all("deployments")[deployment]["spec"]["template"]
        template["metadata"]["name"] = f"{deployment}-0"
        pod = json.dumps({"apiVersion": "v1", "kind": "Pod", **template})
        return json.loads(self.kubectl("create", "-f", "-", "-o", "json", stdin=pod))
