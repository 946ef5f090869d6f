"""A real daprd, and the application's side of its API."""

import json
import threading
from urllib.parse import urlencode

import grpc
import yaml
from dapr.proto import api_service_v1, api_v1

from support import programs, web
from support.grpc_stream import GrpcStream
from support.ports import free_port
from support.process import Process
from support.wait import PATIENCE, wait_until
from support.wire import as_bytes, as_strings


class Event:
    """A delivery to a streaming subscriber. `message` is daprd's TopicEventRequest."""

    def __init__(self, stream, message):
        self.message = message
        self.data = message.data
        self.text = message.data.decode(errors="replace")
        self._stream = stream

    def answer(self, status):
        processed = {"id": self.message.id, "status": {"status": status}}
        self._stream.send(api_v1.SubscribeTopicEventsRequestAlpha1(event_processed=processed))

    def ack(self):
        self.answer("SUCCESS")

    def fail(self):
        self.answer("RETRY")


class StreamingSubscription(GrpcStream):
    """The handler gets each Event and answers it. With no handler, the test does."""

    def __init__(self, stub, handler, **request):
        self._handler = handler
        self._confirmed = threading.Event()
        super().__init__(stub.SubscribeTopicEventsAlpha1)
        self.send(api_v1.SubscribeTopicEventsRequestAlpha1(initial_request=request))

    def wait_until_confirmed(self):
        wait_until(lambda: self._confirmed.wait(0.05) or self.ended, "daprd to confirm")
        if not self._confirmed.is_set():
            raise ConnectionError(f"daprd refused the subscription: {self._describe()}")

    def _on_response(self, response):
        if response.HasField("initial_response"):
            self._confirmed.set()
            return
        event = Event(self, response.event_message)
        self.received.append(event)
        if self._handler:
            self._handler(event)


class Daprd(Process):
    """`resources` come from support.manifests. Without `component` it has only the built-in."""

    def __init__(
        self,
        folder,
        *resources,
        version=programs.SERIAL,
        component=None,
        app=None,
        app_id=None,
        flags=(),
        env=None,
    ):
        self.version = version
        self.http_port, self.grpc_port = free_port(), free_port()
        self.app_id = app_id or f"app-{self.http_port}"
        self.resources_path = folder / "resources.yaml"
        self.write_resources(*resources)
        self.subscriptions = []
        options = [("grpc.max_receive_message_length", -1), ("grpc.max_reconnect_backoff_ms", 200)]
        self.channel = grpc.insecure_channel(f"127.0.0.1:{self.grpc_port}", options)
        self.stub = api_service_v1.DaprStub(self.channel)
        command = [programs.daprd(version), "--app-id", self.app_id, "--resources-path", folder]
        command += ["--dapr-http-port", self.http_port, "--dapr-grpc-port", self.grpc_port]
        # By default, that port is in the range from which the kernel gives out others.
        command += ["--dapr-internal-grpc-port", free_port()]
        command += ["--dapr-listen-addresses", "127.0.0.1", "--enable-metrics=false"]
        command += ["--config", self._write_configuration(folder), *flags]
        if app:
            command += ["--app-port", app.port]
        sockets = component.socket_folder if component else folder / "no-sockets"
        env = {"DAPR_COMPONENTS_SOCKETS_FOLDER": sockets, "DAPR_HOST_IP": "127.0.0.1"} | (env or {})
        super().__init__(command, folder.with_suffix(".log"), env)

    @staticmethod
    def _write_configuration(folder):
        """Names are resolved through a file, as a full daprd would otherwise use multicast."""
        database = {"connectionString": str(folder.with_suffix(".db"))}
        resolver = {"component": "sqlite", "version": "v1", "configuration": database}
        path = folder.with_suffix(".yaml")
        header = {"apiVersion": "dapr.io/v1alpha1", "kind": "Configuration"}
        # Hot reloading is on by default only from 1.18.
        spec = {"nameResolution": resolver, "features": [{"name": "HotReload", "enabled": True}]}
        path.write_text(yaml.safe_dump({**header, "metadata": {"name": "test"}, "spec": spec}))
        return path

    def write_resources(self, *resources):
        """A running daprd reloads them. It finds a Resiliency only at the top of a file."""
        resiliency_first = sorted(resources, key=lambda resource: resource["kind"] != "Resiliency")
        self.resources_path.write_text(yaml.safe_dump_all(resiliency_first))

    def start(self):
        starts = self.log().count("dapr initialized")
        super().start()
        self.wait_until_up(lambda: self.log().count("dapr initialized") > starts)
        return self

    def http(self, path, method="GET", body=None, headers=None):
        return web.request(self.http_port, path, method, body, headers)

    def publish(self, topic, data, content_type="text/plain", pubsub="pubsub", **metadata):
        """Over gRPC; a failure raises grpc.RpcError."""
        request = api_v1.PublishEventRequest(
            pubsub_name=pubsub,
            topic=topic,
            data=as_bytes(data),
            data_content_type=content_type,
            metadata=as_strings(metadata),
        )
        self.stub.PublishEvent(request, timeout=PATIENCE, wait_for_ready=True)

    def publish_http(self, topic, data, content_type="text/plain", pubsub="pubsub", **metadata):
        """Returns the status and the body."""
        path = f"/v1.0/publish/{pubsub}/{topic}?{_query(metadata)}"
        return self.http(path, "POST", as_bytes(data), {"Content-Type": content_type})

    def bulk_publish(self, topic, entries, pubsub="pubsub", **metadata):
        """Over HTTP. An entry is a text, or the API's object. Returns the status and the body."""
        entries = [
            {"entryId": str(index), "contentType": "text/plain"}
            | (entry if isinstance(entry, dict) else {"event": entry})
            for index, entry in enumerate(entries)
        ]
        path = f"/v1.0-alpha1/publish/bulk/{pubsub}/{topic}?{_query(metadata)}"
        return self.http(path, "POST", json.dumps(entries), {"Content-Type": "application/json"})

    def subscribe(
        self, topic, handler=Event.ack, pubsub="pubsub", dead_letter_topic="", **metadata
    ):
        """Opens a streaming subscription, and returns once daprd says that it is subscribed."""
        subscription = StreamingSubscription(
            self.stub,
            handler,
            pubsub_name=pubsub,
            topic=topic,
            dead_letter_topic=dead_letter_topic,
            metadata=as_strings(metadata),
        )
        self.subscriptions.append(subscription)
        subscription.wait_until_confirmed()
        return subscription

    def close(self):
        for subscription in self.subscriptions:
            subscription.close()
        self.channel.close()
        self.kill()


def _query(metadata):
    return urlencode({f"metadata.{key}": value for key, value in metadata.items()})
