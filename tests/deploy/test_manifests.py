"""The shipped Components and containers, against the real programs."""

import json
import re

import pytest
import yaml

from support import programs
from support.ports import free_port

DEPLOY = programs.ROOT / "deploy"
MANIFESTS = sorted([*DEPLOY.glob("components/*.yaml"), *DEPLOY.glob("kubernetes/*.yaml")])


def load(path, kind=None):
    return [
        found for found in yaml.safe_load_all(path.read_text()) if kind in (None, found["kind"])
    ]


@pytest.mark.parametrize(
    "path", [path for path in MANIFESTS if load(path, "Component")], ids=lambda path: path.stem
)
def test_a_shipped_component_carries_a_message_through_daprd(rig, redis, component, path):
    resources = [found for found in load(path) if found["apiVersion"].startswith("dapr.io/")]
    (manifest,) = (found for found in resources if found["kind"] == "Component")
    (host,) = (item for item in manifest["spec"]["metadata"] if item["name"] == "redisHost")
    host["value"] = redis.address
    app_id = f"my-app-{free_port()}"
    if "scopes" in manifest:
        manifest["scopes"] = [scope.replace("my-app", app_id) for scope in manifest["scopes"]]

    daprd = rig.daprd(*resources, component=component, app_id=app_id)
    name = manifest["metadata"]["name"]
    subscription = daprd.subscribe("orders", pubsub=name)
    daprd.publish("orders", "hello", pubsub=name)
    subscription.wait_for("hello")
    assert not component.events("warning")


def native_sidecar():
    (deployment,) = load(DEPLOY / "kubernetes/native-sidecar.yaml", "Deployment")
    return deployment["spec"]["template"]["spec"]["initContainers"][0]


def injected_container():
    (manifest,) = load(DEPLOY / "kubernetes/injected.yaml")
    return json.loads(manifest["metadata"]["annotations"]["dapr.io/component-container"])


def kustomize_container():
    (patch,) = load(DEPLOY / "kustomize/common/pod.yaml")
    return patch["spec"]["template"]["spec"]["initContainers"][0]


@pytest.mark.parametrize("container", [native_sidecar, injected_container, kustomize_container])
def test_a_containers_variables_are_accepted_and_its_probes_pass(rig, tool, container):
    container = container()
    env = {entry["name"]: entry["value"] for entry in container["env"] if "value" in entry}
    assert env.keys() <= set(re.findall(r"REDISSTREAM_\w+", tool(programs.component(), "--help")))
    port = int(env.pop("REDISSTREAM_HTTP_ADDRESS").rpartition(":")[2])
    component = rig.component(env=env | {"REDISSTREAM_RESTART_DAPRD": f"127.0.0.1:{free_port()}"})
    for probe in ("startupProbe", "livenessProbe"):
        assert container[probe]["httpGet"]["port"] == port
        assert component.get(container[probe]["httpGet"]["path"])[0] == 200


def test_compose_is_valid_and_lets_the_component_restart_daprd(tool):
    services = yaml.safe_load(tool("docker-compose", "-f", DEPLOY / "compose.yaml", "config"))
    ours, daprd = (services["services"][name] for name in ("redisstream", "daprd"))
    assert ours["environment"]["REDISSTREAM_RESTART_DAPRD"] == "127.0.0.1:3500"
    assert ours["network_mode"] == daprd["network_mode"] == "service:pod"
    assert daprd["restart"] == "unless-stopped"
    assert daprd["depends_on"]["redisstream"]["condition"] == "service_healthy"
    assert ours["volumes"][0] in daprd["volumes"]


def test_every_image_tag_is_the_programs_version(tool):
    version = tool(programs.component(), "--version").split()[-1]
    texts = "".join(path.read_text() for path in DEPLOY.rglob("*") if path.is_file())
    assert set(re.findall(r"(?:dapr-redisstream:|appVersion: )([\d.]+)", texts)) == {version}
