"""One bad message costs one message, whether it hangs its handler or crashes it."""

import signal
import threading

import pytest

from support import streams
from support.mortal_app import FATAL, MortalApp
from support.programs import PARALLEL
from support.queues import TOPIC, dead_letters, dead_texts, is_drained, wait_until_drained, worker
from support.wait import wait_for_value, wait_until

parallel = pytest.mark.daprd(PARALLEL, reason="a serial daprd runs nothing beside a hung handler")


def app_that_hangs_on(rig, *texts):
    released = threading.Event()
    rig.callers.callback(released.set)
    return rig.app(lambda post: released.wait() and None if post.text in texts else None)


@parallel
@pytest.mark.parametrize("concurrency", [1, 10])
def test_a_hung_message_is_sent_once_and_ends_as_one_dead_letter(rig, redis, concurrency):
    app, texts = app_that_hangs_on(rig, "hung"), ["hung", *streams.numbered(30)]
    settings = {"processingTimeout": "1s", "maxDeliver": 3, "backOff": "1ms"}
    worker(rig, redis, app, concurrency=concurrency, **settings).bulk_publish(TOPIC, texts)
    wait_until_drained(redis)
    assert sorted(app.texts) == sorted(texts)
    (letter,) = dead_letters(redis)
    assert (letter["dlq-attempts"], letter["dlq-cause"]) == ("3", "no answer in 1s")


@parallel
def test_a_message_that_hangs_two_replicas_stops_neither(rig, redis):
    apps = [app_that_hangs_on(rig, "hung") for _ in range(2)]
    settings = {"processingTimeout": "1s", "maxDeliver": 4, "backOff": "1ms", "leaseDuration": "2s"}
    first, _ = (worker(rig, redis, app, **settings) for app in apps)
    wait_for_value(redis.blocked_readers, 2)
    first.publish(TOPIC, "hung")
    wait_for_value(lambda: dead_texts(redis), ["hung"])
    wait_until(
        lambda: first.publish(TOPIC, "good") or all(len(app.texts) > 10 for app in apps),
        "both replicas to get work",
    )
    assert [app.texts.count("hung") for app in apps] == [1, 1]


@parallel
def test_answers_that_come_after_the_timeout_leak_no_slot(rig, redis):
    daprd = worker(rig, redis, processingTimeout="300ms", backOff="1ms", maxDeliver=-1)
    subscription = daprd.subscribe(TOPIC, handler=None)
    daprd.bulk_publish(TOPIC, streams.numbered(10))
    late = subscription.take(10)
    wait_until(lambda: daprd.component.metric("retried_total") >= 10, "ten timeouts")
    for event in late:
        event.ack()
    daprd.component.wait_for_metric("in_flight", 0)

    texts = streams.numbered(10, "next")
    daprd.bulk_publish(TOPIC, texts)
    assert sorted(event.text for event in subscription.take(10)) == sorted(texts)


@parallel
def test_handlers_that_hang_together_time_out_together(rig, redis):
    daprd = worker(rig, redis, processingTimeout="2s", maxDeliver=1)
    subscription = daprd.subscribe(TOPIC, handler=None)
    daprd.publish(TOPIC, "first")
    first = subscription.next()
    daprd.publish(TOPIC, "second")
    subscription.next().ack()
    daprd.component.wait_for_metric("acked_total", 1)
    first.ack()

    daprd.bulk_publish(TOPIC, streams.numbered(8))
    wait_for_value(lambda: len(dead_letters(redis)), 8)
    written = [int(id.split("-")[0]) for id, _ in redis.client.xrange(f"dlq-group-{TOPIC}")]
    assert max(written) - min(written) < 2000, "each waited for a timeout of its own"


TEXTS = [*streams.numbered(3), FATAL, *streams.numbered(20, "later")]
TWO_ATTEMPTS = {"maxDeliver": 2, "backOff": "1ms"}


def assert_only_the_fatal_one_was_given_up(redis, received, uncounted=0):
    assert set(received) == set(TEXTS)
    assert dead_texts(redis) == [FATAL]
    assert dead_letters(redis)[0]["dlq-attempts"] == "2"
    # It need not have arrived before each of the three free endings.
    assert 2 < received.count(FATAL) <= 3 + 2 + uncounted


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_a_message_that_crashes_the_app_ends_as_the_only_dead_letter(rig, redis, protocol):
    app = MortalApp(rig, protocol)
    worker(rig, redis, app, flags=app.daprd_flags, **TWO_ATTEMPTS).bulk_publish(TOPIC, TEXTS)

    def is_done():
        if not app.running:
            app.start()
        return is_drained(redis)

    wait_until(is_done, "the queue to drain", timeout=120)
    assert_only_the_fatal_one_was_given_up(redis, app.texts)


def live_until_given_the_fatal_one(daprd, redis):
    """Returns the subscription, and whether it was given that message."""
    subscription = daprd.subscribe(TOPIC, lambda event: event.text == FATAL or event.ack())
    wait_until(lambda: FATAL in subscription.texts or is_drained(redis), ignoring=ValueError)
    return subscription, FATAL in subscription.texts


@pytest.mark.parametrize("victim", ["subscriber", "pod"])
def test_a_message_that_always_ends_its_receiver_is_sent_alone_and_then_charged(rig, redis, victim):
    daprd, received = worker(rig, redis, **TWO_ATTEMPTS), []
    daprd.bulk_publish(TOPIC, TEXTS)
    for life in range(10):
        subscription, fatal = live_until_given_the_fatal_one(daprd, redis)
        if life == 0 and daprd.version == PARALLEL:
            # Only an answer that overtakes it shows that the app may have seen it.
            wait_until(lambda: daprd.component.metric("acked_total") > TEXTS.index(FATAL))
        if fatal and victim == "pod":
            daprd.component.kill()
            daprd.kill()
            daprd.component.start()
            daprd.start()
        subscription.close()
        daprd.component.wait_for_metric("subscriptions", 0)
        received += subscription.texts
        if not fatal:
            break
    # A subscription that is closing refuses deliveries, and a probe sent after that is not counted.
    uncounted = 3 if victim == "subscriber" else 0
    assert_only_the_fatal_one_was_given_up(redis, received, uncounted)


def test_a_rolling_deploy_charges_a_long_job_nothing(rig, redis):
    for life in range(5):
        daprd = worker(rig, redis, maxDeliver=1)
        if life == 0:
            daprd.publish(TOPIC, "long job")
        subscription = daprd.subscribe(TOPIC, handler=None)
        subscription.next()
        daprd.component.signal(signal.SIGTERM)
        daprd.component.wait_for_event("notice", "shutting down")
        daprd.close()
        assert daprd.component.wait() == 0
    worker(rig, redis, maxDeliver=1).subscribe(TOPIC).wait_for("long job")
    wait_until_drained(redis)
    assert dead_letters(redis) == []
