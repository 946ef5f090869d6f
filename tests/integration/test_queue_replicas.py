"""Members that share a durable group, and what becomes of the entries of one that goes."""

import signal
import time

import pytest

from support import streams
from support.queues import (
    DEAD_LETTERS,
    TOPIC,
    WAITING,
    holders,
    member_name,
    wait_until_drained,
)
from support.wait import wait_for_value

# With one attempt, an entry that is charged for a move becomes a dead letter. With so long a lease,
# one that waits for a lapse never moves.
AT_ONCE_AND_FREE = {"maxDeliver": 1, "leaseDuration": "10m", "readTimeout": "1m"}


def take_all(redis, client, texts, **metadata):
    """A subscription that answers nothing, whose member holds all of these."""
    subscription = client.subscribe(TOPIC, handler=None, **metadata)
    client.bulk_publish(TOPIC, texts)
    wait_for_value(lambda: holders(redis), {member_name(client): len(texts)})
    return subscription


def members(redis):
    return set(streams.consumers(redis, TOPIC)) - {WAITING}


def test_a_slow_handler_and_a_deep_backlog_make_one_delivery_each(redis, replica):
    def slowly(delivery):
        time.sleep(0.3)
        delivery.ack()

    settings = {"processingTimeout": "1s", "redeliverInterval": "100ms", "concurrency": 5}
    first, second = (replica(**settings).subscribe(TOPIC, slowly) for _ in range(2))
    texts = streams.numbered(32)
    streams.add(redis, TOPIC, *texts)
    wait_until_drained(redis)
    assert sorted(first.texts + second.texts) == sorted(texts)
    assert min(len(first.texts), len(second.texts)) >= 8


def test_a_busy_member_leaves_the_backlog_to_the_others(redis, replica):
    idle = replica(concurrency=2).subscribe(TOPIC)
    busy = replica(concurrency=2).subscribe(TOPIC, handler=None)
    streams.add(redis, TOPIC, *streams.numbered(300))
    idle.take(300 - 6)  # Two in flight, and twice that read ahead.
    assert len(busy.take(2)) == len(busy.texts)


def test_a_clean_close_hands_everything_over_at_once_and_free(redis, replica):
    texts = streams.numbered(30)
    leaving = take_all(redis, replica(**AT_ONCE_AND_FREE), texts)
    leaving.take(10)
    heir = replica(**AT_ONCE_AND_FREE)
    staying = heir.subscribe(TOPIC)
    leaving.close()
    assert staying.wait_for(*texts) == texts
    wait_until_drained(redis)
    assert not redis.client.exists(DEAD_LETTERS)
    assert members(redis) == {member_name(heir)}


def test_sigterm_lets_the_running_one_finish_and_moves_the_rest(rig, redis, replica):
    texts = streams.numbered(21)
    stopping = replica(rig.component("--shutdown-grace", "1m"), **AT_ONCE_AND_FREE)
    leaving = take_all(redis, stopping, texts, concurrency=1)
    running = leaving.next()
    staying = replica(**AT_ONCE_AND_FREE).subscribe(TOPIC)

    stopping.component.signal(signal.SIGTERM)
    staying.wait_for(*texts[1:])
    running.ack()
    wait_until_drained(redis)
    stopping.close()
    assert stopping.component.wait() == 0
    assert (leaving.texts, staying.texts) == (texts[:1], texts[1:])
    assert not redis.client.exists(DEAD_LETTERS)


def test_a_pause_moves_what_was_not_sent(redis, replica):
    pausing = replica(**AT_ONCE_AND_FREE)
    running = take_all(redis, pausing, ["m1", "m2", "m3"], concurrency=1).next()
    staying = replica(**AT_ONCE_AND_FREE).subscribe(TOPIC)
    pausing.pause()
    assert staying.wait_for("m3") == ["m2", "m3"]
    running.ack()
    wait_until_drained(redis)


def test_a_killed_members_entries_move_however_many_it_held(redis, replica):
    texts = streams.numbered(1700)
    settings = {"leaseDuration": "2s", "queueDepth": 4000, "maxDeliver": 1}
    doomed, heir = replica(**settings), replica(**settings)
    take_all(redis, doomed, texts)
    subscription = heir.subscribe(TOPIC)
    doomed.component.kill()
    assert sorted(subscription.wait_for(*texts)) == sorted(texts)
    wait_until_drained(redis)
    assert members(redis) == {member_name(heir)}
    assert heir.component.metric("claimed_total") == len(texts)


def test_a_restarted_member_takes_its_own_entries_back_at_once(redis, replica):
    texts = streams.numbered(30)
    first = replica(**AT_ONCE_AND_FREE)
    take_all(redis, first, texts)
    again = replica(first.component.restart(), **AT_ONCE_AND_FREE)
    assert again.subscribe(TOPIC).wait_for(*texts) == texts


@pytest.mark.timeout(600)
def test_a_hundred_killed_members_leave_no_entry_and_no_consumer(redis, replica, component):
    texts = streams.numbered(100)
    # An entry that has outlived three members is charged for each further one.
    settings = {"leaseDuration": "1s", "maxDeliver": -1, "backOff": "1ms"}
    for text in texts:
        client = replica(component, name=f"pod-{text}", **settings)
        client.publish(TOPIC, text)
        client.subscribe(TOPIC, handler=None, wait=False).next()
        component.restart()
        client.close()

    heir = replica(component, **settings)
    assert sorted(heir.subscribe(TOPIC).wait_for(*texts)) == sorted(texts)
    wait_until_drained(redis)
    wait_for_value(lambda: members(redis), {member_name(heir)})


def test_a_living_members_entries_are_never_taken(redis, replica):
    slow = replica(processingTimeout="10m")
    held = take_all(redis, slow, ["held"]).next()
    eager = replica(processingTimeout="1s", redeliverInterval="50ms").subscribe(TOPIC)

    # This one is younger, so the look that claims it has passed over the held one.
    marker = streams.add_and_take(redis, TOPIC, "marker", consumer="passer-by")
    wait_for_value(
        lambda: redis.client.xpending_range(TOPIC, "group", marker, marker, 1, "passer-by"), []
    )
    assert redis.client.xpending_range(TOPIC, "group", "-", "+", 1)[0]["consumer"] == member_name(
        slow
    )
    assert "held" not in eager.texts
    held.ack()


@pytest.mark.parametrize("answer", ["ack", "fail"])
def test_a_member_suspended_past_its_lease_lets_go_of_what_it_lost(redis, replica, answer):
    texts = streams.numbered(5)
    settings = {"leaseDuration": "2s", "maxDeliver": 1}
    sleeper, heir = replica(**settings), replica(**settings)
    asleep = take_all(redis, sleeper, texts, concurrency=1)
    running = asleep.next()
    awake = heir.subscribe(TOPIC, handler=None)

    sleeper.component.suspend()
    taken = awake.take(len(texts))
    getattr(running, answer)()
    sleeper.component.resume()
    sleeper.component.wait_for_event("warning", "lease had lapsed")
    for delivery in taken:
        delivery.ack()
    wait_until_drained(redis)
    awake.close()
    sleeper.publish(TOPIC, "marker")
    assert asleep.wait_for("marker") == ["m1", "marker"]
    assert not redis.client.exists(DEAD_LETTERS)
