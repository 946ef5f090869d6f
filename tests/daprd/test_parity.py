"""P9: both components store the same fields, and their subscribers see the same deliveries.

Each case is published through both into one Redis, and read through both by every kind of
subscriber. That covers both directions of a rollout.
"""

import json

import pytest
from google.protobuf.json_format import MessageToDict

from support import manifests
from support.manifests import BUILT_IN, OURS
from support.wait import wait_until

TOPIC = "orders"
JSON = "application/json"
OCTETS = "application/octet-stream"
BINARY = bytes(range(256))
RAW = {"rawPayload": "true"}
EVENT = {"specversion": "1.0", "id": "own", "source": "shop", "type": "sold", "data": {"n": 1}}
BINARY_EVENT = {"content-type": OCTETS, "ce_id": "own", "ce_source": "shop", "ce_type": "sold"}
CUSTOM = {"tenant": "a<b>&c", "Mixed-Case": 'quote " and \\', "empty": "", "place": "Zürich"}

# The body, its content type and the publish metadata.
SINGLE = {
    "json": ('{"price": 1.5, "side": ["buy"]}', JSON, {}),
    "text": ("héllo <&>", "text/plain", {}),
    "empty": ("", "text/plain", {}),
    "binary": (BINARY, OCTETS, {}),
    "raw json": ('{"price": 1.5}', JSON, RAW),
    "raw binary": (BINARY, OCTETS, RAW),
    "custom metadata": ("hello", "text/plain", CUSTOM),
    "ttl": ("hello", "text/plain", {"ttlInSeconds": "600"}),
    "overridden attributes": ("hello", "text/plain", {"cloudevent.type": "sold"}),
    "own cloudevent": (json.dumps(EVENT), "application/cloudevents+json", {}),
    "binary cloudevent": (BINARY, OCTETS, RAW | BINARY_EVENT),
}

# The entries and the request's metadata.
BULK = {
    "plain": (["one", {"event": {"n": 2}, "contentType": JSON}], {}),
    "metadata": (["one", {"event": "two", "metadata": CUSTOM}], {"shared": "yes"}),
    "ttl": (["one", {"event": "two", "metadata": {"own": "1"}}], {"ttlInSeconds": "600"}),
    "raw": (["one", {"event": {"n": 2}, "contentType": JSON}], RAW),
}

# Each kind of subscriber has a Component, and so a group, of its own.
IN_BULK = {"enabled": True, "maxMessagesCount": 1, "maxAwaitDurationMs": 10}
ROUTES = {
    "http": {},
    "http-raw": {"metadata": RAW},
    "bulk": {"bulkSubscribe": IN_BULK},
    "bulk-raw": {"bulkSubscribe": IN_BULK, "metadata": RAW},
}
STREAMS = {"stream": {}, "stream-raw": RAW}
SUBSCRIBERS = [*ROUTES, *STREAMS]

# daprd makes these up for each publish or each delivery.
PER_PUBLISH = {"id", "time", "expiration", "traceid", "traceparent"}
PER_DELIVERY = {"id", "time", "entryId", "host"}


def masked(value, keys):
    if not isinstance(value, dict):
        return value
    return {k: "*" if k in keys and v else masked(v, keys) for k, v in value.items()}


def with_no_metadata_as_empty(post):
    """The one known difference: gRPC cannot tell a bulk entry's `"metadata": {}` from null."""
    if not post["entry"] or post["entry"]["metadata"] is not None:
        return post
    length = int(post["headers"]["content-length"]) - len("null") + len("{}")
    headers = post["headers"] | {"content-length": str(length)}
    return post | {"headers": headers, "entry": post["entry"] | {"metadata": {}}}


class Side:
    """One daprd with every kind of subscriber."""

    def __init__(self, rig, redis, kind):
        self.app = rig.app()
        # One attempt each, in order: some cases cannot be parsed for some subscribers.
        settings = {**redis.settings, "concurrency": 1, "maxDeliver": 1}
        resources = [
            manifests.pubsub(kind, {**settings, "consumerID": f"{kind}-{name}"}, name)
            for name in SUBSCRIBERS
        ]
        resources += [manifests.subscription(TOPIC, name, **spec) for name, spec in ROUTES.items()]
        self.daprd = rig.sidecar(kind, redis, *resources, app=self.app, app_id=f"shop-{redis.port}")
        self.streams = {
            name: self.daprd.subscribe(TOPIC, pubsub=name, **metadata)
            for name, metadata in STREAMS.items()
        }

    def seen_by(self, name):
        if name in STREAMS:
            seen = [MessageToDict(event.message) for event in self.streams[name].received]
        else:
            posts = [post for post in self.app.received if post.path == f"/{name}/{TOPIC}"]
            seen = [with_no_metadata_as_empty(vars(post)) for post in posts]
        # Only a raw subscription makes up an event's ID and time.
        keys = PER_DELIVERY if name.endswith("raw") else PER_DELIVERY - {"id", "time"}
        return [masked(delivery, keys) for delivery in seen]


def parsed(data):
    try:
        return json.loads(data)
    except ValueError:
        return data


def stored_by(side, redis, publish):
    """The fields of what publish() stored. The built-in stores a bulk publish in any order."""
    before = redis.client.xlen(TOPIC)
    publish(side.daprd)
    entries = [fields for _, fields in redis.client.xrange(TOPIC)[before:]]
    # No metadata and "{}" reach a pluggable component alike.
    entries = [{"metadata": "{}"} | fields for fields in entries]
    entries = [{name: parsed(value) for name, value in fields.items()} for fields in entries]
    entries = [masked(fields, PER_PUBLISH) for fields in entries]
    return sorted(entries, key=lambda fields: json.dumps(fields, sort_keys=True))


def all_groups_are_done(redis):
    """Before 1.17 the built-in leaves what failed pending, and goes on to the last entry."""
    last = redis.client.xinfo_stream(TOPIC)["last-generated-id"]

    def is_done(group):
        newest_pending = redis.client.xpending(TOPIC, group["name"])["max"]
        acked = newest_pending is None if OURS in group["name"] else newest_pending != last
        return group["last-delivered-id"] == last and acked

    return all(map(is_done, redis.client.xinfo_groups(TOPIC)))


def check_parity(rig, redis, publish):
    built_in, ours = Side(rig, redis, BUILT_IN), Side(rig, redis, OURS)
    ours.daprd.component.wait_for_event("opened", times=len(SUBSCRIBERS))

    expected = stored_by(built_in, redis, publish)
    assert expected
    assert stored_by(ours, redis, publish) == expected

    ours.daprd.publish(TOPIC, "every subscriber can parse this one")
    wait_until(lambda: all_groups_are_done(redis), "every group to handle everything")
    for name in SUBSCRIBERS:
        assert built_in.seen_by(name), name
        assert ours.seen_by(name) == built_in.seen_by(name), name


@pytest.mark.parametrize("case", SINGLE)
def test_a_publish(rig, redis, case):
    body, content_type, metadata = SINGLE[case]

    def publish(daprd):
        assert daprd.publish_http(TOPIC, body, content_type, **metadata) == (204, "")
        daprd.publish(TOPIC, body, content_type, **metadata)

    check_parity(rig, redis, publish)


@pytest.mark.parametrize("case", BULK)
def test_a_bulk_publish(rig, redis, case):
    entries, metadata = BULK[case]

    def publish(daprd):
        assert daprd.bulk_publish(TOPIC, entries, **metadata) == (204, "")

    check_parity(rig, redis, publish)
