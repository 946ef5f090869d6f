"""The process stays within --memory-budget, at the sizes that once took gigabytes."""

import re
import threading
from pathlib import Path

import pytest

from support import streams
from support.calls import refusal
from support.wait import wait_until

MIB = 1 << 20
BUDGET = 128 * MIB
BODY = b"x" * 100_000
PATIENT = {"readTimeout": "10m", "writeTimeout": "10m"}


def peak(component):
    """The most memory that the process has had."""
    status = Path(f"/proc/{component.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024


@pytest.fixture
def growth(component):
    before = peak(component)

    def growth():
        grown = peak(component) - before
        print(f"grew by {grown // MIB} MiB")
        return grown

    return growth


@pytest.mark.parametrize(("size", "count"), [(100_000, 3000), (3 * MIB, 100), (10, 12_000)])
def test_publishing_to_a_frozen_redis(redis, connect, component, growth, size, count):
    pubsub = connect(component, **PATIENT)
    pubsub.publish("book", "connected")
    redis.suspend()
    calls = []
    for number in range(count):
        calls.append(pubsub.begin("Publish", timeout=300, topic="book", data=b"x" * size))
        if number % 4 == 0:  # What gRPC is still receiving is outside the budget.
            pubsub.features()
    assert "--memory-budget" in calls[-1].exception().details()
    redis.resume()
    assert sum(not call.exception() for call in calls) == redis.client.xlen("book") - 1
    assert growth() < BUDGET


def test_a_large_tag_on_a_large_bulk_publish(pubsub, growth):
    error = refusal(pubsub.bulk_publish, "book", streams.numbered(2000), tag="t" * 200_000)
    assert "--memory-budget" in error.details()
    assert growth() < 16 * MIB


def test_forty_backlogged_topics_of_large_messages(redis, replica, component, growth):
    topics = streams.numbered(40)
    for topic in topics:
        streams.add(redis, topic, *[BODY] * 110)
    client = replica(component)
    working = threading.Event()

    def handler(delivery):
        delivery.data = delivery.text = None  # Or the test would keep it all.
        working.wait()
        delivery.ack()

    subscriptions = [client.subscribe(topic, handler, wait=False) for topic in topics]
    try:
        wait_until(lambda: all(each.received for each in subscriptions), "each topic's first")
        wait_until(lambda: component.metric("memory_held_bytes", use="reading") > BUDGET / 2)
    finally:
        working.set()
    wait_until(lambda: all(len(each.received) == 110 for each in subscriptions), timeout=120)
    assert growth() < BUDGET
    component.wait_for_metric("memory_held_bytes", 0)
