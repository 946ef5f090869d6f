"""Runs gateway.py and order_worker.py on Dapr's built-in component and on ours, and compares them.

scripts/demo starts this, with tests/ on the module path for its throwaway servers.
"""

import json
import os
import subprocess
import sys
import time

from gateway import BACKLOG, DIFFS_IN_STALL, DIFFS_PER_VISIT, PUBSUB, TRIMMED_PUBSUB, VISITS
from support import manifests, shop
from support.manifests import BUILT_IN, OURS
from support.programs import ROOT
from support.rig import Rig
from support.wait import wait_until

TRIMMED_LENGTH = 100
CUSTOMERS = 20

ROWS = {
    "stale": "Stale messages",
    "missed_or_late": "Missed or late messages",
    "leftover_readers": "Leftover readers",
    "failed_publishes": "Failed publishes",
    "failed_opens": "Failed opens",
    "wrong_prices": "Wrong prices in the book",
    "wrong_orders": "Orders lost or out of turn",
}


def gateway_component(kind: str, name: str, changes: dict[str, str]) -> object:
    """The Component from deploy/components. Only its type differs between the two runs."""
    return manifests.pubsub(kind, manifests.shipped_settings("gateway.yaml") | changes, name)


def run_gateway(kind: str) -> dict[str, int]:
    print(f"Running the gateway on {kind} ...", file=sys.stderr)
    with Rig() as rig:
        redis = rig.redis()
        # With the default poolTimeout the built-in fails just as often, but takes 4 s each time.
        changes = {"redisHost": redis.address, "poolTimeout": "100ms"}
        trimmed = changes | {"streamTTL": "0", "maxLenApprox": str(TRIMMED_LENGTH)}
        daprd = rig.daprd(
            gateway_component(kind, PUBSUB, changes),
            gateway_component(kind, TRIMMED_PUBSUB, trimmed),
            component=rig.component() if kind == OURS else None,
            # The built-in's pool has 10 connections per CPU: act as a 2-CPU pod on any machine.
            env={"POD_NAME": "gateway-0", "GOMAXPROCS": "2"},
        )
        endpoints = {
            "DAPR_GRPC_ENDPOINT": f"127.0.0.1:{daprd.grpc_port}",
            "DAPR_HTTP_ENDPOINT": f"http://127.0.0.1:{daprd.http_port}",
        }
        output = subprocess.check_output(
            [sys.executable, ROOT / "examples/gateway.py"], env=os.environ | endpoints, timeout=300
        )
        time.sleep(1)  # daprd takes up to 0.4 s to finish closing a subscription.
        counts: dict[str, int] = json.loads(output)
        counts["leftover_readers"] = redis.blocked_readers()
    return counts


def run_worker(kind: str) -> dict[str, int]:
    """Each customer orders what is out of stock, and cancels. Then the stock comes in."""
    print(f"Running the order worker on {kind} ...", file=sys.stderr)
    with Rig() as rig:
        redis = rig.redis()
        # These shorten each component's wait before a retry.
        quick = {"backOff": "1s", "maxDeliver": "100"}
        if kind == BUILT_IN:
            quick = {"processingTimeout": "1s", "redeliverInterval": "1s"}
        worker, daprd = shop.start(rig, redis, kind, **quick)
        for customer in map(str, range(CUSTOMERS)):
            shop.send(daprd, {"id": customer, "item": "cocoa", "quantity": 1}, customer)
            shop.send(daprd, {"cancel": customer}, customer)
        shop.send(daprd, {"id": "last", "item": "tea", "quantity": 1}, "another")
        wait_until(lambda: worker.query("SELECT id FROM shipped"))
        worker.query("INSERT INTO stock VALUES ('cocoa', 100)")
        wait_until(lambda: not redis.client.xpending(shop.TOPIC, "order-worker")["pending"])
        [(right,)] = worker.query("SELECT count(*) FROM shipped WHERE quantity = 0")
    return {"wrong_orders": CUSTOMERS - right}


def main() -> None:
    built_in, ours = (run_gateway(kind) | run_worker(kind) for kind in (BUILT_IN, OURS))
    print(
        f"\nA backlog of {BACKLOG:,} order-book diffs, then {len(VISITS)} opens and closes "
        f"with {DIFFS_PER_VISIT} diffs each.\n"
        f"A stall of {DIFFS_IN_STALL:,} diffs, on a stream that keeps {TRIMMED_LENGTH}.\n"
        f"{CUSTOMERS} customers who order and then cancel, while their orders wait for stock.\n"
    )
    print(f"{'':28}{BUILT_IN:>14}{OURS:>21}")
    for key, label in ROWS.items():
        print(f"{label:28}{built_in[key]:>14,}{ours[key]:>21,}")


if __name__ == "__main__":
    main()
