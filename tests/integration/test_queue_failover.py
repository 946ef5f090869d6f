"""`subscribeType: failover`: one active member, and an orderly succession."""

import json

import pytest

from support import streams
from support.queues import TOPIC, failing, holders, member_name, wait_until_drained
from support.wait import wait_for_value

ROLES = "roles"


@pytest.fixture
def member(replica):
    def member(component=None, **settings):
        return replica(component, **{"subscribeType": "failover", **settings})

    return member


def roles(client):
    return [event["msg"] for event in client.component.events("role", topic=TOPIC)]


def announced(delivery):
    data = json.loads(delivery.data)["data"]
    return data["member"], data["active"]


def test_the_first_member_gets_everything_and_keeps_its_role(redis, member):
    first, second = member(), member()
    active, standby = first.subscribe(TOPIC), second.subscribe(TOPIC)
    member().subscribe(TOPIC).close()
    texts = streams.numbered(200)
    second.bulk_publish(TOPIC, texts)
    assert active.wait_for(*texts) == texts
    wait_until_drained(redis)
    assert standby.texts == []
    assert (roles(first), roles(second)) == (["active"], ["standing by"])


@pytest.mark.parametrize("concurrency", [1, 10])
@pytest.mark.parametrize("end", ["close", "kill", "suspend"])
def test_a_successor_delivers_all_that_is_pending_in_order_first(redis, member, end, concurrency):
    settings = {"leaseDuration": "2s", "queueDepth": 2000, "concurrency": concurrency}
    first, second = member(**settings), member(**settings)
    active, standby = first.subscribe(TOPIC, handler=None), second.subscribe(TOPIC)
    held = streams.numbered(700)  # More than one script run moves.
    first.bulk_publish(TOPIC, held)
    wait_for_value(lambda: holders(redis), {member_name(first): len(held)})

    {"close": active.close, "kill": first.component.kill, "suspend": first.component.suspend}[end]()
    fresh = streams.numbered(20, "fresh")
    second.bulk_publish(TOPIC, fresh)
    assert standby.wait_for(*held, *fresh) == held + fresh
    assert roles(second) == ["standing by", "active"]


def test_an_ordered_successor_waits_for_a_retry_of_its_predecessor(member):
    first, second = (member(concurrency=1, backOff="1s") for _ in range(2))
    active, standby = first.subscribe(TOPIC, failing(m1=1)), second.subscribe(TOPIC)
    first.bulk_publish(TOPIC, ["m1", "m2"])
    first.component.wait_for_event("retried")
    active.close()
    assert standby.wait_for("m2") == ["m1", "m2"]


def test_a_member_that_comes_back_stands_by(redis, member):
    first, second = member(leaseDuration="2s"), member(leaseDuration="2s")
    former, successor = first.subscribe(TOPIC), second.subscribe(TOPIC)
    first.component.suspend()
    wait_for_value(lambda: roles(second), ["standing by", "active"])
    first.component.resume()
    texts = streams.numbered(50)
    second.bulk_publish(TOPIC, texts)
    assert successor.wait_for(*texts) == texts
    wait_for_value(lambda: roles(first), ["active", "standing by"])
    assert former.texts == []


def test_a_stuck_member_keeps_the_role_only_until_there_is_a_standby(redis, member):
    patient = {"backOff": "50ms", "maxDeliver": 0}  # However often it times out meanwhile.
    first = member(processingTimeout="300ms", concurrency=1, **patient)
    hung = first.subscribe(TOPIC, handler=None)
    texts = streams.numbered(10)
    first.bulk_publish(TOPIC, texts)
    first.component.wait_for_event("retried")
    assert roles(first) == ["active"]

    assert member(concurrency=1, **patient).subscribe(TOPIC).wait_for(*texts) == texts
    wait_for_value(lambda: roles(first), ["active", "standing by"])
    assert hung.texts == ["m1"]


def test_nothing_is_dropped_while_members_resubscribe(redis, member):
    clients = [member(concurrency=1, leaseDuration="10m") for _ in range(2)]
    handled = []

    def handle(delivery):
        handled.append(delivery.text)
        delivery.ack()

    texts = streams.numbered(40)
    subscriptions = [client.subscribe(TOPIC, handle) for client in clients]
    for number, text in enumerate(texts):
        turn = number % 2
        subscriptions[turn].close()
        subscriptions[turn] = clients[turn].subscribe(TOPIC, handle, wait=False)
        clients[turn].publish(TOPIC, text)
    wait_until_drained(redis)
    assert list(dict.fromkeys(handled)) == texts


def test_each_joining_and_each_change_is_announced(replica, member):
    watcher = replica(consumerID="watcher").subscribe(ROLES)
    first, second = member(activeChangeTopic=ROLES), member(activeChangeTopic=ROLES)
    active = first.subscribe(TOPIC)
    event = json.loads(watcher.next().data)
    assert event["specversion"] == "1.0" and event["id"] and event["source"] and event["type"]
    assert event["data"] == {
        "topic": TOPIC,
        "group": "group",
        "active": True,
        "host": member_name(first).split(":")[1],
        "member": member_name(first),
    }
    second.subscribe(TOPIC)
    assert announced(watcher.next()) == (member_name(second), False)
    active.close()
    changes = {(member_name(first), False), (member_name(second), True)}
    assert set(map(announced, watcher.take(2))) == changes


def test_an_instance_that_subscribes_to_the_announcements_late_hears_its_role(redis, member):
    client = member(activeChangeTopic=ROLES)
    client.subscribe(TOPIC)
    wait_for_value(lambda: redis.client.xlen(ROLES), 1)
    late = client.subscribe(ROLES, deliverPolicy="live", subscribeType="shared")
    assert announced(late.next()) == (member_name(client), True)
