"""What the log's lines and the metrics' labels look like to the person on call."""

import re

from support import streams
from support.wait import wait_until


def test_text_lines_start_with_the_topic_and_double_no_word(rig, redis, connect):
    component = rig.component("--log-format=text", "--log-level=debug")
    client = connect(component, deliverPolicy="live", concurency=1)
    subscription = client.subscribe("book", wait=False)
    wait_until(lambda: " opened: " in component.log(), "the line for the opening")
    client.publish("book", "fresh")
    component.wait_for_metric("acked_total", 1)
    subscription.close()
    scope = 'topic="book" group="group" component="pubsub"'
    wait_until(lambda: f" info {scope} closed\n" in component.log(), "the line for the close")

    lines = [line.split(" ", 1)[1] for line in component.log().splitlines()]
    assert any(line.startswith(f"info {scope} opened: live") for line in lines)
    assert any(line.startswith('warning component="pubsub" unknown key') for line in lines)
    assert any(re.fullmatch(rf'debug {scope} acked (id="\S+" )?count=1', line) for line in lines)
    assert [line for line in lines if re.search(r"\b(\w+):? \1\b", line)] == []
    assert all(line.split()[1].startswith("topic=") for line in lines if "topic=" in line)


def test_an_ordinary_live_reopen_logs_no_warning(redis, pubsub, component):
    pubsub.subscribe("book").close()
    component.wait_for_event("closed")
    streams.add(redis, "book", "missed")
    pubsub.subscribe("book")
    assert component.wait_for_event("skipped", topic="book", count=1)["level"] == "info"
    assert [event for event in component.events() if event["level"] != "info"] == []


def test_control_characters_in_labels_are_escaped_and_names_stay_apart(component, pubsub):
    for topic in ["a\x1b[2J\r\x7f\u0085", "b\x01", r"b\x01", "é"]:
        pubsub.publish(topic, "text")
    topics = {labels["topic"] for labels, _ in component.samples("published_total")}
    # The format doubles each backslash.
    assert topics == {r"a\\x1B[2J\\x0D\\x7F\\xC2\\x85", r"b\\x01", r"b\\x5Cx01", "é"}
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", component.get("/metrics")[1])
