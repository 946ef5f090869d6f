"""P3 and P5: closing leaves nothing, and readers never crowd out anything else.

The component's exit status also checks, after every test, that nothing was left in the process.
"""

import os
import random

from support import streams
from support.wait import wait_for_value, wait_until
from support.watching import blocked_in, make_busy


def test_two_hundred_closes_some_while_opening_return_to_the_baseline(redis, connect, component):
    pubsub = connect(component, readTimeout="10m")
    warm_up = pubsub.subscribe("warm-up")
    pubsub.publish("warm-up", "hello")
    warm_up.next()
    wait_for_value(redis.blocked_readers, 1)
    connections = redis.connections() - 1
    files = len(os.listdir(f"/proc/{component.pid}/fd"))
    warm_up.close()

    chance = random.Random(1)
    for number in range(200):
        subscription = pubsub.open_stream()
        steps = chance.randrange(4)
        if steps >= 1:
            subscription.name_topic(f"book{number % 20}")
        if steps >= 2:
            pubsub.publish(f"book{number % 20}", str(number))
        if steps >= 3:
            subscription.wait_for(str(number))
        subscription.close()

    component.wait_for_metric("subscriptions", 0)
    wait_for_value(redis.blocked_readers, 0)
    wait_for_value(redis.connections, connections)
    wait_until(lambda: len(os.listdir(f"/proc/{component.pid}/fd")) <= files, "files to close")


def test_a_closed_subscription_takes_no_message(redis, connect, component):
    pubsub = connect(component, readTimeout="10m")
    subscription = pubsub.subscribe("book")
    make_busy(redis, "book", subscription)
    subscription.close()
    wait_for_value(redis.blocked_readers, 0)
    pubsub.publish("book", "for someone else")
    assert redis.client.xreadgroup("group", "someone else", {"book": ">"})


def test_a_half_closed_stream_is_closed_too(redis, connect, component):
    subscription = connect(component, readTimeout="10m").subscribe("book")
    wait_for_value(redis.blocked_readers, 1)
    subscription.half_close()
    wait_for_value(redis.blocked_readers, 0)


def test_what_a_closed_subscription_left_unanswered_is_not_replayed(redis, pubsub, component):
    subscription = pubsub.subscribe("book", handler=None)
    pubsub.bulk_publish("book", streams.numbered(50))
    subscription.take(10)
    subscription.close()
    component.wait_for_event("closed", topic="book")

    reopened = pubsub.subscribe("book")
    pubsub.publish("book", "fresh")
    assert reopened.wait_for("fresh") == ["fresh"]
    streams.wait_until_acked(redis, "book")


def test_a_small_pool_does_not_limit_topics(redis, connect, component):
    pubsub = connect(component, poolSize=2, readTimeout="10m")
    topics = streams.numbered(100, "book")
    subscriptions = [pubsub.subscribe(topic, wait=False) for topic in topics]
    component.wait_for_event("opened", times=len(topics))
    for topic in topics:
        pubsub.publish(topic, topic)
    assert [subscription.next().text for subscription in subscriptions] == topics


def test_every_read_and_watch_has_a_finite_block(redis, connect, component):
    subscription = connect(component, readTimeout="500ms").subscribe("book")
    blocks = {}
    with redis.client.monitor() as monitor:
        make_busy(redis, "book", subscription)
        wait_for_value(lambda: blocked_in(redis, "XREADGROUP"), 0)
        while len(blocks) < 2:
            words = monitor.next_command()["command"].upper().split()
            if "BLOCK" in words:
                blocks[words[0]] = words[words.index("BLOCK") + 1]
    assert blocks == {"XREADGROUP": "500", "XREAD": "1000"}
