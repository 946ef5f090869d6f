"""`subscribeType: key_shared`: whatever happens to an entry or to the index, its key goes on."""

import functools

import pytest

from support import keyed
from support.cli import Operator
from support.keyed import LINES, RETRIES, interleaved, series
from support.queues import TOPIC, WAITING, holders, member_name, wait_until_drained
from support.wait import wait_for_value, wait_until


@pytest.fixture
def member(replica):
    return functools.partial(replica, subscribeType="key_shared", leaseDuration="1s")


def hold_front(redis, client, count=3):
    """Has the client hold a:0 unanswered, with the rest behind it."""
    subscription = client.subscribe(TOPIC, handler=None)
    ids = keyed.add(redis, *series("a", count))
    front = subscription.next()
    wait_for_value(lambda: holders(redis), {member_name(client): 1, WAITING: count - 1})
    return subscription, front, ids


def ack_in_turn(redis, subscription, texts):
    """Each must come alone."""
    for text in texts:
        delivery = subscription.next()
        assert subscription.texts[-1] == delivery.text == text
        delivery.ack()
    wait_until_drained(redis)
    wait_for_value(lambda: redis.client.exists(LINES, RETRIES), 0)


@pytest.mark.parametrize("policy", ["all", "live"])
def test_a_killed_members_key_goes_on(redis, member, policy):
    doomed = member(deliverPolicy=policy, staleAfter="1s")
    hold_front(redis, doomed)
    survivor = member(deliverPolicy=policy, staleAfter="1s").subscribe(TOPIC, handler=None)
    doomed.component.kill()
    ack_in_turn(redis, survivor, series("a", 3)[policy == "live" :])


def test_a_group_that_is_opened_again_goes_on_in_order(redis, member):
    client = member()
    subscription, _, _ = hold_front(redis, client)
    subscription.close()
    client.component.wait_for_event("closed")
    assert not redis.client.exists(LINES)
    ack_in_turn(redis, client.subscribe(TOPIC, handler=None), series("a", 3))


def test_a_live_group_that_closes_skips_what_waited(redis, member):
    client = member(deliverPolicy="live")
    subscription, _, _ = hold_front(redis, client)
    subscription.close()
    client.component.wait_for_event("closed")
    assert sum(event["count"] for event in client.component.events("skipped")) == 3
    assert not redis.client.exists(LINES, RETRIES)


@pytest.mark.parametrize("answer", ["ack", "fail"])
def test_trimmed_entries_free_their_key_and_a_running_one_still_blocks_it(redis, member, answer):
    client = member()
    subscription, front, _ = hold_front(redis, client, 4)
    redis.client.xtrim(TOPIC, maxlen=2, approximate=False)
    keyed.add(redis, "b:0")
    subscription.next().ack()
    assert subscription.texts == ["a:0", "b:0"]
    getattr(front, answer)()
    ack_in_turn(redis, subscription, ["a:2", "a:3"])


def test_a_lost_index_is_rebuilt_before_anything_is_handed_out(redis, member):
    subscription, front, _ = hold_front(redis, member(), 1200)
    redis.client.delete(LINES)
    keyed.add(redis, "a:1200", "b:0")
    assert subscription.next().text == "b:0"
    assert redis.client.zcard(LINES) == 2 * 1202
    front.ack()
    assert subscription.next().text == "a:1"
    assert subscription.texts == ["a:0", "b:0", "a:1"]


@pytest.mark.parametrize("lost", [[LINES], [RETRIES], [LINES, RETRIES]], ids=len)
def test_a_key_whose_turn_was_lost_with_a_key_of_ours_goes_on(redis, member, lost):
    client = member()
    subscription, front, _ = hold_front(redis, client)
    client.pause()
    front.ack()
    wait_for_value(lambda: holders(redis), {WAITING: 2})
    redis.client.delete(*lost)
    client.resume()
    ack_in_turn(redis, subscription, ["a:1", "a:2"])


