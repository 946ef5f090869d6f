"""Every route, metric and log event that a release shows is still shown.

Each binary is put through the same situations, and the two are then compared.
"""

import re

from support import programs, streams, upkeep
from support.queues import fail_all
from support.wait import wait_until

ROUTES = ["/healthz", "/readyz", "/metrics"]
# These are all the events of the oldest release. The first kind happens on a topic of its name.
# fmt: off
TOPIC_EVENTS = [
    "acked", "filtered", "stuck", "dead_lettered", "given_up", "stale", "lagged", "skipped",
    "claimed", "scheduled", "publish_failed", "trimmed",
]
OTHER_EVENTS = [
    "published", "delivered", "retried", "expired", "fault", "recovered", "reconnected", "warning",
    "notice", "role", "alert_raised", "alert_cleared", "opened", "closed",
]
# fmt: on
ALERTS = ["unattended_backlog", "dead_letters", "unread_trimmed", "trim_blocked"]
METRIC_COUNT = 24
# The labels whose values are the component's words, and not the user's.
FIXED_LABELS = ("reason", "role", "le")


def provoke_deliveries(redis, client):
    """Each topic is named after what happens on it."""
    live = {"deliverPolicy": "live"}
    subscriptions = {
        "acked": {"subscribeType": "failover"},
        "filtered": {"tags": "other"},
        "stuck": {"handler": None, "processingTimeout": "100ms"},
        "dead_lettered": {"handler": fail_all, "maxDeliver": 2},
        "given_up": {"handler": fail_all, "maxDeliver": 1, **live},
        "stale": {"handler": fail_all, "staleAfter": "100ms", "backOff": "1s", **live},
    }
    for topic, options in subscriptions.items():
        client.subscribe(topic, **options)
        client.publish(topic, "message")

    client.subscribe("lagged", maxLag="1s", **live)
    redis.client.xadd("lagged", {"data": "old"}, id="1-0")

    upkeep.leave_group(redis, client, "group", "skipped", **live)
    streams.add(redis, "skipped", "missed")
    client.subscribe("skipped", **live)

    redis.client.xgroup_create("claimed", "group", mkstream=True)
    streams.add_and_take(redis, "claimed", "abandoned", "foreign")
    client.subscribe("claimed", processingTimeout="1s")

    client.publish("scheduled", "message", deliverAfter="1h")
    redis.client.set("publish_failed", "not a stream")
    client.begin("Publish", topic="publish_failed", data=b"message").exception()


def provoke_upkeep(redis, client):
    """The client has `maxLenApprox: 1` and `trimAcked`."""
    upkeep.leave_group(redis, client, "away", "trimmed")
    for number in range(1, 4):  # Old enough for trimAcked to want them.
        redis.client.xadd("trimmed", {"data": "old"}, id=f"{number}-0")


def events_shown(component, events, **matching):
    """Waits for each event, and gives the level and the fields of its first line."""
    shown = set()
    for event in events:
        line = component.wait_for_event(event, **matching)
        # Where any of several topics may come first, so may a line about none.
        fields = line.keys() if matching else line.keys() - {"component", "topic", "group", "id"}
        shown |= {(event, field, type(line[field]).__name__) for field in fields}
        shown.add((event, "level", line["level"]))
    return shown


def metrics_shown(component):
    for role in ("active", "janitor", "manager"):
        wait_until(lambda role=role: component.metric("role", role=role), f"the role {role}")
    component.wait_for_metric("alert", 1, alert="unattended_backlog", group="away")
    text = component.get("/metrics")[1]
    shown = {("type", *found) for found in re.findall(r"^# TYPE (\w+) (\w+)$", text, re.MULTILINE)}
    for series, labels in re.findall(r"^(\w+)\{(.*)\} ", text, re.MULTILINE):
        for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
            shown.add((series, label, value if label in FIXED_LABELS else ""))
    return shown


def surface(rig, program):
    redis = rig.redis(aof=True)
    component = rig.component("--log-level", "debug", program=program)
    shown = {("before Init", route, component.get(route)[0]) for route in ROUTES}

    periods = {"upkeepInterval": "100ms", "redeliverInterval": "100ms"}
    settings = {**redis.settings, **periods, "deliverPolicy": "all"}
    client = rig.instance(component, settings, misspelt="draws a warning")
    limited = rig.instance(component, settings, "limited", maxLenApprox=1, trimAcked=True)
    client.ping()
    client.pause()
    client.resume()
    shown |= {("feature", feature) for feature in client.features()}
    for route in ROUTES:
        wait_until(lambda route=route: component.get(route)[0] == 200, f"200 from {route}")

    provoke_deliveries(redis, client)
    provoke_upkeep(redis, limited)
    for event in TOPIC_EVENTS:
        shown |= events_shown(component, [event], topic=event)
    for alert in ALERTS:
        component.wait_for_event("alert_raised", alert)
    shown |= metrics_shown(component)

    redis.kill()
    component.wait_for_event("fault")
    redis.start()
    return shown | events_shown(component, OTHER_EVENTS)


def test_routes_metrics_and_log_events_are_all_still_there(rig, release):
    old = surface(rig, release.program)
    assert len([fact for fact in old if fact[0] == "type"]) >= METRIC_COUNT
    # A skip that `live` was asked for is now logged as information.
    assert old - surface(rig, programs.component()) == {("skipped", "level", "warning")}
