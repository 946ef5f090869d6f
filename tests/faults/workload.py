"""The members of one group, and the publishers that keep them busy."""

import collections
import functools
import itertools
import signal
import threading
import time

import grpc

from faults.history import History, Step
from support.wait import wait_until

MAX_DELIVER = 3
LEASE_SECONDS = 1
SETTINGS = {
    "consumerID": "group",
    "deliverPolicy": "all",
    "leaseDuration": f"{LEASE_SECONDS}s",
    "readTimeout": "200ms",
    "writeTimeout": "1s",
    "dialTimeout": "1s",
    "backOff": "10ms,50ms",
    "maxDeliver": MAX_DELIVER,
}
BATCH = 40
PUBLISH_SECONDS = 2


def number_of(message):
    return int(message.rpartition("-")[2])


def answer_to(message, earlier_answers):
    """One message in 50 fails once, and one in 250 fails every time."""
    number = number_of(message)
    fails = number % 250 == 0 or (number % 50 == 7 and earlier_answers == 0)
    return Step.FAILED if fails else Step.HANDLED


class Topic:
    """Publishes numbered messages, and records which of them were confirmed."""

    def __init__(self, topic):
        self.topic = topic
        self.history = History()
        self._numbers = itertools.count(1)

    @property
    def confirmed(self):
        return len(self.history.messages(Step.CONFIRMED))

    def publish(self, client, count):
        messages = [f"{self.topic}-{next(self._numbers)}" for _ in range(count)]
        self.history.record(Step.ATTEMPTED, *messages)
        entries = [{"entry_id": text, "event": text.encode()} for text in messages]
        try:
            reply = client.call("BulkPublish", PUBLISH_SECONDS, topic=self.topic, entries=entries)
        except (grpc.RpcError, ValueError):  # The latter if the channel has just been closed.
            return
        assert not reply.failed_entries
        self.history.record(Step.CONFIRMED, *messages)


class Queue(Topic):
    """A topic that all members read in one durable group."""

    def __init__(self, topic, ordered):
        super().__init__(topic)
        self.ordered = ordered
        self.served_by = set()  # The programs that have delivered from it.
        self._answers = collections.Counter()

    def subscribe(self, member):
        # Members of a shared group run side by side, so only `failover` gives a total order.
        metadata = {"subscribeType": "failover", "concurrency": 1} if self.ordered else {}
        handle = functools.partial(self._handle, member, member.component.program)
        return member.client.subscribe(self.topic, handle, wait=False, **metadata)

    def _handle(self, member, program, delivery):
        message = delivery.text
        if member.hung:
            return self.history.record(Step.UNANSWERED, message)
        answer = answer_to(message, self._answers[message])
        self._answers[message] += 1
        self.served_by.add(program)
        self.history.record(answer, message)
        return delivery.fail() if answer is Step.FAILED else delivery.ack()


class Member:
    """A component, and a client that plays its daprd. `link` is its way to Redis."""

    def __init__(self, rig, link, queues, program=None):
        self.link = link
        self.topics = [queue.topic for queue in queues]
        self.component = rig.component(program=program)
        self.hung = False  # Its handlers take deliveries, and answer none.
        self.available = False  # For publishing.
        self.endings = 0  # How often its subscriptions have begun to end, in any way.
        self._rig, self._queues = rig, queues
        self._connect()

    def start(self):
        self.component.start()
        self._connect()

    def _connect(self):
        self.client = self._rig.client(self.component)
        settings = self.link.settings | SETTINGS
        wait_until(lambda: not self.client.init(**settings), "Init", ignoring=grpc.RpcError)
        self.subscribe()
        self.available = True

    def kill(self):
        self._begin_ending()
        self.component.kill()
        self.available = False
        self.client.close()

    def terminate(self):
        """As in a pod that is replaced, the component is told to stop and then daprd goes."""
        self._begin_ending()
        self.component.signal(signal.SIGTERM)
        self.available = False
        self.client.close()
        assert self.component.wait() == 0

    def subscribe(self):
        self.hung = False
        self._subscriptions = [queue.subscribe(self) for queue in self._queues]

    def unsubscribe(self):
        self._begin_ending()
        for subscription in self._subscriptions:
            subscription.close()

    def _begin_ending(self):
        self.assert_streams_are_open()
        self.endings += 1

    def assert_streams_are_open(self):
        ended = [subscription.ended for subscription in self._subscriptions]
        assert not any(ended), f"the component ended a stream to daprd: {ended}"


class Publisher(threading.Thread):
    """Makes one publish at a time, through each available member in turn."""

    def __init__(self, queue, members, per_second):
        super().__init__(daemon=True)
        self._queue, self._members, self._per_second = queue, members, per_second
        self._stopping = threading.Event()

    def run(self):
        # A single message and a batch take different paths to Redis.
        turns = zip(itertools.cycle(self._members), itertools.cycle([1, BATCH]), strict=False)
        for member, count in turns:
            next_turn = time.monotonic() + count / self._per_second
            if member.available:
                self._queue.publish(member.client, count)
            if self._stopping.wait(next_turn - time.monotonic()):
                return

    def close(self):
        self._stopping.set()
        self.join()
