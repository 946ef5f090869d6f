"""/metrics."""

import re

from support import queues, samples, streams
from support.wait import wait_for_value, wait_until

ORDERS = {"component": "pubsub", "topic": "orders", "group": "group"}
QUICK = {"upkeepInterval": "100ms"}
CAP = 2000


def test_the_flow_is_counted(component, replica):
    pubsub = replica(component, backOff="1ms")
    pubsub.subscribe("orders", queues.failing(m2=2))
    pubsub.bulk_publish("orders", streams.numbered(3))
    component.wait_for_metric("acked_total", 3, **ORDERS)
    assert component.metric("published_total", component="pubsub", topic="orders", group="") == 3
    assert component.metric("delivered_total", **ORDERS) == 5
    assert component.metric("retried_total", **ORDERS) == 2
    assert component.metric("dropped_total") == component.metric("faults_total") == 0


def test_counters_start_at_zero_so_that_a_rate_sees_the_first_event(component, pubsub):
    pubsub.subscribe("book")
    pubsub.publish("news", "first")
    for name in ("delivered", "acked", "retried", "claimed", "faults", "dropped"):
        assert "book" in samples.topics(component, f"{name}_total")
    assert samples.topics(component, "publish_failures_total") == {"news"}
    assert samples.topics(component, "reconnects_total") == {""}


def test_failed_publishes_and_faults(redis, component, pubsub):
    redis.client.set("orders", "not a stream")
    assert pubsub.begin("Publish", topic="orders").exception()
    assert component.metric("publish_failures_total", topic="orders") == 1
    assert component.metric("published_total") == 0
    pubsub.subscribe("orders", wait=False)
    wait_until(lambda: component.metric("faults_total", **ORDERS), "a fault")


def test_age_runs_from_the_publish(redis, component, replica):
    seconds, _ = redis.client.time()
    redis.client.xadd("orders", {"data": "old"}, id=f"{(seconds - 1000) * 1000}-0")
    replica(component).subscribe("orders").next()
    assert component.metric("message_age_seconds_count", **ORDERS) == 1
    assert 1000 <= component.metric("message_age_seconds_sum") < 3600
    buckets = [component.metric("message_age_seconds_bucket", le=le) for le in ("600", "3600")]
    assert buckets == [0, 1]


def test_drops_of_a_durable_group(redis, component, replica):
    pubsub = replica(component, maxDeliver=2, backOff="1ms", tags="wanted")
    subscription = pubsub.subscribe("orders", handler=None)
    pubsub.publish("orders", "other", tag="other")
    pubsub.publish("orders", "poison", tag="wanted")
    subscription.next().fail()
    subscription.next().fail()
    component.wait_for_metric("dropped_total", 1, reason="dead_lettered", **ORDERS)
    pubsub.publish("orders", "trimmed", tag="wanted")
    delivery = subscription.next()
    redis.client.xtrim("orders", 0, approximate=False)
    delivery.fail()
    for reason in ("filtered", "trimmed"):
        component.wait_for_metric("dropped_total", 1, reason=reason, **ORDERS)


def test_drops_of_a_live_group(redis, component, connect):
    redis.client.xgroup_create("orders", "group", "0", mkstream=True)
    streams.add(redis, "orders", "old", "older")
    pubsub = connect(component, deliverPolicy="live", maxDeliver=1, staleAfter="100ms")
    subscription = pubsub.subscribe("orders", queues.fail_all)
    pubsub.publish("orders", "poison")
    subscription.next()
    streams.add_and_take(redis, "orders", "abandoned", "stranger")
    for reason, count in {"skipped": 2, "given_up": 1, "stale": 1}.items():
        component.wait_for_metric("dropped_total", count, reason=reason, **ORDERS)


