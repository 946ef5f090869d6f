"""A market-data gateway on the Dapr SDK. It has no Redis code, and runs on either component.

`Book` and `Gateway` are the application. Run as a program beside a daprd that has the pub/subs
"market" and "trimmed-market", this file also plays the exchange and the gateway's callers, and
prints what they saw as JSON.
"""

import contextlib
import functools
import itertools
import json
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import grpc
from dapr.clients import DaprClient
from dapr.clients.grpc._response import TopicEventResponse
from dapr.common.pubsub.subscription import SubscriptionMessage

PUBSUB = "market"
TRIMMED_PUBSUB = "trimmed-market"  # Its streams keep far fewer diffs than a stall brings.
BACKLOG = 3000
DIFFS_PER_VISIT = 5
DIFFS_IN_STALL = 1000
PRICE_LEVELS = 500
LATE_AFTER_SECONDS = 1.0

# Callers come back to the busiest market 10 times, and look at 30 others once.
VISITS = ["book.BTC-USD"] * 10 + [f"book.COIN{number}-USD" for number in range(30)]

Diff = dict[str, Any]
Bids = dict[int, int]  # The size at each price.
Snapshot = tuple[int, Bids]  # With the sequence number of the last diff that it includes.


class Book:
    """One market's bids: a snapshot, and every diff since."""

    def __init__(self, take_snapshot: Callable[[], Snapshot]) -> None:
        self.lock = threading.Lock()
        self._take_snapshot = take_snapshot
        self._bids: Bids | None = None  # None until a snapshot has succeeded.
        self._snapshot_sequence = 0

    def apply(self, diff: Diff, after_gap: bool) -> None:
        with self.lock:
            if after_gap:
                self._bids = None
            bids = self._current()
            if diff["sequence"] > self._snapshot_sequence:
                bids.update(diff["bids"])

    def bids(self) -> Bids:
        with self.lock:
            return dict(self._current())

    def _current(self) -> Bids:
        if self._bids is None:
            self._snapshot_sequence, self._bids = self._take_snapshot()
        return self._bids


class Gateway:
    """Subscribes to a topic when it gets its first caller, and closes it after the last."""

    def __init__(
        self, dapr: DaprClient, pubsub: str, snapshot_of: Callable[[str], Snapshot]
    ) -> None:
        self.books: dict[str, Book] = {}  # Those of watched topics are up to date.
        self._dapr = dapr
        self._pubsub = pubsub
        self._snapshot_of = snapshot_of
        self._lock = threading.Lock()
        self._callers: dict[str, list[queue.Queue[Diff]]] = {}
        self._closers: dict[str, Callable[[], None]] = {}

    @contextlib.contextmanager
    def watch(self, topic: str) -> Iterator[queue.Queue[Diff]]:
        """Gives a caller the topic's diffs. Raises ConnectionError if daprd will not subscribe."""
        diffs: queue.Queue[Diff] = queue.Queue()
        with self._lock:
            callers = self._callers.setdefault(topic, [])
            callers.append(diffs)
        try:
            self._open(topic)
            yield diffs
        finally:
            with self._lock:
                callers.remove(diffs)
                if not callers and topic in self._closers:
                    self._closers.pop(topic)()

    def _open(self, topic: str) -> None:
        with self._lock:
            if topic in self._closers:
                return
            self.books[topic] = Book(functools.partial(self._snapshot_of, topic))
            try:
                self._closers[topic] = self._dapr.subscribe_with_handler(
                    self._pubsub, topic, self._fan_out
                )
            except Exception as error:  # The SDK raises nothing narrower.
                raise ConnectionError(f"cannot subscribe to {topic}") from error

    def _fan_out(self, message: SubscriptionMessage) -> TopicEventResponse:
        self.books[message.topic()].apply(message.data(), "missed" in message.extensions())
        for diffs in list(self._callers[message.topic()]):
            diffs.put(message.data())
        return TopicEventResponse("success")


