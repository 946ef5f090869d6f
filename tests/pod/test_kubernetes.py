"""The chart, the library template and the kustomize components: admitted, and then run."""

import shutil
import signal

import pytest
import yaml

from pod.kubelet import Pod
from support import web
from support.programs import ROOT

CHART = ROOT / "deploy/chart"
COMPONENT = ROOT / "deploy/kubernetes/component.yaml"
KILLED, FORCED = 128 + signal.SIGKILL, 1

OWN_MOUNT = {"dapr.io/volume-mounts-rw": "scratch:/scratch"}
UNIX_SOCKET = {"dapr.io/unix-domain-socket-path": "/var/run/dapr"}
API_TOKEN = {"dapr.io/api-token-secret": "api"}
OTHER_COMPONENT = {"dapr.io/pluggable-components": "other"}
NATIVE_DAPRD = {"dapr.io/enable-native-sidecar": "true"}
SHAPES = {
    "plain": {},
    "own-mount-socket-token": OWN_MOUNT | UNIX_SOCKET | API_TOKEN,
    "other-component-socket-token": OTHER_COMPONENT | UNIX_SOCKET | API_TOKEN,
}


@pytest.fixture
def redis(rig):
    return rig.redis(port=6379)


@pytest.fixture
def app(rig):
    return rig.app(port=8080)


@pytest.fixture
def launch(rig, namespace, images, name_server, app):
    """launch(deployment): one of its pods, running."""

    def launch(deployment="my-app", **options):
        return Pod(rig, namespace, namespace.admit(deployment), images, name_server, **options)

    return launch


@pytest.fixture
def pod_fields(images):
    """pod_fields(annotations): the volumes and further containers that those call for."""

    def pod_fields(annotations):
        fields = {"containers": []}
        if OWN_MOUNT.items() <= annotations.items():
            fields["volumes"] = [{"name": "scratch", "emptyDir": {}}]
        if OTHER_COMPONENT.items() <= annotations.items():
            other = {"name": "other", "image": next(iter(images)), "args": ["--name=other"]}
            fields["containers"] = [other]
        return fields

    return pod_fields


@pytest.fixture
def own_deployment(pod_fields):
    """own_deployment(annotations): what a team has before it adopts the component."""

    def own_deployment(annotations):
        spec = pod_fields(annotations)
        spec["containers"].insert(0, {"name": "app", "image": "my-app"})
        dapr = {"dapr.io/enabled": "true", "dapr.io/app-id": "my-app", "dapr.io/app-port": "8080"}
        labels = {"app": "my-app"}
        template = {"metadata": {"labels": labels, "annotations": dapr | annotations}, "spec": spec}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "my-app", "labels": {"dapr-redisstream": "enabled"}},
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        }

    return own_deployment


@pytest.fixture
def with_chart(rig, namespace, pod_fields):
    def with_chart(annotations, release="my-app", **values):
        defaults = {"app": {"annotations": annotations}, "pod": pod_fields(annotations)}
        path = rig.folder("values") / "values.yaml"
        path.write_text(yaml.safe_dump(defaults | {"daprd": {"blockShutdown": "1s"}} | values))
        return namespace.helm("upgrade", "--install", release, CHART, "--values", path)

    return with_chart


def documented(containing):
    """The one block of code in docs/deploying.md that has this text."""
    blocks = (ROOT / "docs/deploying.md").read_text().split("```")[1::2]
    (block,) = (block for block in blocks if containing in block)
    return block.partition("\n")[2]


@pytest.fixture
def with_library(rig, namespace, own_deployment):
    def with_library(annotations, *flags):
        chart = rig.folder("chart")
        shutil.copytree(CHART / "charts", chart / "charts")
        (chart / "Chart.yaml").write_text("{apiVersion: v2, name: my-app, version: 1.0.0}")
        (chart / "templates").mkdir()
        opening, *_, end, call = documented("redisstream.addSidecar").splitlines()
        lines = [opening, yaml.safe_dump(own_deployment(annotations)), end, call]
        (chart / "templates/deployment.yaml").write_text("\n".join(lines))
        namespace.kubectl("apply", "-f", COMPONENT)
        namespace.helm("install", "my-app", chart, *flags)

    return with_library


@pytest.fixture
def with_kustomize(rig, namespace, own_deployment):
    def with_kustomize(annotations, patch_token=True):
        folder = rig.folder("app")
        shutil.copytree(ROOT / "deploy/kustomize", folder / "dapr-redisstream")
        (folder / "deployment.yaml").write_text(yaml.safe_dump(own_deployment(annotations)))
        text = documented("components:")
        if patch_token and API_TOKEN.items() <= annotations.items():
            text += documented("DAPR_API_TOKEN")
        if OTHER_COMPONENT.items() <= annotations.items():
            text = text.replace("/sidecar", "/container").replace("initContainers", "containers")
        (folder / "kustomization.yaml").write_text(text.replace("YOUR_IMAGE", "dapr-redisstream"))
        namespace.kubectl("apply", "-f", COMPONENT)
        namespace.kubectl("apply", "-k", folder)

    return with_kustomize


