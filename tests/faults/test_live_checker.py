"""The checker of `live` finds each kind of violation, and passes what the policy allows."""

import pytest

from faults.history import History, Step
from faults.live_checker import Arrival, Subscribed, check_live

ANSWERS = {"+": Step.HANDLED, "-": Step.FAILED, "?": Step.UNANSWERED}


def judge(*subscriptions):
    """The letters a to f are confirmed in order, and the publish of x failed before them.

    A subscription is written as the last letter confirmed before it opened, or ^, and then its
    deliveries. Each has its answer as in test_checker.py, and then the count of drops: a digit,
    nothing for 0, or * for unknown.
    """
    history = History()
    history.record(Step.ATTEMPTED, "x")
    opened_at = {"^": len(history.steps)}
    for message in "abcdef":
        history.record(Step.ATTEMPTED, message)
        history.record(Step.CONFIRMED, message)
        opened_at[message] = len(history.steps)

    def arrival(word):
        return Arrival(word[0], ANSWERS[word[1]], None if word[2:] == "*" else int(word[2:] or 0))

    parsed = [
        Subscribed(opened_at[opened], [arrival(word) for word in words])
        for opened, *words in map(str.split, subscriptions)
    ]
    return check_live(history, parsed, max_deliver=2)


@pytest.mark.parametrize(
    "subscriptions",
    [
        ["^ a+ b+ c+ d+ e+ f+"],
        ["^ a+ b?", "c d+ e+", "e"],
        ["^ a- a+ b- b- c+"],
        ["^ a+ b+ a+ b+ c+"],
        ["^ a+ d+2 f+3"],
        ["^ a+5 b-5 c+6"],
        ["b c+ x+ d+"],
        ["^ a+ d?*"],
    ],
    ids=str,
)
def test_what_is_allowed(subscriptions):
    assert judge(*subscriptions).violations == {}


@pytest.mark.parametrize(
    ("subscriptions", "kind", "messages"),
    [
        (["^ a+ z+ b+"], "unexpected", "z"),
        (["b b+ c+"], "replayed", "b"),
        (["^ a+ b?", "c b+ c+ d+"], "replayed", "bc"),
        (["^ a+ c+"], "uncounted", "b"),
        (["^ a+ d+1 e+1"], "uncounted", "c"),
        (["^ a+ c+1 e+1"], "uncounted", "d"),
        (["^ a+5 c+5"], "uncounted", "b"),
        (["^ a+ c+ d+1"], "uncounted", "b"),
        (["^ a+ b- c+"], "uncounted", "b"),
        (["^ a+ c+1", "c d+ f+"], "uncounted", "e"),
        (["^ b+ a+ c+"], "reordered", "a"),
        (["^ a+ c+1 b+1"], "reordered", "b"),
        (["^ a- b+1 a+1"], "reordered", "a"),
    ],
    ids=str,
)
def test_what_is_a_violation(subscriptions, kind, messages):
    assert judge(*subscriptions).violations == {kind: (len(messages), list(messages))}


def test_counted_gaps_are_reported():
    figures = judge("^ a+ d+2", "d e- e+").figures
    assert figures == {"confirmed": 6, "subscriptions": 2, "deliveries": 4, "passed over": 2}