@dataclass
class Tally:
    stale: int = 0  # Delivered, though published before the caller came.
    missed_or_late: int = 0  # Published while the caller watched, and not delivered in time.
    failed_publishes: int = 0
    failed_opens: int = 0
    wrong_prices: int = 0  # Where the gateway's book differs from the exchange's, after a stall.


class Exchange:
    """Keeps the true books, and publishes each change as a numbered diff."""

    def __init__(self, dapr: DaprClient, pubsub: str, tally: Tally) -> None:
        self._dapr = dapr
        self._pubsub = pubsub
        self._tally = tally
        self._sequence = itertools.count(1)
        self._books: dict[str, Snapshot] = defaultdict(lambda: (0, {}))

    def snapshot(self, topic: str) -> Snapshot:
        sequence, bids = self._books[topic]
        return sequence, dict(bids)

    def publish(self, topic: str, count: int) -> set[int]:
        """Returns the sequence numbers of the diffs that daprd confirmed."""
        confirmed = set()
        for sequence in itertools.islice(self._sequence, count):
            change = {64_000 + sequence % PRICE_LEVELS: sequence}
            self._books[topic] = sequence, self._books[topic][1] | change
            diff = {"sequence": sequence, "sent": time.time(), "bids": list(change.items())}
            try:
                self._dapr.publish_event(
                    self._pubsub, topic, json.dumps(diff), data_content_type="application/json"
                )
                confirmed.add(sequence)
            except grpc.RpcError:
                self._tally.failed_publishes += 1
        return confirmed


def visit(gateway: Gateway, exchange: Exchange, topic: str, tally: Tally) -> None:
    """One caller watches a market until it has its diffs, or the market has gone quiet."""
    came = time.time()
    with contextlib.ExitStack() as stack:
        try:
            diffs = stack.enter_context(gateway.watch(topic))
        except ConnectionError:
            tally.failed_opens += 1
            exchange.publish(topic, DIFFS_PER_VISIT)
            return
        awaited = exchange.publish(topic, DIFFS_PER_VISIT)
        with contextlib.suppress(queue.Empty):
            while awaited:
                diff = diffs.get(timeout=LATE_AFTER_SECONDS)
                awaited.discard(diff["sequence"])
                if diff["sent"] < came:
                    tally.stale += 1
                elif time.time() - diff["sent"] > LATE_AFTER_SECONDS:
                    tally.missed_or_late += 1
        tally.missed_or_late += len(awaited)


def arrives(diffs: queue.Queue[Diff], awaited: set[int]) -> bool:
    with contextlib.suppress(queue.Empty):
        while diffs.get(timeout=LATE_AFTER_SECONDS)["sequence"] not in awaited:
            pass
        return True
    return False


def stall(dapr: DaprClient, topic: str, tally: Tally) -> None:
    """The gateway stands still while the market moves on. Then its book is checked."""
    exchange = Exchange(dapr, TRIMMED_PUBSUB, tally)
    gateway = Gateway(dapr, TRIMMED_PUBSUB, exchange.snapshot)
    with gateway.watch(topic) as diffs:
        book = gateway.books[topic]
        book.bids()
        with book.lock:
            exchange.publish(topic, DIFFS_IN_STALL)
        # The market goes on moving, until the gateway has the latest diff.
        for _ in range(10):
            if arrives(diffs, exchange.publish(topic, 1)):
                break
        ours, (_, true) = book.bids(), exchange.snapshot(topic)
    tally.wrong_prices = sum(ours.get(price) != size for price, size in true.items())


def main() -> None:
    tally = Tally()
    with DaprClient() as dapr:
        stall(dapr, "book.ETH-USD", tally)
        exchange = Exchange(dapr, PUBSUB, tally)
        gateway = Gateway(dapr, PUBSUB, exchange.snapshot)
        exchange.publish(VISITS[0], BACKLOG)
        for topic in VISITS:
            visit(gateway, exchange, topic, tally)
    print(json.dumps(asdict(tally)))


if __name__ == "__main__":
    main()