def test_entries_that_someone_else_acked_free_their_key(redis, member):
    subscription, _, ids = hold_front(redis, member(), 700)
    redis.client.xack(TOPIC, "group", *ids[:-2])
    ack_in_turn(redis, subscription, ["a:698", "a:699"])


def test_what_a_foreign_consumer_holds_blocks_its_key(redis, member):
    redis.client.xgroup_create(TOPIC, "group", mkstream=True)
    ids = keyed.add(redis, "a:0", "a:1", "b:0")
    redis.client.xreadgroup("group", "foreign", {TOPIC: ">"}, count=1)
    subscription = member().subscribe(TOPIC, handler=None)
    subscription.next().ack()
    assert subscription.texts == ["b:0"]
    redis.client.xack(TOPIC, "group", ids[0])
    ack_in_turn(redis, subscription, ["a:1"])


def test_a_destroyed_group_is_restored_with_its_lines(redis, member):
    client = member()
    subscription, front, _ = hold_front(redis, client)
    redis.client.xgroup_destroy(TOPIC, "group")
    client.component.wait_for_event("warning", "the group had vanished")
    wait_for_value(lambda: holders(redis), {member_name(client): 1, WAITING: 2})
    assert subscription.texts == ["a:0"]
    front.ack()
    ack_in_turn(redis, subscription, ["a:1", "a:2"])


@pytest.mark.parametrize("command", [["group delete"], ["group reset", "--to", "tail"]], ids=len)
def test_an_operators_change_leaves_no_index(rig, redis, member, command):
    client = member()
    hold_front(redis, client)
    client.component.kill()
    operator = Operator(rig, redis)
    wait_until(lambda: operator("inspect", TOPIC)["members"] == [], "the lease to lapse")
    assert redis.client.exists(LINES)
    operator(command[0], TOPIC, *command[1:], "--yes")
    assert not redis.client.exists(LINES)


def test_a_late_success_keeps_the_key_blocked_while_another_member_has_the_entry(redis, member):
    slow = member(processingTimeout="300ms", backOff="1ms")
    other = member(backOff="1ms")
    other.pause()
    hung, front, _ = hold_front(redis, slow)
    subscription = other.subscribe(TOPIC, handler=None)
    other.resume()
    copy = subscription.next()
    slow.pause()
    front.ack()
    wait_until(lambda: redis.client.keys("*:notes:*"), "the success to be noted")
    assert holders(redis) == {member_name(other): 1, WAITING: 2}
    copy.fail()  # The success still counts.
    ack_in_turn(redis, subscription, ["a:1", "a:2"])
    assert hung.texts == ["a:0"]


def test_a_full_redis_is_drained_in_order(redis, member):
    texts = interleaved(keys=3, each=50)
    client = member()
    client.pause()
    subscription = client.subscribe(TOPIC)
    keyed.add(redis, *texts)
    redis.client.config_set("maxmemory", 1)
    client.resume()
    assert keyed.by_key(subscription.wait_for(*texts)) == keyed.by_key(texts)
    wait_until_drained(redis)


def test_a_shared_group_becomes_key_shared_with_entries_pending(redis, replica, member):
    keyed.add(redis, *series("a", 5))
    before = replica(leaseDuration="1s")
    before.subscribe(TOPIC, handler=None).take(5)
    before.component.kill()
    ack_in_turn(redis, member().subscribe(TOPIC, handler=None), series("a", 5))


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_key_shared_group_becomes_shared_with_entries_pending(redis, replica, member, ending):
    before = member()
    hold_front(redis, before, 600)
    after = replica(leaseDuration="1s").subscribe(TOPIC)
    getattr(before.component, ending)()
    after.wait_for(*series("a", 600))
    wait_until_drained(redis)
    wait_for_value(lambda: redis.client.exists(LINES, RETRIES), 0)
