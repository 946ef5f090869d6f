"""An order worker for the Component in deploy/components/orders.yaml.

    python order_worker.py --port 8080 --database shop.db
    daprd --app-id order-worker --app-port 8080 --resources-path ...

It takes orders such as {"id": "o1", "item": "tea", "quantity": 2} out of the stock, and puts them
back on {"cancel": "o1"}. Publish both with the customer as partitionKey: one customer's messages
then run one at a time and in order, and different customers' in parallel. Replicas that share the
database share the work. The component does the waiting, counting and dead-lettering.
"""

import argparse
import contextlib
import json
import sqlite3
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SUBSCRIPTIONS = [
    {
        "pubsubname": "orders",
        "topic": "orders",
        "route": "/orders",
        # Otherwise a cancellation could overtake an order that waits for its retry.
        "metadata": {"subscribeType": "key_shared"},
    },
    {"pubsubname": "orders", "topic": "dlq-order-worker-orders", "route": "/dead-letters"},
]

SCHEMA = """
    CREATE TABLE IF NOT EXISTS stock (item TEXT PRIMARY KEY, quantity INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS shipped (id TEXT PRIMARY KEY, item TEXT, quantity INTEGER);
    CREATE TABLE IF NOT EXISTS failed (entry TEXT PRIMARY KEY, body TEXT, attempts INTEGER);
    INSERT OR IGNORE INTO stock VALUES ('tea', 100), ('coffee', 100);
"""


class OutOfStock(Exception):
    pass


class Shop:
    """Delivery is at least once, so doing any of this twice must change nothing."""

    def __init__(self, path: str) -> None:
        self._path = path
        with self._connect() as database:
            database.executescript(SCHEMA)

    def _connect(self) -> contextlib.closing[sqlite3.Connection]:
        return contextlib.closing(sqlite3.connect(self._path))

    def ship(self, order_id: str, item: str, quantity: int) -> None:
        with self._connect() as database, database:
            note = "INSERT OR IGNORE INTO shipped VALUES (?, ?, ?)"
            if not database.execute(note, [order_id, item, quantity]).rowcount:
                return
            take = "UPDATE stock SET quantity = quantity - ? WHERE item = ? AND quantity >= ?"
            if not database.execute(take, [quantity, item, quantity]).rowcount:
                raise OutOfStock(item)

    def cancel(self, order_id: str) -> None:
        give_back = """
            UPDATE stock SET quantity = stock.quantity + shipped.quantity
            FROM shipped WHERE shipped.id = ? AND shipped.item = stock.item
        """
        with self._connect() as database, database:
            database.execute(give_back, [order_id])
            database.execute("UPDATE shipped SET quantity = 0 WHERE id = ?", [order_id])

    def file_failure(self, entry: str, body: str, attempts: int) -> None:
        with self._connect() as database, database:
            database.execute(
                "INSERT OR IGNORE INTO failed VALUES (?, ?, ?)", [entry, body, attempts]
            )


class Server(ThreadingHTTPServer):
    def __init__(self, port: int, shop: Shop) -> None:
        super().__init__(("127.0.0.1", port), Routes)
        self.shop = shop


class Routes(BaseHTTPRequestHandler):
    """A request that ends in an exception is retried, like one that is answered with RETRY."""

    server: Server

    def do_GET(self) -> None:
        self._answer(SUBSCRIPTIONS if self.path == "/dapr/subscribe" else {})

    def do_POST(self) -> None:
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        handle = {"/orders": self._on_order, "/dead-letters": self._on_dead_letter}[self.path]
        self._answer({"status": handle(event["data"])})

    def _on_order(self, order: Any) -> str:
        if "cancel" in order:
            self.server.shop.cancel(order["cancel"])
            return "SUCCESS"
        try:
            self.server.shop.ship(order["id"], order["item"], order["quantity"])
        except OutOfStock:
            return "RETRY"
        return "SUCCESS"

    def _on_dead_letter(self, order: Any) -> str:
        entry, attempts = self.headers["dlq-entry-id"], int(self.headers["dlq-attempts"])
        self.server.shop.file_failure(entry, json.dumps(order), attempts)
        return "SUCCESS"

    def _answer(self, value: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Ships the orders that Dapr delivers.")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--database", default="shop.db")
    options = parser.parse_args()
    Server(options.port, Shop(options.database)).serve_forever()


if __name__ == "__main__":
    main()
