"""`migrate`."""

import json

import pytest
import yaml

from support import cli, manifests, programs
from support.cli import FAULT

# A line with "+" is one that migrate adds, and TYPE is what it replaces.
BLOCK = """\
# Zoë's queue, once pubsub.redis
apiVersion: dapr.io/v1alpha1
kind: Component
metadata: {name: orders}
spec:
  type: TYPE   # not pubsub.redis for long
  version: v1
  metadata:
+    - name: deliverPolicy
+      value: all
    # The shared Redis.
    - name: redisHost
      value: 'localhost:6379'

    - name: redisDB
      value: 010
    - name: caCert
      value: |
        # not a comment
"""
HEAD = "kind: Component\nmetadata: {name: orders}\n"
LAYOUTS = {
    "block": BLOCK,
    "crlf": BLOCK.replace("\n", "\r\n"),
    "cr": BLOCK.replace("\n", "\r"),
    "bom": "\ufeff" + BLOCK,
    "no last break": BLOCK.rstrip(),
    "double quotes": BLOCK.replace("TYPE", '"TYPE"'),
    "single quotes": BLOCK.replace("TYPE", "'TYPE'"),
    "tag and anchor": BLOCK.replace("TYPE", "!!str &t TYPE").replace(
        "  metadata:", "  metadata: &m"
    ),
    "folded type": BLOCK.replace("TYPE   # not pubsub.redis for long", ">-\n    TYPE"),
    "kubectl": HEAD + "spec:\n  metadata:\n+  - name: deliverPolicy\n+    value: all\n"
    "  - name: redisHost\n    value: x\n  type: TYPE\n",
    "wide dash": HEAD + "spec:\n  type: TYPE\n  metadata:\n+  -   name: deliverPolicy\n"
    "+      value: all\n  -   name: redisHost\n      value: x\n",
    "flow items": HEAD + "spec:\n  type: TYPE\n  metadata:\n"
    "+    - {name: deliverPolicy, value: all}\n    - {name: redisHost, value: x}\n",
    "flow list": HEAD + "spec:\n  type: TYPE\n  metadata: [  # settings\n"
    "+    {name: deliverPolicy, value: all},\n    {name: redisHost, value: x}]\n",
    "several documents": "---\nkind: Component\nmetadata: {name: state}\n"
    "spec: {type: state.redis, metadata: [{name: a, value: pubsub.redis}]}\n---\n"
    f"{BLOCK}---\n{BLOCK.replace('orders', 'second')}...\n",
}


def before_and_after(layout):
    lines = layout.splitlines(keepends=True)
    before = "".join(line for line in lines if not line.startswith("+"))
    after = "".join(line.removeprefix("+") for line in lines)
    return before.replace("TYPE", manifests.BUILT_IN), after.replace("TYPE", manifests.OURS)


@pytest.fixture
def migrate(tmp_path):
    """migrate(text, *words): the output, with its line ends as they are, and standard error."""

    def migrate(text, *words, status=0):
        given, printed = tmp_path / "given.yaml", tmp_path / "printed.yaml"
        given.write_bytes(text if isinstance(text, bytes) else text.encode())
        script = '"$@" >"$0"'
        command = ("-c", script, printed, programs.component(), "migrate", given, *words)
        done = cli.run(*command, program="sh", status=status)
        return printed.read_bytes().decode(), done.stderr

    return migrate


def built_in(*items):
    resource = manifests.pubsub(manifests.BUILT_IN, {"redisHost": "localhost"})
    resource["spec"]["metadata"] += items
    return yaml.safe_dump(resource)


def policies(text):
    items = yaml.safe_load(text)["spec"]["metadata"]
    return [item["value"] for item in items if item["name"].lower() == "deliverpolicy"]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_only_the_type_and_the_policy_change_and_only_once(migrate, layout):
    before, after = before_and_after(layout)
    assert migrate(before)[0] == after
    again, said = migrate(after)
    assert again == after
    assert "is already of type pubsub.redisstream" in said


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("items", [[], [{"name": "redisHost", "value": "x"}]], ids=len)
def test_json_stays_json(migrate, indent, items):
    def listed(kind, items):
        spec = {"type": kind, "metadata": items}
        return {"items": [{"kind": "Component", "metadata": {"name": "a"}, "spec": spec}]}

    printed, _ = migrate(json.dumps(listed(manifests.BUILT_IN, items), indent=indent))
    policy = {"name": "deliverPolicy", "value": "all"}
    assert json.loads(printed) == listed(manifests.OURS, [policy, *items])


