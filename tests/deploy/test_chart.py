"""The Helm chart, and the plain YAML made from it."""

import pytest
import yaml

from support.programs import ROOT


def pod_of(resources):
    template = resources["Deployment"]["spec"]["template"]
    (sidecar,) = template["spec"]["initContainers"]
    return template["metadata"]["annotations"], sidecar


def variables(container):
    return {entry["name"]: entry.get("value") or entry["valueFrom"] for entry in container["env"]}


def test_lint(helm):
    assert "0 chart(s) failed" in helm("lint", "--strict", "deploy/chart")


def test_the_plain_yaml_is_what_the_chart_renders(render):
    plain = yaml.safe_load_all((ROOT / "deploy/kubernetes/native-sidecar.yaml").read_text())
    assert {resource["kind"]: resource for resource in plain} == render()


def test_the_sidecar_starts_first_and_shares_its_socket_with_daprd(render):
    annotations, sidecar = pod_of(render())
    (mount,) = sidecar["volumeMounts"]
    assert annotations["dapr.io/volume-mounts-rw"] == f"{mount['name']}:{mount['mountPath']}"
    assert sidecar["restartPolicy"] == "Always"
    assert sidecar["startupProbe"]["httpGet"]["path"] == "/healthz"
    assert sidecar["livenessProbe"]["httpGet"]["path"] == "/healthz"


def test_readiness_is_opt_in_and_self_healing_opt_out(render):
    _, default = pod_of(render())
    _, changed = pod_of(render("sidecar.readinessProbe=true", "sidecar.selfHealing=false"))
    assert "readinessProbe" not in default
    assert changed["readinessProbe"]["httpGet"]["path"] == "/readyz"
    assert variables(default).keys() - variables(changed).keys() == {"REDISSTREAM_RESTART_DAPRD"}


def test_the_api_token_reaches_daprd_and_the_sidecar(render):
    annotations, sidecar = pod_of(render("daprd.apiTokenSecret=api"))
    assert annotations["dapr.io/api-token-secret"] == "api"
    assert variables(sidecar)["DAPR_API_TOKEN"] == {"secretKeyRef": {"name": "api", "key": "token"}}


def test_settings_become_strings_and_secrets_references(helm, tmp_path):
    settings = {"maxLenApprox": 1_000_000, "trimAcked": True, "consumerID": "{podName}"}
    reference = {"name": "redis", "key": "password"}
    values = {"component": {"settings": settings, "secrets": {"redisPassword": reference}}}
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
    only = ["--show-only=templates/component.yaml", "--kube-version=1.29.0"]
    text = helm("template", "my-app", "deploy/chart", "-f", tmp_path / "values.yaml", *only)
    found = {item.pop("name"): item for item in yaml.safe_load(text)["spec"]["metadata"]}
    assert found["maxLenApprox"] == {"value": "1000000"}
    assert found["trimAcked"] == {"value": "true"}
    assert found["consumerID"] == {"value": "{podName}"}
    assert found["redisPassword"] == {"secretKeyRef": reference}


@pytest.mark.parametrize(("value", "replicas"), [("0", 0), ("3", 3), ("null", None), ("", None)])
def test_replicas_can_be_left_to_an_autoscaler(render, value, replicas):
    assert render(f"app.replicas={value}")["Deployment"]["spec"].get("replicas") == replicas


def test_the_pods_own_mounts_are_kept(render):
    annotations, _ = pod_of(render(r"app.annotations.dapr\.io/volume-mounts-rw=mine:/mine"))
    expected = "mine:/mine,component-sockets:/tmp/dapr-components-sockets"
    assert annotations["dapr.io/volume-mounts-rw"] == expected


def test_a_users_variable_replaces_ours(render):
    _, sidecar = pod_of(
        render("sidecar.env[0].name=REDISSTREAM_LOG_FORMAT,sidecar.env[0].value=text")
    )
    assert [entry["name"] for entry in sidecar["env"]].count("REDISSTREAM_LOG_FORMAT") == 1
    assert variables(sidecar)["REDISSTREAM_LOG_FORMAT"] == "text"


def test_large_numbers_and_false_survive_in_the_pods_spec(render):
    values = ["pod.securityContext.runAsUser=1000680000", "pod.automountServiceAccountToken=false"]
    spec = render(*values)["Deployment"]["spec"]["template"]["spec"]
    assert repr(spec["securityContext"]["runAsUser"]) == "1000680000"
    assert spec["automountServiceAccountToken"] is False


@pytest.mark.parametrize(
    "value", ["sidecar.native=false", r"app.annotations.dapr\.io/inject-pluggable-components=true"]
)
def test_an_ordinary_container_holds_daprd_back_with_a_hook(render, value):
    template = render(value)["Deployment"]["spec"]["template"]
    _, ours = template["spec"]["containers"]
    assert ours["lifecycle"]["postStart"]["exec"]["command"] == ["dapr-redisstream", "wait"]
    assert template["metadata"]["annotations"]["dapr.io/pluggable-components"] == "redisstream"
    assert "initContainers" not in template["spec"]


def test_a_pod_whose_daprd_would_start_first_is_refused(render):
    with pytest.raises(AssertionError, match="starts daprd before any ordinary container"):
        render("sidecar.native=false", r"app.annotations.dapr\.io/enable-native-sidecar=true")


def test_the_last_releases_values_give_the_same_sidecar(tool, helm, render, tmp_path):
    (tmp_path / "old.yaml").write_text(tool("git", "show", "f8d363d:deploy/chart/values.yaml"))
    old = tool("git", "show", "f8d363d:deploy/kubernetes/native-sidecar.yaml")
    flags = ["--kube-version=1.29.0", "-f", tmp_path / "old.yaml"]
    new = helm("template", "my-app", "deploy/chart", *flags)
    old, new = ({found["kind"]: found for found in yaml.safe_load_all(text)} for text in (old, new))
    assert pod_of(new) == pod_of(old)
    assert new["Component"] == old["Component"]
