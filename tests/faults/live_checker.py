"""Judges `live` subscriptions that each had a group to themselves, and `concurrency: 1`."""

import collections
from dataclasses import dataclass, field

from faults.checker import Verdict
from faults.history import Step


@dataclass(frozen=True)
class Arrival:
    message: str
    answer: Step
    dropped: float | None  # The component's count of drops then. None if it went with the closing.


@dataclass
class Subscribed:
    """One subscription, from its opening to its end."""

    opened_at: int  # The length of the topic's history just before it was opened.
    arrivals: list = field(default_factory=list)


def check_live(history, subscriptions, max_deliver):
    """There must have been one publish at a time. Finds the messages that were:

    unexpected  delivered, and never published;
    replayed    delivered to a subscription that was opened after they were confirmed;
    reordered   delivered unfinished after a later one;
    uncounted   passed over between two deliveries, beyond the drops that were counted by then.

    An unconfirmed publish can be stored at any later time, so only the first check applies to it.
    """
    steps = list(history.steps)
    attempted = {message for step, message in steps if step is Step.ATTEMPTED}
    confirmed_at = {
        message: at for at, (step, message) in enumerate(steps) if step is Step.CONFIRMED
    }
    found = {"unexpected": [], "replayed": [], "reordered": [], "uncounted": []}
    deliveries = passed_over = 0
    for subscription in subscriptions:
        arrivals = list(subscription.arrivals)
        deliveries += len(arrivals)
        for message in dict.fromkeys(arrival.message for arrival in arrivals):
            if message not in attempted:
                found["unexpected"].append(message)
            elif confirmed_at.get(message, len(steps)) < subscription.opened_at:
                found["replayed"].append(message)
        passed_over += _follow(arrivals, list(confirmed_at), max_deliver, found)
    figures = {
        "confirmed": len(confirmed_at),
        "subscriptions": len(subscriptions),
        "deliveries": deliveries,
        "passed over": passed_over,
    }
    return Verdict(found, figures)


def _follow(arrivals, stream, max_deliver, found):
    """Adds one subscription's gaps and reorderings to `found`, and says how many it passed over."""
    places = {message: place for place, message in enumerate(stream)}
    finished, failures = set(), collections.Counter()
    furthest, passed_over, uncounted = None, 0, 0
    for arrival in (arrival for arrival in arrivals if arrival.message in places):
        message, place = arrival.message, places[arrival.message]
        furthest = place if furthest is None else furthest
        if place < furthest and message not in finished:
            found["reordered"].append(message)
        gap = [earlier for earlier in stream[furthest:place] if earlier not in finished]
        passed_over += len(gap)
        if gap and arrival.dropped is not None:
            counted = int(arrival.dropped - arrivals[0].dropped)
            if (excess := passed_over - counted - uncounted) > 0:
                found["uncounted"] += gap[-excess:]
                uncounted += excess
        furthest = max(furthest, place)
        failures[message] += arrival.answer is Step.FAILED
        if arrival.answer is Step.HANDLED or failures[message] >= max_deliver:
            finished.add(message)
    return passed_over
