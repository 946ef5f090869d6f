"""deliverAfter and deliverAt."""

import grpc
import pytest

from support import streams, upkeep
from support.calls import refusal
from support.upkeep import QUICK, REGISTRY, TOPIC
from support.wait import wait_for_value


@pytest.fixture
def client(replica):
    return replica(**QUICK)


@pytest.mark.parametrize("key", ["deliverAfter", "DELIVERAFTER", "deliverAt"])
def test_a_message_arrives_no_earlier_than_asked_and_without_its_delay(redis, client, key):
    subscription = client.subscribe(TOPIC)
    due = upkeep.now() + 700
    delay = upkeep.rfc3339(due, hours_east=-7) if key == "deliverAt" else " 0.7s "
    client.publish(TOPIC, b"\x00\xff", colour="red", **{key: delay})
    delivery = subscription.next()
    assert (delivery.data, delivery.metadata) == (b"\x00\xff", {"colour": "red"})
    ((entry_id, _),) = redis.client.xrange(TOPIC)
    assert upkeep.millis(entry_id) >= due


def test_a_delayed_entry_is_stored_like_any_other(redis, replica):
    client = replica(**QUICK, noLocal=True)
    for metadata in ({}, {"tag": "a"}):
        redis.client.delete(TOPIC)
        client.publish(TOPIC, "", **metadata)
        client.publish(TOPIC, "", **metadata, deliverAfter="10ms")
        upkeep.wait_for_length(redis, 2)
        (_, at_once), (_, delayed) = redis.client.xrange(TOPIC)
        assert list(delayed.items()) == list(at_once.items())


def test_messages_outlive_their_publisher_and_come_in_due_order(redis, replica):
    publisher = replica(**QUICK, disableManager=True)
    texts = streams.numbered(350)
    # Each group is longer than one step, and is due before the group that was published before it.
    start = upkeep.now() + 3_000
    for group, due in ((texts[230:], start + 2), (texts[110:230], start + 1), (texts[:110], start)):
        publisher.bulk_publish(TOPIC, group, deliverAt=upkeep.rfc3339(due))
    assert publisher.component.metric("scheduled_total") == len(texts)
    publisher.component.kill()

    manager = replica(**QUICK)
    manager.component.wait_for_metric("published_total", len(texts), topic=TOPIC)
    assert streams.stored(redis, TOPIC) == texts
    assert not redis.client.exists(upkeep.key("schedule"), upkeep.key("bodies"))
    wait_for_value(lambda: redis.client.zcard(REGISTRY + "due"), 0)


def test_a_sooner_message_overtakes_and_needs_no_round(redis, replica):
    client = replica(upkeepInterval="1h", leaseDuration="1h")
    client.publish(TOPIC, "distant", deliverAfter="365d")
    client.bulk_publish(TOPIC, [("c", {"deliverAfter": "900"}), ("b", {"deliverAfter": "1"}), "a"])
    upkeep.wait_for_length(redis, 3)
    assert streams.stored(redis, TOPIC) == ["a", "b", "c"]


def test_more_due_topics_than_one_step_takes(redis, replica):
    publisher = replica(**QUICK, disableManager=True)
    topics = streams.numbered(130, "topic")
    for topic in topics:
        publisher.publish(topic, "a", deliverAfter="1ms")
    replica(upkeepInterval="1h").component.wait_for_metric("published_total", len(topics))
    assert all(streams.stored(redis, topic) == ["a"] for topic in topics)


@pytest.mark.parametrize(
    "delay", [{"deliverAt": "2001-01-01T00:00:00Z"}, {"deliverAfter": 0}, {"deliverAfter": "-5s"}]
)
def test_a_time_in_the_past_publishes_at_once(redis, replica, delay):
    replica(disableManager=True).publish(TOPIC, "now", **delay)
    assert [fields for _, fields in redis.client.xrange(TOPIC)] == [{"data": "now"}]


