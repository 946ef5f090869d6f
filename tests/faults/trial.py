"""One run: three members under load, a schedule of faults, a drain, and the verdicts."""

import json
import time

from faults.checker import DeadLetter, Span, check
from faults.history import Step
from faults.injection import most_endings
from faults.live import LiveTopic
from faults.schedule import MEMBERS
from faults.workload import LEASE_SECONDS, MAX_DELIVER, Member, Publisher, Queue
from support import streams, upkeep
from support.queues import holders, is_drained
from support.wait import wait_until

SHARED_PER_SECOND = 500
ORDERED_PER_SECOND = 80
LIVE_PER_SECOND = 30


def run(rig, redis, faults, messages, proxied=False, program=None):
    """Returns a Verdict by topic. Publishing lasts until `messages` are confirmed, or longer.

    The members start as `program`, which by default is the build under test.
    """
    shared, ordered = queues = Queue("shared", ordered=False), Queue("ordered", ordered=True)
    live = LiveTopic("live")
    members = [
        Member(rig, rig.proxy(redis) if proxied else redis, [*queues, live], program)
        for _ in range(MEMBERS)
    ]
    publishers = [Publisher(shared, [member], SHARED_PER_SECOND / MEMBERS) for member in members]
    publishers.append(Publisher(ordered, members, ORDERED_PER_SECOND))
    publishers.append(Publisher(live, members, LIVE_PER_SECOND))
    for publisher in publishers:
        rig.own(publisher, rig.callers).start()
    wait_until(lambda: shared.confirmed and ordered.confirmed, "the first publishes")

    started = time.monotonic()
    endings = _inject(redis, members, faults)

    def confirmed():
        return shared.confirmed + ordered.confirmed

    goal = max(messages, confirmed() + 1)
    _wait_while_it_advances(confirmed, lambda: confirmed() >= goal, "more confirmed publishes")
    for publisher in publishers:
        publisher.close()
    verdicts = {queue.topic: _drain_and_check(redis, queue, endings) for queue in queues}
    verdicts[live.topic] = _drain_and_check_live(redis, live, members[0].client)
    for topic, verdict in verdicts.items():
        print(topic, verdict.figures)
    for member in members:
        member.assert_streams_are_open()
    print(f"{len(faults)} faults and {confirmed()} messages in {time.monotonic() - started:.0f} s")
    return verdicts


def _inject(redis, members, faults):
    """Returns a Span for each time that a fault may have cut a delivery short."""
    started, endings = time.monotonic(), []
    for number, fault in enumerate(faults, 1):
        print(f"{time.monotonic() - started:6.1f} s  fault {number}  {fault}")
        began = upkeep.now()
        fault.inject(redis, members[fault.member], fault.seconds)
        # A member notices a silent connection, and loses its lease, only after the fault is over.
        span = Span(began, upkeep.now() + 1000 * LEASE_SECONDS)
        endings += [span] * most_endings(fault.inject)
        time.sleep(fault.calm)
    return endings


def _drain_and_check(redis, queue, endings):
    topic = queue.topic
    _wait_while_it_advances(
        lambda: len(queue.history.steps),
        lambda: is_drained(redis, topic),
        lambda: f"{topic} to drain: {redis.client.xinfo_groups(topic)}, {holders(redis, topic)}",
    )
    verdict = check(queue.history, _dead_letters(redis, topic), MAX_DELIVER, queue.ordered, endings)
    verdict.figures |= {"pending": streams.pending(redis, topic), "programs": len(queue.served_by)}
    return verdict


def _drain_and_check_live(redis, live, client):
    """A last message must reach every subscription, so that a gap at the end is seen too."""
    _wait_while_it_advances(
        lambda: live.deliveries,
        lambda: all(is_drained(redis, live.topic, group) for group in live.groups),
        lambda: f"{live.topic} to drain: {redis.client.xinfo_groups(live.topic)}",
    )
    published = len(live.history.messages(Step.ATTEMPTED))

    def all_got_a_new_one():
        live.publish(client, 1)  # On a slow machine the one before may have passed maxLag.
        return live.all_have_passed(published)

    wait_until(all_got_a_new_one, "every live subscription to get a new message")
    return live.verdict()


def _dead_letters(redis, topic):
    letters = []
    for letter_id, fields in redis.client.xrange(f"dlq-group-{topic}"):
        original_id = json.loads(fields["metadata"])["dlq-entry-id"]
        life = Span(upkeep.millis(original_id), upkeep.millis(letter_id))
        letters.append(DeadLetter(fields["data"], life))
    return letters


def _wait_while_it_advances(progress, done, what):
    """A slow machine may take any time, but may not stand still."""
    while not done():
        before = progress()
        wait_until(lambda before=before: done() or progress() != before, what)
        time.sleep(0.05)
