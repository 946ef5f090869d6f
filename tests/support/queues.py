"""Handlers for work-queue tests, and views of a queue's state in Redis."""

import collections
import json
import socket

from support import manifests
from support.wait import wait_until

TOPIC = "orders"
DEAD_LETTERS = f"dlq-group-{TOPIC}"
WAITING = "dapr-rs:waiting"
ALWAYS = float("inf")


def failing(**times):
    """A handler that fails each named text that many times, and acks everything else."""
    seen = collections.Counter()

    def handle(delivery):
        seen[delivery.text] += 1
        if seen[delivery.text] <= times.get(delivery.text, 0):
            delivery.fail()
        else:
            delivery.ack()

    return handle


def fail_all(delivery):
    delivery.fail()


def worker(rig, redis, app=None, *resources, kind=manifests.OURS, route=None, flags=(), **settings):
    """A daprd with a work queue. An app is subscribed to TOPIC, and `route` adds to that."""
    routes = [manifests.subscription(TOPIC, **(route or {}))] if app else []
    settings = {"deliverPolicy": "all", **settings}
    return rig.sidecar(kind, redis, *routes, *resources, app=app, flags=flags, settings=settings)


def dead_texts(redis):
    """The data of each dead letter's CloudEvent."""
    return [json.loads(letter["data"])["data"] for letter in dead_letters(redis)]


def member_name(client):
    return f"dapr-rs:{socket.gethostname()}:{client.component.socket_path}:{client.name}"


def holders(redis, topic=TOPIC, group="group"):
    """How many pending entries each consumer has."""
    summary = redis.client.xpending(topic, group)
    return {holder["name"]: holder["pending"] for holder in summary["consumers"]}


def dead_letters(redis, stream=DEAD_LETTERS):
    """Each is its metadata, with the body under "data"."""
    entries = redis.client.xrange(stream)
    return [json.loads(fields["metadata"]) | {"data": fields["data"]} for _, fields in entries]


def is_drained(redis, topic=TOPIC, group="group"):
    """Whether the group has read the whole stream, and acked all of it."""
    last = redis.client.xinfo_stream(topic)["last-generated-id"]
    (state,) = (found for found in redis.client.xinfo_groups(topic) if found["name"] == group)
    return state["last-delivered-id"] == last and state["pending"] == 0


def wait_until_drained(redis, topic=TOPIC, group="group"):
    wait_until(
        lambda: is_drained(redis, topic, group),
        lambda: f"{group} to finish {topic}; pending: {holders(redis, topic, group)}",
    )
