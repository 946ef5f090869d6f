"""The tools that check deploy/. A missing one is an error, never a reason to skip."""

import os
import subprocess

import pytest
import yaml

from support.programs import ROOT
from support.wait import wait_until


@pytest.fixture
def tool():
    """tool(program, *arguments): its output. It runs in the project's root, and must succeed."""

    def tool(*command, stdin=None):
        result = subprocess.run(
            command, cwd=ROOT, input=stdin, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return tool


@pytest.fixture
def busy(redis, component, connect, replica):
    """A component that has done enough to export every metric."""
    pubsub = replica(component, upkeepInterval="100ms", maxDeliver=1, maxLenApprox=1000)
    pubsub.subscribe("orders", lambda delivery: delivery.fail())
    pubsub.publish("orders", "later", deliverAfter="1h")
    closed = pubsub.subscribe("orders", consumerID="absent", handler=None)
    pubsub.publish("orders", "poison")
    closed.next()
    closed.close()
    replica(component, name="brief", streamTTL="1ms", upkeepInterval="100ms").publish("old", "x")
    connect(component, name="no-policy").subscribe("quotes")
    keyed = replica(component, name="keyed", subscribeType="key_shared", duplicateWindow="1m")
    for _ in range(2):
        keyed.publish("hot", "x", partitionKey="k", idempotencyKey="same")
    fill = "for _ = 1, 10001 do redis.call('XADD', KEYS[1], '*', unpack(ARGV)) end"
    redis.client.eval(fill, 1, "hot", "data", "x", "metadata", '{"partitionKey": "k"}')
    keyed.subscribe("hot", handler=None)
    wait_until(lambda: component.metric("keys_full_total"), "the keys to fill up")
    wait_until(lambda: component.metric("expired_total"), "an entry to expire")
    component.wait_for_metric("alert", 1, alert="unattended_backlog")
    return component


@pytest.fixture
def helm(tool):
    return lambda *arguments: tool(os.environ.get("HELM") or "helm", *arguments)


@pytest.fixture
def render(helm):
    """render("key=value", ...): the chart's resources, by kind."""

    def render(*values):
        flags = [f"--set={value}" for value in values]
        text = helm("template", "my-app", "deploy/chart", "--kube-version=1.29.0", *flags)
        return {resource["kind"]: resource for resource in yaml.safe_load_all(text)}

    return render
