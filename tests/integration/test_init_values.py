"""Init: how values are read, as the log and the error show it."""

import re

import pytest

from support.calls import refusal
from support.wait import wait_until


def effective(component, key):
    """The value in the line that lists the settings."""
    line = component.wait_for_event(containing="leaseDuration")["msg"]
    return re.search(rf"\b{key}=([^ ,]+)", line)[1]


@pytest.mark.parametrize(
    ("given", "understood"),
    [
        ("30s", "30s"),
        ("30000", "30s"),
        ("5000ms", "5s"),
        ("60", "60ms"),
        ("0", "off"),
        ("-1", "off"),
        ("", "1m"),
        ("30d", "30d"),
    ],
)
def test_durations(connect, component, given, understood):
    connect(component, processingTimeout=given)
    assert effective(component, "processingTimeout") == understood
    assert bool(component.events("warning", "processingTimeout")) == (given == "60")


@pytest.mark.parametrize("given", ["True", "yes", "on"])
def test_booleans(connect, component, given):
    connect(component, noLocal=given)
    assert effective(component, "noLocal") == "true"


def test_zero_means_the_default_where_a_setting_cannot_be_off(connect, component):
    connect(component, readTimeout=0)
    assert effective(component, "readTimeout") == "2s"
    component.wait_for_event("warning", "readTimeout")


@pytest.mark.parametrize(
    ("key", "value", "accepted"),
    [("staleAfter", "abc", "30s"), ("deliverPolicy", "latest", "live"), ("noLocal", "2", "true")],
)
def test_a_bad_value_fails_with_key_value_and_what_is_accepted(
    connect, component, key, value, accepted
):
    details = refusal(connect, component, **{key: value}).details()
    assert key in details
    assert value in details
    assert accepted in details


def test_an_unknown_key_gets_one_warning_with_the_nearest(connect, component):
    connect(component, deliverPolicy="live", staleAftr="1s", poolSize=2, allowedTopics="book")
    (warning,) = component.events("warning")
    assert "staleAftr" in warning["msg"]
    assert "staleAfter" in warning["msg"]


@pytest.mark.parametrize(
    ("key", "home"), [("partitionKey", "each publish"), ("memoryBudget", "--memory-budget")]
)
def test_a_name_that_is_no_setting_is_told_where_it_belongs(connect, component, key, home):
    connect(component, deliverPolicy="live", **{key: "1"})
    (warning,) = component.events("warning")
    assert home in warning["msg"]


@pytest.mark.parametrize(
    ("group", "policy", "warned"),
    [("orders", "", True), ("orders", "live", False), ("gateway-7d9f8b6c5-x2v4q", "", False)],
)
def test_a_shared_group_is_warned_of_the_default_policy(connect, component, group, policy, warned):
    connect(component, consumerID=group, deliverPolicy=policy)
    assert bool(component.events("warning", "deliverPolicy")) == warned


def test_a_bad_subscription_value_delivers_nothing_and_says_so(pubsub, component):
    bad = pubsub.subscribe("book", wait=False, staleAfter="abc")
    component.wait_for_event(containing="abc", topic="book")
    wait_until(lambda: "staleAfter" in component.get("/readyz")[1], "readiness to give the reason")
    assert not component.ready()

    good = pubsub.subscribe("book", consumerID="other")
    pubsub.publish("book", "hello")
    good.wait_for("hello")
    assert (bad.texts, bad.ended) == ([], None)
    bad.close()
    wait_until(component.ready, "readiness")