@pytest.mark.parametrize(
    ("item", "policy", "reason"),
    [
        ({"name": "consumerID", "value": "{podName}"}, "live", "has {podName}"),
        ({"name": "consumerID", "value": "gateway-{uuid}"}, "live", "has {uuid}"),
        ({"name": "consumerID", "value": "billing-1"}, "all", 'share the group "billing-1"'),
        ({"name": "consumerID", "value": "{appID}"}, "all", "share the group"),
        ({"name": "clientName", "value": "{podName}"}, "all", "named after their app ID"),
        ({"name": "consumerid", "value": "{podName}"}, "all", "named after their app ID"),
        ({"name": "consumerID", "envRef": "POD"}, "all", "is filled in later"),
        ({"name": "consumerID", "value": "${POD}"}, "all", "is filled in later"),
        ({"name": "DeliverPolicy", "value": "new"}, "new", "is already new"),
    ],
    ids=str,
)
def test_the_policy_is_chosen_and_explained(migrate, item, policy, reason):
    printed, said = migrate(built_in(item))
    assert policies(printed) == [policy]
    assert reason in said


def test_the_result_passes_check_with_no_warning():
    printed = cli.run("migrate", "-", input=built_in()).stdout
    checked = cli.report("check", "-", "--offline", "--app-id", "billing", input=printed)
    assert (checked["warnings"], cli.settings_in(checked)["deliverPolicy"]) == ([], "all")


def test_one_component_and_another_name_can_be_chosen(migrate):
    before, _ = before_and_after(LAYOUTS["several documents"])
    printed, _ = migrate(before, "--component", "second", "--name", "queue")
    types = [resource["spec"]["type"] for resource in yaml.safe_load_all(printed)]
    assert types == ["state.redis", "pubsub.redis", "pubsub.queue"]


def test_a_swapped_component_with_no_policy_stays_live_with_a_warning(migrate):
    swapped = built_in().replace(manifests.BUILT_IN, manifests.OURS)
    printed, said = migrate(swapped)
    assert printed == swapped
    assert "warning: " in said
    assert "a work queue needs deliverPolicy: all" in said


SHARED_LIST = """\
items:
- {kind: Component, metadata: {name: a}, spec: {type: state.redis, metadata: &m [{name: x}]}}
- {kind: Component, metadata: {name: b}, spec: {type: pubsub.redis, metadata: *m}}
"""
REFUSALS = {
    "the file is empty": "",
    "there is no Component of type pubsub.redis": built_in().replace(
        "pubsub.redis", "pubsub.kafka"
    ),
    "not valid YAML": "a: [",
    "remove the Markdown fence": f"```yaml\n{built_in()}```\n",
    "as UTF-8": built_in().encode("utf-16"),
    "spec.metadata must be a list": HEAD + "spec: {type: pubsub.redis}",
    "put it in quotes": built_in({"name": "consumerID", "value": {"podName": None}}),
    "deliverPolicy has no value": built_in({"name": "deliverPolicy", "value": ""}),
    '"everything"': built_in({"name": "deliverPolicy", "value": "everything"}),
    "through a YAML alias": SHARED_LIST,
    "edit it by hand": HEAD + 'spec: {type: "pubsub\\x2Eredis", metadata: []}',
}


def test_a_folder_is_refused(tmp_path):
    result = cli.run("migrate", tmp_path, status=FAULT)
    assert "takes one file" in result.stderr


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause_and_prints_no_manifest(migrate, cause):
    printed, said = migrate(REFUSALS[cause], status=FAULT)
    assert printed == ""
    assert cause in said
