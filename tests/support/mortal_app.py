"""An application in a process of its own, so that it can be down, or die of a message."""

import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from dapr.proto import appcallback_service_v1, appcallback_v1

from support.app import App
from support.ports import free_port
from support.process import Process
from support.programs import PARALLEL

FATAL = "fatal"


class MortalApp(Process):
    """It exits when it is given the text FATAL. `protocol` is http or grpc."""

    def __init__(self, rig, protocol):
        self.port = free_port()
        self.daprd_flags = ["--app-protocol", protocol]
        if protocol == "http" and rig.daprd_version == PARALLEL:
            # With HTTP calls in parallel, this daprd can give one call's connection error to
            # another, and report the first as a success. The gRPC cases stay parallel.
            self.daprd_flags += ["--app-max-concurrency", "1"]
        command = [sys.executable, "-m", __name__, protocol, self.port]
        env = {"PYTHONPATH": Path(__file__).parents[1]}
        super().__init__(command, rig.folder("app").with_suffix(".log"), env)
        rig.own(self, rig.servers)
        self.wait_until_up(self._listens)

    def _listens(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True

    @property
    def texts(self):
        """What it has been given, in all of its lives."""
        lines = self.log().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith('"')]

    def close(self):
        self.kill()


def _handle(text):
    os.write(sys.stdout.fileno(), f"{json.dumps(text)}\n".encode())
    if text == FATAL:
        os._exit(1)


class _Callback(appcallback_service_v1.AppCallbackServicer):
    def ListTopicSubscriptions(self, request, context):
        return appcallback_v1.ListTopicSubscriptionsResponse()

    def OnTopicEvent(self, request, context):
        _handle(request.data.decode())
        return appcallback_v1.TopicEventResponse()


def _serve(protocol, port):
    if protocol == "http":
        App(lambda post: _handle(post.text), int(port)).serving.join()
        return
    server = grpc.server(ThreadPoolExecutor(10))
    appcallback_service_v1.add_AppCallbackServicer_to_server(_Callback(), server)
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
