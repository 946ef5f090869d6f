"""Dapr resources, as dictionaries."""

import yaml

from support.programs import ROOT
from support.wire import as_strings

OURS = "pubsub.redisstream"
BUILT_IN = "pubsub.redis"


def _resource(kind, name, spec, version="v1alpha1"):
    header = {"apiVersion": f"dapr.io/{version}", "kind": kind, "metadata": {"name": name}}
    return {**header, "spec": spec}


def component(kind, settings, name):
    metadata = [{"name": key, "value": value} for key, value in as_strings(settings).items()]
    return _resource("Component", name, {"type": kind, "version": "v1", "metadata": metadata})


def pubsub(kind, settings, name="pubsub"):
    return component(kind, settings, name)


def subscription(topic, pubsub="pubsub", metadata=None, **spec):
    """Routes a topic to /<pubsub>/<topic>. `spec` takes bulkSubscribe and deadLetterTopic."""
    spec |= {"pubsubname": pubsub, "topic": topic, "routes": {"default": f"/{pubsub}/{topic}"}}
    spec["metadata"] = as_strings(metadata)
    return _resource("Subscription", f"{pubsub}-{topic}", spec, "v2alpha1")


def retries(direction, pubsub="pubsub", duration="50ms", max_retries=3, timeout=None):
    """A Resiliency policy; `direction` is inbound or outbound."""
    policy = {"policy": "constant", "duration": duration, "maxRetries": max_retries}
    spec = {
        "policies": {"retries": {"again": policy}},
        "targets": {"components": {pubsub: {direction: {"retry": "again"}}}},
    }
    if timeout:
        spec["policies"]["timeouts"] = {"limit": timeout}
        spec["targets"]["components"][pubsub][direction]["timeout"] = "limit"
    return _resource("Resiliency", f"{pubsub}-{direction}", spec)


def circuit_breaker(failures, timeout, pubsub="pubsub"):
    """An inbound Resiliency policy that opens after that many failures in a row."""
    trip = f"consecutiveFailures >= {failures}"
    spec = {
        "policies": {
            "circuitBreakers": {"b": {"maxRequests": 1, "timeout": timeout, "trip": trip}}
        },
        "targets": {"components": {pubsub: {"inbound": {"circuitBreaker": "b"}}}},
    }
    return _resource("Resiliency", f"{pubsub}-breaker", spec)


def shipped(name):
    """The resource in a file of deploy/components."""
    return yaml.safe_load((ROOT / "deploy/components" / name).read_text())


def shipped_settings(file):
    """The settings of a Component in deploy/components."""
    return {item["name"]: item["value"] for item in shipped(file)["spec"]["metadata"]}
