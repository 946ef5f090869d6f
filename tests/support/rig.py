"""Starts the parts of a test, and stops them in an order that lets each end cleanly."""

import contextlib
import itertools
import shutil
import tempfile
from pathlib import Path

from support import manifests, programs
from support.app import App
from support.client import Client
from support.component import Component
from support.contained import ContainedComponent
from support.daprd import Daprd
from support.process import Process
from support.proxy import Proxy
from support.redis_server import RedisServer


class Rig(contextlib.ExitStack):
    """Callers stop first, then components, then servers. `processes` have their logs shown."""

    def __init__(self):
        super().__init__()
        # Not TMPDIR, which can be long: a socket's path is limited to 108 bytes.
        self.root = Path(tempfile.mkdtemp(prefix="rs-", dir="/tmp"))
        self.processes = []
        self.daprd_version = programs.SERIAL
        self._numbers = itertools.count(1)
        self.callback(shutil.rmtree, self.root, ignore_errors=True)
        self.servers = self.enter_context(contextlib.ExitStack())
        self.components = self.enter_context(contextlib.ExitStack())
        self.callers = self.enter_context(contextlib.ExitStack())

    def folder(self, kind):
        path = self.root / f"{kind}{next(self._numbers)}"
        path.mkdir()
        return path

    def own(self, part, stage, start=True):
        """Has `part.close()` called at that stage of the teardown, and starts it if a process."""
        stage.callback(part.close)
        if isinstance(part, Process):
            self.processes.append(part)
            if start:
                part.start()
        return part

    def redis(self, *config, start=True, **options):
        return self.own(RedisServer(self.folder("redis"), *config, **options), self.servers, start)

    def proxy(self, redis):
        return self.own(Proxy(redis), self.servers)

    def app(self, handler=None, port=0):
        return self.own(App(handler, port), self.servers)

    def component(self, *flags, start=True, contained=False, **options):
        kind = ContainedComponent if contained else Component
        component = kind(self.folder("component"), *flags, **options)
        return self.own(component, self.components, start)

    def client(self, component, name="pubsub"):
        """A direct client that has not called Init."""
        return self.own(Client(component, name), self.callers)

    def instance(self, component, settings, name="pubsub", **more):
        """A direct client that has made an instance, in group "group"."""
        client = self.client(component, name)
        client.init(**{"consumerID": "group", **settings, **more})
        return client

    def daprd(self, *resources, start=True, **options):
        options.setdefault("version", self.daprd_version)
        return self.own(Daprd(self.folder("daprd"), *resources, **options), self.callers, start)

    def sidecar(self, kind, redis, *resources, settings=None, component=None, **options):
        """A daprd whose Component "pubsub", in group "group", is manifests.OURS or BUILT_IN.

        For ours it starts a component unless given one, and keeps it as `.component`.
        """
        if kind == manifests.OURS and not component:
            component = self.component()
        pubsub = manifests.pubsub(
            kind, {**redis.settings, "consumerID": "group", **(settings or {})}
        )
        daprd = self.daprd(pubsub, *resources, component=component, **options)
        daprd.component = component
        return daprd
