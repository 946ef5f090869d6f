"""What a member gives back, and what it keeps."""

from support import streams
from support.queues import DEAD_LETTERS, TOPIC, fail_all, wait_until_drained
from support.wait import wait_until
from support.watching import blocked_in


def test_a_read_that_returns_after_a_pause_overtakes_nothing(redis, replica):
    client = replica(concurrency=1)
    subscription = client.subscribe(TOPIC, handler=None)
    client.publish(TOPIC, "1")
    first = subscription.next()
    client.bulk_publish(TOPIC, ["2", "3"])
    wait_until(lambda: blocked_in(redis, "XREADGROUP"), "the next read")

    late = redis.client.connection_pool.get_connection()
    redis.suspend()
    late.send_command("XADD", TOPIC, "*", "data", "4")
    client.pause()
    client.resume()
    first.ack()
    redis.resume()
    late.read_response()
    for _ in range(3):
        subscription.next().ack()
    assert subscription.texts == ["1", "2", "3", "4"]


def test_readiness_returns_when_another_member_writes_the_dead_letter(redis, replica):
    redis.client.set(DEAD_LETTERS, "not a stream")
    first, second = replica(maxDeliver=1), replica(maxDeliver=1)
    first.subscribe(TOPIC, fail_all)
    first.publish(TOPIC, "poison")
    first.component.wait_for_event("fault", "dead letter")
    first.pause()
    second.subscribe(TOPIC)
    redis.client.delete(DEAD_LETTERS)
    wait_until_drained(redis)
    wait_until(first.component.ready, "readiness")


def test_the_components_dead_letter_stream_can_be_read_through_it(replica):
    client = replica(deadLetterStream="dead", maxDeliver=1)
    letters = client.subscribe("dead")
    client.subscribe(TOPIC, fail_all)
    client.publish(TOPIC, "poison")
    assert letters.wait_for("poison") == ["poison"]


def test_large_messages_after_a_small_one_are_read_a_few_at_a_time(redis, replica):
    client = replica(concurrency=1)
    subscription = client.subscribe(TOPIC, handler=None)
    client.publish(TOPIC, "small")
    subscription.next().ack()
    client.bulk_publish(TOPIC, ["x" * 1_000_000] * 25)
    subscription.next()
    assert redis.client.xpending(TOPIC, "group")["pending"] <= 12


def test_trims_by_another_writer_in_mid_flow_are_counted(redis, replica):
    client = replica(leaseDuration="1s")
    client.subscribe(TOPIC)
    streams.add(redis, TOPIC, *streams.numbered(3))
    with redis.client.pipeline(transaction=False) as burst:
        for _ in range(2000):
            burst.xadd(TOPIC, {"data": "x"}, maxlen=20)
        burst.execute()
    wait_until_drained(redis)
    counts_trims = "entries-added" in redis.client.xinfo_stream(TOPIC)
    metric = client.component.metric
    wait_until(
        lambda: metric("acked_total") + metric("dropped_total") == 2003 or not counts_trims,
        lambda: f"all to be counted, not {metric('acked_total')} and {metric('dropped_total')}",
    )