def test_a_bad_delay_fails_the_publish_with_the_reason(redis, client):
    for delay, reason in [
        ({"deliverAfter": "soon"}, "expected a duration"),
        ({"deliverAfter": "366d"}, "more than 365 days"),
        ({"deliverAt": "1893456000"}, "expected an RFC 3339 time"),
        ({"deliverAt": "2030-02-30T00:00:00Z"}, "expected an RFC 3339 time"),
        ({"deliverAt": "9999-01-01T00:00:00Z"}, "more than 365 days"),
        ({"deliverAt": "2001-01-01T00:00:00Z", "deliverAfter": "1s"}, "both set"),
    ]:
        for error in (
            refusal(client.publish, TOPIC, "a", **delay),
            refusal(client.bulk_publish, TOPIC, ["good", ("bad", delay)]),
        ):
            assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
            assert reason in error.details()
    assert not redis.client.exists(TOPIC, upkeep.key("schedule"))


def test_a_topic_that_is_no_stream_is_refused_and_not_registered(redis, client):
    redis.client.set(TOPIC, "text")
    assert "WRONGTYPE" in refusal(client.publish, TOPIC, "a", deliverAfter="1s").details()
    assert upkeep.own_keys(redis) <= {REGISTRY + "registry"}


def test_a_topic_that_cannot_be_written_keeps_its_messages_and_holds_up_no_other(redis, replica):
    publisher = replica(**QUICK, disableManager=True)
    publisher.publish(TOPIC, "kept", deliverAfter="1ms")
    redis.client.set(TOPIC, "text")
    component = replica(**QUICK).component
    component.wait_for_event("fault", "cannot produce")
    publisher.publish("other", "a", deliverAfter="3s")
    publisher.component.kill()  # Or it would stand in for the manager.
    upkeep.wait_for_length(redis, 1, "other")
    component.wait_for_metric("published_total", 1, topic="other")
    assert not component.events("recovered", "cannot produce")

    redis.client.delete(TOPIC)
    component.wait_for_event("recovered", "cannot produce")
    assert streams.stored(redis, TOPIC) == ["kept"]


def test_a_full_redis_refuses_new_delays_and_delivers_the_old(redis, replica):
    publisher = replica(**QUICK, disableManager=True)
    publisher.publish(TOPIC, "kept", deliverAfter="1ms")
    redis.client.config_set("maxmemory", 1)
    assert "OOM" in refusal(publisher.publish, TOPIC, "refused", deliverAfter="1ms").details()
    replica(**QUICK).component.wait_for_metric("published_total", 1, topic=TOPIC)
    assert streams.stored(redis, TOPIC) == ["kept"]
    assert not redis.client.exists(upkeep.key("schedule"), upkeep.key("bodies"))
    redis.client.config_set("maxmemory", 0)


def test_a_topic_stays_listed_while_its_first_message_is_on_its_way(rig, redis, client, replica):
    upkeep.holder([client], "manager")
    proxy = rig.proxy(redis)
    publisher = replica(disableManager=True, **proxy.settings)
    registration = proxy.drop_reply(reply_has="managed")
    publish = publisher.begin("Publish", topic=TOPIC, data=b"a", metadata={"deliverAfter": "1ms"})
    registration.wait()
    upkeep.wait_for_rounds(redis, client)
    assert TOPIC in upkeep.registered(redis)
    publisher.component.kill()
    assert publish.exception()
    redis.client.hset(upkeep.key("state"), "scheduling", upkeep.now())
    wait_for_value(lambda: TOPIC in upkeep.registered(redis), False)


def test_a_lost_reply_does_not_produce_a_message_twice(rig, redis, replica):
    proxy = rig.proxy(redis)
    client = replica(**QUICK, **proxy.settings)
    fault = proxy.cut_reply(reply_has="produced")
    client.publish(TOPIC, "once", deliverAfter="10ms")
    fault.wait()
    replica(**QUICK).publish(TOPIC, "marker", deliverAfter="10ms")
    wait_for_value(lambda: streams.stored(redis, TOPIC), ["once", "marker"])


def test_a_round_finds_messages_whose_due_time_was_never_noted(redis, replica):
    replica(**QUICK, disableManager=True).publish(TOPIC, "found", deliverAfter="1ms")
    redis.client.delete(REGISTRY + "due")
    replica(**QUICK)
    upkeep.wait_for_length(redis, 1)


def test_evicted_bodies_are_counted(redis, replica):
    replica(**QUICK, disableManager=True).bulk_publish(TOPIC, ["a", "b"], deliverAfter="1ms")
    redis.client.delete(upkeep.key("bodies"))
    replica(**QUICK).component.wait_for_metric("dropped_total", 2, reason="trimmed", topic=TOPIC)
    assert streams.stored(redis, TOPIC) == []
