"""How many requests upkeep makes for idle topics. The periods are shorter than the defaults, so the
budgets are for each interval: 0.65 requests a second are 6.5 of them."""

import collections
import time

import pytest

from support import streams, upkeep
from support.crowds import leave_topics
from support.upkeep import REGISTRY, TOPIC
from support.upkeep_requests import Monitor
from support.wait import wait_for_value, wait_until

PERIODS = {"leaseDuration": "1s", "upkeepInterval": "1s"}
STEADY = {"leaseDuration": "20s", "upkeepInterval": "500ms"}


def counts_per_interval(redis, intervals, interval):
    with Monitor(redis) as monitor:
        start = time.monotonic()
        time.sleep(intervals * interval)
        requests = monitor.requests()
        elapsed = (time.monotonic() - start) / interval
    counts = collections.Counter(request.kind for request in requests if request.kind)
    return collections.Counter({kind: count / elapsed for kind, count in counts.items()})


@pytest.mark.parametrize("limit", [{}, {"streamTTL": "1h", "trimAcked": True}], ids=["none", "set"])
def test_one_pod_with_one_idle_topic(redis, replica, limit):
    client = replica(**PERIODS, **limit)
    client.subscribe(TOPIC)
    upkeep.holder([client], "janitor")
    counts = counts_per_interval(redis, 8, 1)
    assert {"election", "listing", "visit", "janitor"} <= set(counts)
    assert counts.total() <= 6.5, counts


def test_the_manager_visits_few_of_many_quiet_topics_and_soon_notices_one_in_use(redis, replica):
    leave_topics(redis, 10_000)
    manager = upkeep.holder([replica(**STEADY)], "manager")
    with Monitor(redis) as monitor:
        listings = []
        first_page = f'"HSCAN" "{REGISTRY}topics" "0"'
        wait_until(
            lambda: (
                listings.extend(r for r in monitor.requests() if first_page in r.line)
                or len(listings) > 1
            ),
            "the first round to end",
        )
    counts = counts_per_interval(redis, 6, 0.5)
    assert 0 < counts["visit"] <= 240 and counts["listing"] <= 22, counts

    # A turn comes once in 50 rounds, so most of these can only be visited for their news.
    topics = {f"topic{number}" for number in range(1, 21)}
    publisher = replica(**STEADY, disableManager=True)
    with Monitor(redis) as monitor:
        for topic in topics:
            publisher.publish(topic, "news")
        unnoted, rounds = set(topics), 0
        while topics and rounds < 3:
            for request in monitor.requests():
                if '"if_listed"' in request.line:
                    unnoted = {topic for topic in unnoted if f'"{topic}"' not in request.line}
                rounds += not unnoted and first_page in request.line
                if request.kind == "visit":
                    topics = {topic for topic in topics if f'"{topic}"' not in request.line}
    assert not topics
    assert not manager.component.events("fault")


def test_a_hundred_thousand_topics_that_have_a_limit(redis, replica):
    leave_topics(redis, 100_000)
    upkeep.holder([replica(**STEADY)], "manager")
    with Monitor(redis) as monitor:
        visits = []
        wait_until(
            lambda: (
                visits.extend(r for r in monitor.requests() if r.kind == "visit")
                or len(visits) >= 2_000
            ),
            "the visits that a new manager makes at once",
        )
    counts = counts_per_interval(redis, 6, 0.5)
    assert counts["listing"] > 0 and counts.total() <= 1_100, counts


def test_idle_janitors_of_many_topics_sleep_until_there_is_work(redis, replica):
    client = replica(**STEADY, disableManager=True, trimAcked=True, maxReaders=1)
    topics = streams.numbered(300, "topic")
    for topic in topics:
        client.subscribe(topic, wait=False)
    client.component.wait_for_event("opened", times=len(topics))
    counts = counts_per_interval(redis, 6, 0.5)
    assert counts["janitor"] < 20, counts
    # Each topic is announced once in 30 intervals, and they did not wait for one another.
    assert 0 < counts["announcement"] < 25 and counts["registration"] <= 10, counts


def test_a_sleeping_janitor_wakes_for_a_message_and_for_its_age(redis, replica):
    settings = {"leaseDuration": "2s", "upkeepInterval": "2s", "disableManager": True}
    client = replica(**settings, streamTTL="6s")
    for topic in streams.numbered(201, "topic"):
        client.subscribe(topic, wait=False)
    client.component.wait_for_event("opened", times=201)
    subscription = client.subscribe(TOPIC)
    streams.add(redis, TOPIC, "from another client")
    subscription.next()
    wait_for_value(lambda: client.component.metric("expired_total", topic=TOPIC), 1)
