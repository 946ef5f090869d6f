"""A topic that each member reads under `live`, in a group of its own, as a gateway's pods do."""

import collections
import http.client

from faults.history import Step
from faults.live_checker import Arrival, Subscribed, check_live
from faults.workload import MAX_DELIVER, Topic, answer_to, number_of
from support.wait import wait_until

METADATA = {"deliverPolicy": "live", "concurrency": 1}
# By member. Many faults last longer than these, so that there are gaps to count. The member with no
# limit gets every message even on a slow machine.
MAX_LAGS = ["1s", "0", "500ms"]
# Not `skipped`, which counts what came before the opening, and so could hide a gap after it.
GAP_REASONS = ("lagged", "stale", "trimmed")


class LiveTopic(Topic):
    def __init__(self, topic, **metadata):
        super().__init__(topic)
        self._metadata = METADATA | metadata
        self._subscriptions = collections.defaultdict(list)  # By member.

    def subscribe(self, member):
        subscribed = Subscribed(opened_at=len(self.history.steps))
        self._subscriptions[member].append(subscribed)
        place = list(self._subscriptions).index(member)
        metadata = {"consumerID": self.groups[place], "maxLag": MAX_LAGS[place], **self._metadata}
        handler = _Handler(member, self.topic, subscribed.arrivals)
        return member.client.subscribe(self.topic, handler, wait=False, **metadata)

    @property
    def groups(self):
        return [f"pod-{place}" for place in range(len(self._subscriptions))]

    def all_have_passed(self, number):
        """Whether each member's present subscription has got a message with a higher number."""
        latest = [subscriptions[-1].arrivals[-1:] for subscriptions in self._subscriptions.values()]
        return all(last and number_of(last[0].message) > number for last in latest)

    @property
    def deliveries(self):
        return sum(len(subscribed.arrivals) for subscribed in self._all_subscriptions())

    def verdict(self):
        return check_live(self.history, self._all_subscriptions(), MAX_DELIVER)

    def _all_subscriptions(self):
        return [subscribed for own in self._subscriptions.values() for subscribed in own]


class _Handler:
    """Records what one subscription gets, with the count of drops wherever there may be a gap."""

    def __init__(self, member, topic, arrivals):
        self._member, self._topic, self._arrivals = member, topic, arrivals
        self._endings = member.endings
        self._answers = collections.Counter()
        self._dropped = None

    def __call__(self, delivery):
        message = delivery.text
        if not self._follows_directly(message):
            self._dropped = self._read_drops()
        if self._member.hung:
            return self._arrivals.append(Arrival(message, Step.UNANSWERED, self._dropped))
        answer = answer_to(message, self._answers[message])
        self._answers[message] += 1
        self._arrivals.append(Arrival(message, answer, self._dropped))
        return delivery.fail() if answer is Step.FAILED else delivery.ack()

    def _follows_directly(self, message):
        if not self._arrivals:
            return False
        last = self._arrivals[-1]
        return number_of(message) == number_of(last.message) + (last.answer is Step.HANDLED)

    def _read_drops(self):
        """None once the subscription is ending, since the count goes with it."""

        def is_ending():
            return self._member.endings != self._endings

        def read():
            samples = self._member.component.samples("dropped_total", topic=self._topic)
            return [sum(value for labels, value in samples if labels["reason"] in GAP_REASONS)]

        unanswered = (OSError, http.client.HTTPException, AssertionError)
        counts = wait_until(lambda: is_ending() or read(), "the metrics", ignoring=unanswered)
        return None if is_ending() else counts[0]
