"""`annotate` reaches every kind of subscriber."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from dapr.proto import appcallback_service_v1, appcallback_v1
from google.protobuf.json_format import MessageToDict

from support import manifests
from support.manifests import OURS
from support.wait import wait_for_value

TOPIC = "book"
NAMES = ("entryid", "attempt", "missed")
RAW = {"rawPayload": "true"}
IN_BULK = {"bulkSubscribe": {"enabled": True, "maxMessagesCount": 1, "maxAwaitDurationMs": 10}}
ROUTES = {
    "single": {},
    "single-raw": {"metadata": RAW},
    "bulk": IN_BULK,
    "bulk-raw": IN_BULK | {"metadata": RAW},
}


def annotations(found):
    return {name: found[name] for name in NAMES if name in found}


class GrpcApp(
    appcallback_service_v1.AppCallbackServicer, appcallback_service_v1.AppCallbackAlphaServicer
):
    """`told` has each delivery's annotations, by Component."""

    def __init__(self):
        self.told = {name: [] for name in ROUTES}
        self._server = grpc.server(ThreadPoolExecutor(4))
        appcallback_service_v1.add_AppCallbackServicer_to_server(self, self._server)
        appcallback_service_v1.add_AppCallbackAlphaServicer_to_server(self, self._server)
        self.port = self._server.add_insecure_port("127.0.0.1:0")
        self._server.start()

    def ListTopicSubscriptions(self, request, context):
        return appcallback_v1.ListTopicSubscriptionsResponse()

    def OnTopicEvent(self, request, context):
        raw = request.pubsub_name.endswith("raw")
        found = dict(context.invocation_metadata()) if raw else MessageToDict(request.extensions)
        self.told[request.pubsub_name].append(annotations(found))
        return appcallback_v1.TopicEventResponse()

    def OnBulkTopicEventAlpha1(self, request, context):
        for entry in request.entries:
            raw = request.pubsub_name.endswith("raw")
            found = entry.metadata if raw else MessageToDict(entry.cloud_event.extensions)
            self.told[request.pubsub_name].append(annotations(found))
        statuses = [{"entry_id": entry.entry_id} for entry in request.entries]
        return appcallback_v1.TopicEventBulkResponse(statuses=statuses)

    def close(self):
        self._server.stop(None)


def start(rig, redis, app, **options):
    settings = {**redis.settings, "annotate": True, "concurrency": 1, "deliverPolicy": "live"}
    resources = [
        manifests.pubsub(OURS, settings | {"consumerID": name}, name)
        for name in [*ROUTES, "stream"]
    ]
    resources += [manifests.subscription(TOPIC, name, **spec) for name, spec in ROUTES.items()]
    component = rig.component()
    daprd = rig.daprd(*resources, component=component, app=app, **options)
    component.wait_for_event("opened", times=len(ROUTES), topic=TOPIC)
    return daprd, component


def add_after_a_gap(redis):
    """Writes five CloudEvents, and trims three at once. Returns what is expected of the others."""
    transaction = redis.client.pipeline(transaction=True)
    for number in range(5):
        event = {"specversion": "1.0", "id": str(number), "source": "s", "type": "t", "data": "x"}
        event["datacontenttype"] = "text/plain"
        transaction.xadd(TOPIC, {"data": json.dumps(event)}, maxlen=2, approximate=False)
    first, second = transaction.execute()[-2:]
    return [{"entryid": first, "attempt": 1, "missed": 3}, {"entryid": second, "attempt": 1}]


def by_route(expected):
    as_text = [{name: str(value) for name, value in one.items()} for one in expected]
    return {name: as_text if name.endswith("raw") else expected for name in ROUTES}


def test_annotations_reach_http_and_streaming_subscribers(rig, redis):
    app = rig.app()
    daprd, component = start(rig, redis, app)
    stream = daprd.subscribe(TOPIC, pubsub="stream")
    component.wait_for_event("opened", topic=TOPIC, group="stream")
    expected = add_after_a_gap(redis)

    assert [annotations(MessageToDict(e.message.extensions)) for e in stream.take(2)] == expected
    told = {name: [] for name in ROUTES}
    for post in app.take(2 * len(ROUTES)):
        name = post.path.split("/")[1]
        metadata = post.entry["metadata"] if post.entry else post.headers
        told[name].append(annotations(metadata if name.endswith("raw") else post.event))
    assert told == by_route(expected)


def test_annotations_reach_grpc_subscribers(rig, redis):
    app = rig.own(GrpcApp(), rig.servers)
    start(rig, redis, app, flags=["--app-protocol", "grpc"])
    wait_for_value(lambda: app.told, by_route(add_after_a_gap(redis)))


@pytest.mark.daprd("1.18", reason="1.14 has no binary CloudEvents")
def test_a_binary_cloudevent_has_them_as_attributes(rig, redis):
    daprd = rig.sidecar(OURS, redis, settings={"annotate": True})
    stream = daprd.subscribe(TOPIC)
    octets = "application/octet-stream"
    attributes = {"content-type": octets, "ce_id": "own", "ce_source": "shop", "ce_type": "sold"}
    daprd.publish(TOPIC, b"\xff", octets, **RAW, **attributes)
    event = stream.next()
    entry_id = event.message.extensions["entryid"]
    assert redis.client.xdel(TOPIC, entry_id) == 1
    assert event.message.extensions["attempt"] == "1"