def deliver(pod, app, text):
    pod.publish(text)
    app.wait_for(text)


def kill_and_heal(pod, app):
    deliver(pod, app, "before")
    pod.ours.wait_for_log("self-healing can reach daprd")
    assert pod.restarts() == {}
    pod.ours.signal(signal.SIGKILL)
    pod.daprd.wait_for_log("dapr initialized", times=2)
    deliver(pod, app, "after")
    assert web.request(9190, "/readyz") == (200, "ok\n")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("way", ["with_chart", "with_library", "with_kustomize"])
def test_a_message_arrives_a_kill_heals_and_the_pod_stops_cleanly(
    request, namespace, redis, app, launch, way, shape
):
    namespace.add_secret("api", "token", "sesame")
    request.getfixturevalue(way)(SHAPES[shape])
    pod = launch()
    kill_and_heal(pod, app)
    assert pod.restarts() == {"redisstream": [KILLED], "daprd": [FORCED]}
    assert set(pod.stop().values()) == {0}


@pytest.mark.parametrize("annotations", [NATIVE_DAPRD, UNIX_SOCKET], ids=["native-daprd", "socket"])
def test_sighup_heals_with_no_restart_of_daprd(redis, app, launch, with_library, annotations):
    with_library(annotations, "--set=redisstream.sighup=true")
    pod = launch()
    kill_and_heal(pod, app)
    assert pod.restarts() == {"redisstream": [KILLED]}
    assert set(pod.stop().values()) == {0}


def test_a_token_that_the_sidecar_lacks_shows_at_start_up(namespace, redis, launch, with_kustomize):
    namespace.add_secret("api", "token", "sesame")
    with_kustomize(API_TOKEN, patch_token=False)
    launch().ours.wait_for_log("self-healing will not work")
    status, reason = web.request(9190, "/readyz")
    assert (status, "DAPR_API_TOKEN" in reason) == (503, True)


def test_a_private_registry_a_password_file_and_an_identity(
    rig, namespace, app, launch, with_chart
):
    rig.redis(port=6379, password="barley")
    namespace.add_secret("redis", "password", "barley")
    namespace.kubectl("create", "serviceaccount", "orders")
    values = yaml.safe_load(documented("imagePullSecrets"))
    del values["sidecar"]["image"]
    with_chart({}, **values)
    deliver(launch(), app, "hello")
    pod = namespace.all("pods")["my-app-0"]
    assert pod["spec"]["imagePullSecrets"] == [{"name": "registry"}]
    assert pod["spec"]["serviceAccountName"] == "orders"
    assert pod["metadata"]["labels"]["azure.workload.identity/use"] == "true"


def scopes(namespace):
    return {name: found.get("scopes") for name, found in namespace.all("components").items()}


def test_the_chart_installs_twice_in_a_namespace(namespace, redis, app, launch, with_chart):
    assert "was taken" not in with_chart({}, "first")
    assert 'must use "second-pubsub"' in with_chart({}, "second")
    with_chart({}, "first")
    assert scopes(namespace) == {"pubsub": ["first"], "second-pubsub": ["second"]}
    deliver(launch("second", pubsub="second-pubsub"), app, "hello")
    variables = namespace.all("pods")["second-0"]["spec"]["containers"][0]["env"]
    assert {"name": "PUBSUB_NAME", "value": "second-pubsub"} in variables

    namespace.helm("uninstall", "first")
    with_chart({}, "second")
    assert scopes(namespace) == {"second-pubsub": ["second"]}


def test_the_chart_leaves_an_existing_component_alone_or_shares_it(namespace, with_chart):
    namespace.kubectl("apply", "-f", COMPONENT)
    before = namespace.all("components")["pubsub"]
    with_chart({}, "beside")
    assert '"pubsub"' in with_chart({}, component={"create": False})
    assert scopes(namespace) == {"pubsub": ["my-app"], "beside-pubsub": ["beside"]}
    assert namespace.all("components")["pubsub"] == before


def test_the_injector_adds_the_container_of_a_components_annotation(namespace, own_deployment):
    namespace.kubectl("apply", "-f", ROOT / "deploy/kubernetes/injected.yaml")
    namespace.apply(own_deployment({"dapr.io/inject-pluggable-components": "true"}))
    containers = namespace.admit("my-app")["spec"]["containers"]
    assert [container["name"] for container in containers] == ["app", "daprd", "redisstream"]
