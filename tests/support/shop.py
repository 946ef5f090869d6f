"""examples/order_worker.py beside a daprd, on deploy/components/orders.yaml."""

import contextlib
import json
import sqlite3
import sys

from support import manifests
from support.ports import free_port
from support.process import Process
from support.programs import ROOT

TOPIC = "orders"


class Worker(Process):
    def __init__(self, folder):
        self.port, self.database = free_port(), folder / "shop.db"
        command = [sys.executable, ROOT / "examples/order_worker.py", "--port", self.port]
        super().__init__([*command, "--database", self.database], folder.with_suffix(".log"))

    def query(self, statement):
        with contextlib.closing(sqlite3.connect(self.database)) as database, database:
            return database.execute(statement).fetchall()

    def close(self):
        self.kill()


def start(rig, redis, kind=manifests.OURS, **changes):
    """Returns the worker and its daprd."""
    settings = manifests.shipped_settings("orders.yaml") | {"redisHost": redis.address} | changes
    worker = rig.own(Worker(rig.folder("worker")), rig.servers)
    return worker, rig.daprd(
        manifests.pubsub(kind, settings, "orders"),
        manifests.shipped("orders-resiliency.yaml"),
        component=rig.component() if kind == manifests.OURS else None,
        app=worker,
    )


def send(daprd, message, customer=None):
    metadata = {"partitionKey": customer} if customer else {}
    daprd.publish(TOPIC, json.dumps(message), "application/json", "orders", **metadata)
