"""The checker finds each kind of violation, and passes what at-least-once delivery allows."""

import pytest

from faults.checker import DeadLetter, Span, check
from faults.history import History, Step

ANSWERS = {"+": Step.HANDLED, "-": Step.FAILED, "?": Step.UNANSWERED}


def judge(deliveries, confirmed="abc", unconfirmed="", dead="", ordered=True, endings=()):
    """A message is a letter. A delivery adds + if handled, - if failed, and ? if unanswered.

    A dead letter's original lived from 10 to 20. `endings` are moments.
    """
    history = History()
    history.record(Step.ATTEMPTED, *unconfirmed, *confirmed)
    history.record(Step.CONFIRMED, *confirmed)
    for message, answer in deliveries.split():
        history.record(ANSWERS[answer], message)
    letters = [DeadLetter(message, Span(10, 20)) for message in dead]
    spans = [Span(moment, moment) for moment in endings]
    return check(history, letters, max_deliver=2, ordered=ordered, endings=spans)


@pytest.mark.parametrize(
    ("deliveries", "options"),
    [
        ("a+ b+ c+", {}),
        ("a? a- a+ b+ c+", {}),
        ("a+ b+ a+ b+ c+", {}),
        ("a+ b- b- c+", {"dead": "b"}),
        ("a+ b- b- c+ b-", {"dead": "bb"}),
        ("a+ b+ c+", {"unconfirmed": "x"}),
        ("a+ b+ x+ c+", {"unconfirmed": "x"}),
        ("c+ a- b+ a+", {"ordered": False}),
        ("a+ b? b? b? b? b- c+", {"dead": "b", "endings": [10, 12, 13, 20]}),
        ("a+ c+", {"dead": "b", "endings": [11, 12, 13, 14, 15]}),
    ],
)
def test_what_is_allowed(deliveries, options):
    assert judge(deliveries, **options).violations == {}


@pytest.mark.parametrize(
    ("deliveries", "options", "kind", "message"),
    [
        ("a+ c+", {}, "lost", "b"),
        ("a+ b? c+", {}, "lost", "b"),
        ("a+ b- b- c+", {}, "lost", "b"),
        ("a+ b+ c+ x?", {}, "unexpected", "x"),
        ("a+ b+ c+ x- x-", {"dead": "x"}, "unexpected", "x"),
        ("a+ b? b- c+", {"dead": "b"}, "premature", "b"),
        ("a+ b- c+", {"dead": "b", "endings": [11, 12, 13]}, "premature", "b"),
        ("a+ c+", {"dead": "b", "endings": [11, 12, 13, 14]}, "premature", "b"),
        ("a+ b- c+", {"dead": "b", "endings": [9, 11, 12, 13, 21]}, "premature", "b"),
        ("a+ c+", {"endings": [11, 12, 13, 14, 15]}, "lost", "b"),
        ("a+ c+ b+", {}, "reordered", "c"),
        ("a- b+ a+ c+", {}, "reordered", "b"),
        ("a? b? a+ b+ c+", {}, "reordered", "b"),
        ("a+ b- c+ b-", {"dead": "b"}, "reordered", "c"),
    ],
)
def test_what_is_a_violation(deliveries, options, kind, message):
    assert judge(deliveries, **options).violations == {kind: (1, [message])}


def test_duplicates_and_unconfirmed_arrivals_are_reported():
    figures = judge("a+ a+ a+ b- b- x+ c+", unconfirmed="xy", dead="bb").figures
    assert figures == {
        "attempted": 5,
        "confirmed": 3,
        "deliveries": 7,
        "handled": 3,
        "dead-lettered": 1,
        "unconfirmed but finished": 1,
        "duplicates": 2,
        "duplicate dead letters": 1,
        "lost": 0,
    }
