"""P1 and P2: where a subscription starts."""

import time

from support import streams
from support.wait import wait_until


def test_a_backlog_is_skipped_counted_and_not_deleted(redis, pubsub, component):
    streams.add(redis, "book", *streams.numbered(3000))
    redis.client.xgroup_create("book", "group", "0")
    redis.client.xreadgroup("group", "gone", {"book": ">"}, count=2500)

    subscription = pubsub.subscribe("book")
    pubsub.publish("book", "fresh")
    assert subscription.wait_for("fresh") == ["fresh"]
    streams.wait_until_acked(redis, "book")
    assert redis.client.xlen("book") == 3001
    component.wait_for_metric("dropped_total", 3000, reason="skipped")
    assert component.events("skipped", topic="book", group="group")


def test_the_log_gives_the_id_that_undoes_a_skip(redis, pubsub, component):
    handled, *_ = streams.add(redis, "book", "handled", "missed", "missed too")
    redis.client.xgroup_create("book", "group", handled)
    pubsub.subscribe("book")
    component.wait_for_event("skipped", containing=handled)


def test_positioning_keeps_the_lag_that_autoscalers_read(redis, pubsub):
    streams.add(redis, "book", "old", "older")
    subscription = pubsub.subscribe("book")
    # Redis 6.2 has neither field.
    (group,) = redis.client.xinfo_groups("book")
    assert (group.get("entries-read", 2), group.get("lag", 0)) == (2, 0)
    assert subscription.texts == []


def test_a_publish_right_after_opening_is_delivered(redis, pubsub):
    for number in range(100):
        topic = f"book{number}"
        streams.add(redis, topic, "old")
        subscription = pubsub.open_stream()
        subscription.name_topic(topic)
        pubsub.publish(topic, "fresh")
        assert subscription.wait_for("fresh") == ["fresh"]
        subscription.close()


def test_a_stream_that_never_names_its_topic_does_not_stop_publishing(redis, pubsub):
    pubsub.open_stream()
    for text in streams.numbered(3):
        pubsub.publish("book", text)
    assert streams.stored(redis, "book") == streams.numbered(3)


def test_the_order_of_opening_and_publishing_survives_flushed_scripts(redis, pubsub):
    for number in range(20):
        redis.client.script_flush()
        subscription = pubsub.subscribe(f"book{number}", wait=False)
        pubsub.publish(f"book{number}", "fresh")
        subscription.wait_for("fresh")


def test_opening_while_redis_is_unreachable_starts_at_the_moment_of_opening(
    rig, redis, connect, component
):
    proxy = rig.proxy(redis)
    timeouts = {"dialTimeout": "500ms", "readTimeout": "500ms", "writeTimeout": "500ms"}
    pubsub = connect(component, **proxy.settings, **timeouts)
    streams.add(redis, "book", "before")
    time.sleep(0.5)  # The start is only as exact as the clocks allow.
    proxy.go_silent(new_connections_too=True)

    subscription = pubsub.subscribe("book", wait=False)
    component.wait_for_event("fault", topic="book")
    streams.add(redis, "book", "while away")
    proxy.heal()
    component.wait_for_event("opened", topic="book")
    streams.add(redis, "book", "after")
    assert subscription.wait_for("after") == ["while away", "after"]


def test_nothing_is_delivered_until_positioning_succeeds(redis, connect, component):
    streams.add(redis, "book", "old")
    redis.client.xgroup_create("book", "group", "0")
    redis.client.execute_command("ACL SETUSER app on >secret ~* +@all")
    pubsub = connect(component, redisUsername="app", redisPassword="secret")
    redis.client.execute_command("ACL SETUSER app -xgroup")

    subscription = pubsub.subscribe("book", wait=False)
    component.wait_for_event("fault", topic="book")
    wait_until(lambda: not component.ready(), "readiness to report it")
    redis.client.execute_command("ACL SETUSER app +xgroup")
    pubsub.publish("book", "fresh")
    assert subscription.wait_for("fresh") == ["fresh"]


def test_a_lost_reply_to_the_positioning_skips_nothing_more(rig, redis, connect, component):
    proxy = rig.proxy(redis)
    pubsub = connect(component, **proxy.settings, readTimeout="500ms", writeTimeout="500ms")
    pubsub.subscribe("scripts are loaded now")
    streams.add(redis, "book", "old")

    # The first request that names the group is the one that joins it.
    fault = proxy.drop_reply(request_has="joining")
    subscription = pubsub.subscribe("book", wait=False, consumerID="joining")
    fault.wait()
    assert [group["name"] for group in redis.client.xinfo_groups("book")] == ["joining"]
    streams.add(redis, "book", "fresh")
    assert subscription.wait_for("fresh") == ["fresh"]


def test_each_group_gets_its_own_copy(pubsub):
    subscriptions = [pubsub.subscribe("book"), pubsub.subscribe("book", consumerID="other")]
    pubsub.bulk_publish("book", streams.numbered(20))
    for subscription in subscriptions:
        assert subscription.wait_for("m20") == streams.numbered(20)


def test_an_entry_whose_id_was_ahead_is_not_replayed_once_the_clock_has_passed_it(redis, pubsub):
    first = pubsub.subscribe("book", handler=None)
    ahead = int(time.time() * 1000) + 1000
    redis.client.xadd("book", {"data": "old"}, id=f"{ahead}-0")
    first.next()
    redis.suspend()
    second = pubsub.subscribe("book", wait=False)
    wait_until(lambda: time.time() * 1000 > ahead + 100)
    redis.resume()
    pubsub.publish("book", "fresh")
    first.close()
    assert second.wait_for("fresh") == ["fresh"]
    streams.wait_until_acked(redis, "book")
    assert second.texts == ["fresh"]
