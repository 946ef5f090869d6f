"""Manifests as people write them. Nothing here connects: every check is --offline."""

import json
import textwrap

import pytest
import yaml

from support import cli
from support.cli import FAULT, settings_in
from support.programs import ROOT

PLAIN = """\
apiVersion: dapr.io/v1alpha1
kind: Component
metadata:
  name: pubsub
spec:
  type: pubsub.redisstream
  version: v1
  metadata:
    - name: redisHost
      value: 127.0.0.1:1
    - name: deliverPolicy
      value: all
    - name: concurrency
      value: 3
    - name: trimAcked
      value: true
"""
STATE_STORE = PLAIN.replace("pubsub.redisstream", "state.redis").replace("value: 3", "value: 4")


@pytest.fixture
def check(tmp_path):
    def check(content, *words, **options):
        path = tmp_path / "pubsub.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cli.report("check", "--offline", path, *words, **options)

    return check


def having(name, value):
    return PLAIN + f"    - name: {name}\n      value: {value}\n"


def referring(name, reference):
    return PLAIN + f"    - name: {name}\n      {reference}\n"


FORMS = {
    "bom": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "utf-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "no-final-newline": PLAIN.rstrip(),
    "documents": f"---\n# nothing\n---\n{STATE_STORE}---\n- a list\n---\n{PLAIN}...\n",
    "json": json.dumps(yaml.safe_load(PLAIN)),
    "kubectl-list": "kind: List\nitems:\n-\n" + textwrap.indent(PLAIN, "  "),
    "yaml-1.1": PLAIN.replace("true", "Yes").replace("value: 3", "value: 3.0"),
    "block-scalar": PLAIN.replace("value: all", "value: |\n        all"),
    "merge-key": "x: &three {value: 3}\n" + PLAIN.replace("value: 3", "<<: *three"),
    "letter-case": PLAIN.replace("value:", "Value:").replace("concurrency", "Concurrency"),
    "empty-value": having("redisPassword", ""),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_settings(check, form):
    settings = settings_in(check(FORMS[form]))
    assert settings == settings_in(check(PLAIN))
    assert (settings["concurrency"], settings["trimAcked"]) == ("3", "true")


def test_standard_input():
    assert settings_in(cli.report("check", "--offline", "-", input=PLAIN))["concurrency"] == "3"


def test_the_shipped_components_pass_without_a_warning():
    assert cli.report("check", "--offline", ROOT / "deploy/components")["warnings"] == []


def test_a_misspelt_consumer_id_says_what_daprd_does_instead(check):
    checked = check(having("consumerId", "workers"))
    assert any("daprd sets it to the app ID" in line for line in checked["warnings"])


@pytest.mark.parametrize(("typed", "read"), [("010", "8"), ("1_000", "1000"), ("1.10", "1.1")])
def test_an_unquoted_number_is_respelt_as_daprd_does_with_a_warning(check, typed, read):
    checked = check(having("consumerID", typed))
    assert settings_in(checked)["consumerID"] == read
    assert "line 17: consumerID" in checked["warnings"][0]
    assert settings_in(check(having("consumerID", f'"{typed}"')))["consumerID"] == typed


BROKEN = {
    "empty": ("", "no resource of kind Component"),
    "other-type": (STATE_STORE, "no resource of kind Component"),
    "misspelt-kind": (PLAIN.replace("Component", "component"), 'found "component pubsub.'),
    "unnamed": (PLAIN.replace("name: pubsub", "name:"), "no metadata.name"),
    "fenced": (f"```yaml\n{PLAIN}```\n", "Markdown fence"),
    "tabs": (PLAIN.replace("\n  ", "\n\t"), "not tabs"),
    "no-break-space": (PLAIN.replace("apiVersion: ", "apiVersion:\xa0"), "no-break space"),
    "unquoted-prefix": (having("consumerID", "{podName}-x"), "quote a value"),
    "bad-indent": (PLAIN + "  - name: x\n", "line 17: not valid YAML"),
    "stray-comma": (json.dumps(yaml.safe_load(PLAIN)) + ",", "not valid YAML"),
    "unquoted-template": (having("consumerID", "{podName}"), "line 17: consumerID: YAML reads"),
    "helm": (having("consumerID", "{{ .Values.group }}"), "render a Helm template first"),
    "map-of-settings": (PLAIN.split("    - ")[0] + "    redisHost: x\n", "must be a list"),
    "no-name": (PLAIN + "    - value: x\n", "line 17: this setting has no name"),
    "open-template": (having("deadLetterStream", "dead-{appID}"), "pass --app-id"),
}


@pytest.mark.parametrize("form", BROKEN)
def test_a_file_that_cannot_be_used_says_why(check, form):
    content, reason = BROKEN[form]
    (error,) = check(content, status=FAULT)["errors"]
    assert reason in error


def test_a_missing_file(tmp_path):
    assert "cannot read" in cli.run("check", "--offline", tmp_path / "no", status=FAULT).stderr


def test_several_components_need_a_choice_except_in_check(check):
    both = PLAIN + "---\n" + PLAIN.replace("name: pubsub", "name: other").replace(": 3", ": 7")
    assert {row["component"] for row in check(both)["settings"]} == {"pubsub", "other"}
    (error,) = cli.report("inspect", "-", input=both, status=FAULT)["errors"]
    assert "--component" in error
    assert '"other"' in error
    assert settings_in(check(both, "--component", "other"))["concurrency"] == "7"


def test_templates_come_from_flags_or_else_the_environment(check):
    manifest = having("consumerID", '"{namespace}/{appID}/{podName}"')
    env = {"APP_ID": "a", "POD_NAME": "p", "NAMESPACE": "n"}
    assert settings_in(check(manifest, env=env))["consumerID"] == "n.a/a/p"
    flags = ["--app-id", "A", "--pod-name", "P", "--namespace", "N"]
    assert settings_in(check(manifest, *flags, env=env))["consumerID"] == "N.A/A/P"


def test_the_group_defaults_to_the_app_id(check):
    assert settings_in(check(PLAIN))["consumerID"] == "{appID}"
    assert settings_in(check(PLAIN, "--app-id", "shop"))["consumerID"] == "shop"
    assert settings_in(check(PLAIN + "scopes: [shop]\n"))["consumerID"] == "shop"


def test_a_shell_variable_is_filled_in_with_a_warning(check):
    manifest = PLAIN.replace("127.0.0.1:1", "127.0.0.1:${CLI_PORT}")
    checked = check(manifest, env={"CLI_PORT": "2"})
    assert settings_in(checked)["redisHost"] == "127.0.0.1:2"
    assert "daprd does not fill in" in checked["warnings"][0]
    assert "template" in check(manifest, status=FAULT)["errors"][0]
    assert check(manifest, "--set", "REDISHOST=127.0.0.1:3")["warnings"] == []


@pytest.mark.parametrize(
    ("reference", "variable"),
    [
        ("secretKeyRef: {name: redis, key: the-depth}", "REDIS_THE_DEPTH"),
        ("secretKeyRef: {name: depth}", "DEPTH"),
        ("secretKeyRef: {name: my_depth, key: my_depth}", "my_depth"),
        ("envRef: DEPTH", "DEPTH"),
    ],
)
def test_a_secret_comes_from_the_environment_and_is_never_shown(check, reference, variable):
    manifest = referring("queueDepth", reference)
    assert variable.upper() in check(manifest)["warnings"][0]
    assert settings_in(check(manifest, env={variable: "42"}))["queueDepth"] == "(secret)"
    (error,) = check(manifest, env={variable: "hunter2"}, status=FAULT)["errors"]
    assert error.startswith("queueDepth:")
    assert "hunter2" not in error
