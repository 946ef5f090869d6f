"""Judges the history of a queue that has been drained."""

import collections
import itertools
from dataclasses import dataclass

from faults.history import Step

DELIVERIES = (Step.HANDLED, Step.FAILED, Step.UNANSWERED)
# An entry's delivery may be cut short this often for free. Each further ending is an attempt.
FREE_ENDINGS = 3


@dataclass(frozen=True)
class Span:
    """A stretch of time, in Unix milliseconds."""

    first: int
    last: int

    def overlaps(self, other):
        return self.first <= other.last and other.first <= self.last


@dataclass(frozen=True)
class DeadLetter:
    message: str
    life: Span  # From when the original was stored until the letter was.


@dataclass
class Verdict:
    found: dict  # For each kind of violation, the messages that show it.
    figures: dict  # Duplicates among them: at-least-once delivery allows those.

    @property
    def violations(self):
        """The kinds that occurred, each with its count and its first few messages."""
        return {kind: (len(found), found[:10]) for kind, found in self.found.items() if found}


def check(history, dead_letters, max_deliver, ordered=False, endings=()):
    """Finds the messages that were:

    lost        confirmed, and neither handled nor dead-lettered;
    unexpected  delivered or dead-lettered, and never published;
    premature   dead-lettered with attempts left;
    reordered   delivered before the one ahead was finished. This needs `ordered`, and one publish
                at a time.

    `endings` has a Span for each time that a subscription closed, or a member died or may have lost
    its lease.
    """
    attempted = set(history.messages(Step.ATTEMPTED))
    confirmed = history.messages(Step.CONFIRMED)
    handled = history.messages(Step.HANDLED)
    failures = collections.Counter(history.messages(Step.FAILED))
    delivered = history.messages(*DELIVERIES)
    dead = {letter.message for letter in dead_letters}
    finished = dead.union(handled)
    lost = [message for message in confirmed if message not in finished]
    premature = {
        letter.message
        for letter in dead_letters
        if failures[letter.message] + _charged_endings(letter, endings) < max_deliver
    }
    return Verdict(
        found={
            "lost": lost,
            "unexpected": sorted(dead.union(delivered) - attempted),
            "premature": sorted(premature),
            "reordered": _reordered(history, confirmed, dead, max_deliver) if ordered else [],
        },
        figures={
            "attempted": len(attempted),
            "confirmed": len(confirmed),
            "deliveries": len(delivered),
            "handled": len(set(handled)),
            "dead-lettered": len(dead),
            "unconfirmed but finished": len(finished.intersection(attempted).difference(confirmed)),
            "duplicates": len(handled) - len(set(handled)),
            "duplicate dead letters": len(dead_letters) - len(dead),
            "lost": len(lost),
        },
    )


def _charged_endings(letter, endings):
    """A member can hold an entry unsent, so any ending within the entry's life may have hit it."""
    return max(0, sum(letter.life.overlaps(ending) for ending in endings) - FREE_ENDINGS)


def _reordered(history, confirmed, dead, max_deliver):
    """An unconfirmed publish can be stored at any later time, so it has no place in the order."""
    started, finished, failures = {}, {}, collections.Counter()
    for moment, (step, message) in enumerate(history.steps):
        if step in DELIVERIES:
            started.setdefault(message, moment)
        failures[message] += step is Step.FAILED
        if step is Step.HANDLED or (message in dead and failures[message] >= max_deliver):
            finished.setdefault(message, moment)
    # The others are lost or premature, or were given up at an ending whose moment we do not know.
    sequence = [message for message in confirmed if message in finished]
    pairs = itertools.pairwise(sequence)
    return [later for earlier, later in pairs if started[later] < finished[earlier]]
