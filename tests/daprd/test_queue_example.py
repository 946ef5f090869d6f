"""examples/order_worker.py, run on deploy/components/orders.yaml."""

import contextlib
import json
import sqlite3
import sys

from support import manifests
from support.ports import free_port
from support.process import Process
from support.programs import ROOT
from support.queues import TOPIC, wait_until_drained
from support.wait import wait_for_value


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


def start(rig, redis, **changes):
    pubsub = manifests.shipped("orders.yaml")
    changes = {"redisHost": redis.address, **changes}
    for setting in pubsub["spec"]["metadata"]:
        setting["value"] = changes.get(setting["name"], setting["value"])
    worker = rig.own(Worker(rig.folder("worker")), rig.servers)
    resiliency = manifests.shipped("orders-resiliency.yaml")
    return worker, rig.daprd(pubsub, resiliency, component=rig.component(), app=worker)


def test_the_worker_ships_each_order_once_and_files_what_it_cannot(rig, redis):
    worker, daprd = start(rig, redis, backOff="10ms")
    for order_id, item in [("o1", "tea"), ("o2", "cocoa"), ("o1", "tea"), ("o3", "coffee")]:
        order = json.dumps({"id": order_id, "item": item, "quantity": 2})
        daprd.publish(TOPIC, order, "application/json", pubsub="orders")
    daprd.publish(TOPIC, "no order", pubsub="orders")
    failures = "SELECT instr(body, 'cocoa') > 0, attempts FROM failed ORDER BY entry"
    wait_for_value(lambda: worker.query(failures), [(True, 6), (False, 6)])
    wait_until_drained(redis, group="order-worker")
    assert worker.query("SELECT id FROM shipped ORDER BY id") == [("o1",), ("o3",)]
    assert worker.query("SELECT * FROM stock ORDER BY item") == [("coffee", 98), ("tea", 98)]


def test_a_cancellation_waits_for_its_customers_order_and_other_customers_do_not(rig, redis):
    worker, daprd = start(rig, redis, backOff="200ms", maxDeliver="1000")
    for customer, message in [
        ("c1", {"id": "o1", "item": "cocoa", "quantity": 2}),
        ("c1", {"cancel": "o1"}),
        ("c2", {"id": "o2", "item": "tea", "quantity": 2}),
    ]:
        daprd.publish(
            TOPIC, json.dumps(message), "application/json", "orders", partitionKey=customer
        )
    wait_for_value(lambda: worker.query("SELECT id FROM shipped"), [("o2",)])
    worker.query("INSERT INTO stock VALUES ('cocoa', 5)")
    wait_until_drained(redis, group="order-worker")
    assert worker.query("SELECT id, quantity FROM shipped ORDER BY id") == [("o1", 0), ("o2", 2)]
    assert worker.query("SELECT quantity FROM stock WHERE item = 'cocoa'") == [(5,)]