def test_a_hung_handler_is_in_flight_and_stuck_and_what_waits_for_it_lags(component, connect):
    pubsub = connect(component, concurrency=1, processingTimeout="1500ms", maxLag="1s")
    subscription = pubsub.subscribe("orders", handler=None, staleAfter="1m")
    pubsub.bulk_publish("orders", ["hung", "behind"])
    hung = subscription.next()
    component.wait_for_metric("stuck_subscriptions", 1, **ORDERS)
    assert component.metric("in_flight", **ORDERS) == 1
    assert component.metric("subscriptions", **ORDERS) == 1
    hung.ack()
    wait_until(lambda: component.metric("dropped_total", reason="lagged"), "a lagged entry")
    assert component.metric("stuck_subscriptions") == component.metric("in_flight") == 0


def test_claims_are_counted(redis, component, replica):
    replica(component, processingTimeout="100ms", redeliverInterval="100ms").subscribe("orders")
    streams.add_and_take(redis, "orders", "abandoned", "stranger")
    component.wait_for_metric("claimed_total", 1, **ORDERS)


def test_scheduled_and_expired_messages(component, connect):
    pubsub = connect(component, streamTTL="100ms", **QUICK)
    pubsub.publish("orders", "later", deliverAfter="1h")
    pubsub.publish("orders", "now")
    assert component.metric("scheduled_total", topic="orders") == 1
    component.wait_for_metric("scheduled_messages", 1, topic="orders")
    component.wait_for_metric("expired_total", 1, topic="orders")


def test_roles_and_the_figures_that_only_the_manager_has(component, replica):
    first = replica(component, subscribeType="failover", concurrency=1, queueDepth=1, **QUICK)
    subscription = first.subscribe("orders", handler=None)
    first.bulk_publish("orders", streams.numbered(10))
    subscription.next()
    for role in ("active", "janitor", "manager"):
        component.wait_for_metric("role", 1, role=role)
    second = replica(subscribeType="failover", **QUICK)
    standby = second.subscribe("orders", handler=None)

    def backlog():
        return sum(component.metric(f"group_{part}", **ORDERS) for part in ("lag", "pending"))

    component.wait_for_metric("stream_length", 10, topic="orders")
    component.wait_for_metric("group_members", 2, **ORDERS)
    wait_for_value(backlog, 10)
    assert 0 < component.metric("group_pending") < component.metric("group_lag")
    wait_until(lambda: component.metric("group_oldest_age_seconds", **ORDERS) > 0, "an age")
    assert second.component.metric("role") == 0
    assert "redisstream_group_lag" not in samples.exported(second.component)

    standby.close()
    subscription.close()
    component.wait_for_metric("alert", 1, alert="unattended_backlog", **ORDERS)
    first.subscribe("orders")
    component.wait_for_metric("alert", 0)


def test_a_closed_feed_is_in_one_more_scrape(component, pubsub):
    pubsub.subscribe("kept")
    subscription = pubsub.subscribe("book")
    subscription.close()
    component.wait_for_event("closed", topic="book")
    assert samples.topics(component, "acked_total") == {"kept", "book"}
    assert 'topic="book",group="group"' not in component.get("/metrics")[1]
    assert samples.topics(component, "acked_total") == {"kept"}


def test_topics_beyond_the_cap_are_counted_together(component, connect):
    pubsub = connect(component, disableManager=True)
    for start in range(0, CAP + 100, 100):
        calls = [pubsub.begin("Publish", topic=f"t{start + offset}") for offset in range(100)]
        assert not any(call.exception() for call in calls)
    topics = samples.topics(component, "published_total")
    assert len(topics) == CAP + 1
    assert component.metric("published_total", topic="dapr-rs:other") == 100
    assert component.metric("published_total") == CAP + 100


def test_a_topic_cannot_break_out_of_its_label(component, pubsub):
    pubsub.publish('a"b\\c\nd', "text")
    pattern = r'^redisstream_published_total\{.*topic="(.*)",group=""\} 1$'
    assert re.findall(pattern, component.get("/metrics")[1], re.MULTILINE) == [r"a\"b\\c\\x0Ad"]
