"""examples/order_worker.py, run on deploy/components/orders.yaml."""

from support.queues import wait_until_drained
from support.shop import TOPIC, send, start
from support.wait import wait_for_value


def test_the_worker_ships_each_order_once_and_files_what_it_cannot(rig, redis):
    worker, daprd = start(rig, redis, backOff="10ms")
    for order_id, item in [("o1", "tea"), ("o2", "cocoa"), ("o1", "tea"), ("o3", "coffee")]:
        send(daprd, {"id": order_id, "item": item, "quantity": 2})
    daprd.publish(TOPIC, "no order", pubsub="orders")
    failures = "SELECT instr(body, 'cocoa') > 0, attempts FROM failed ORDER BY entry"
    wait_for_value(lambda: worker.query(failures), [(True, 6), (False, 6)])
    wait_until_drained(redis, group="order-worker")
    assert worker.query("SELECT id FROM shipped ORDER BY id") == [("o1",), ("o3",)]
    assert worker.query("SELECT * FROM stock ORDER BY item") == [("coffee", 98), ("tea", 98)]


def test_a_cancellation_waits_for_its_customers_order_and_other_customers_do_not(rig, redis):
    worker, daprd = start(rig, redis, backOff="200ms", maxDeliver="1000")
    send(daprd, {"id": "o1", "item": "cocoa", "quantity": 2}, "c1")
    send(daprd, {"cancel": "o1"}, "c1")
    send(daprd, {"id": "o2", "item": "tea", "quantity": 2}, "c2")
    wait_for_value(lambda: worker.query("SELECT id FROM shipped"), [("o2",)])
    worker.query("INSERT INTO stock VALUES ('cocoa', 5)")
    wait_until_drained(redis, group="order-worker")
    assert worker.query("SELECT id, quantity FROM shipped ORDER BY id") == [("o1", 0), ("o2", 2)]
    assert worker.query("SELECT quantity FROM stock WHERE item = 'cocoa'") == [(5,)]
