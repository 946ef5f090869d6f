"""The faults. Each takes effect, lasts for `seconds`, and is healed when its function returns.

None waits for the members to recover, so the next one often strikes during the recovery.
"""

import time

CHURN_CLOSINGS = 4


def _hang(member):
    """Lets unanswered deliveries gather, so that the fault finds entries in flight."""
    member.hung = True
    time.sleep(0.1)


def kill_member(redis, member, seconds):
    _hang(member)
    member.kill()
    time.sleep(seconds)
    member.start()


def replace_member(program):
    """One step of a rolling upgrade, or of a rollback."""

    def inject(redis, member, seconds):
        _hang(member)
        member.terminate()
        member.component.program = program
        time.sleep(seconds)
        member.start()

    inject.__name__ = f"replace_member with {program}"
    return inject


def suspend_member(redis, member, seconds):
    member.component.suspend()
    member.available = False
    time.sleep(seconds)
    member.component.resume()
    member.available = True


def churn_subscriptions(redis, member, seconds):
    for _ in range(CHURN_CLOSINGS - 1):
        member.unsubscribe()
        member.subscribe()
        time.sleep(seconds / 50)
    _hang(member)
    member.unsubscribe()
    time.sleep(seconds / 2)
    member.subscribe()


def kill_redis(redis, member, seconds):
    redis.kill()
    time.sleep(seconds)
    redis.start()


def silence_link(redis, member, seconds):
    member.link.go_silent(new_connections_too=True)
    time.sleep(seconds)
    member.link.heal()


def _reply_fault(effect, what, **which):
    def inject(redis, member, seconds):
        getattr(member.link, f"{effect}_reply")(**which).wait()

    inject.__name__ = f"{effect}_reply_to_{what}"
    return inject


def fail_over(redis, member, seconds):
    redis.failover()


def fail_over_shards(redis, member, seconds):
    # A node that stands again soon after winning reuses its old votes, and is then overruled.
    for shard in redis.shards:
        shard.replica.restart()
    redis.failover()


def move_slots(redis, member, seconds):
    """Leaves each slot half moved for a while: the stream has gone, and its other keys have not."""
    for topic in member.topics:
        redis.begin_move(topic)
        redis.migrate(topic)
        time.sleep(seconds / 4)
        redis.finish_move(topic)


def most_endings(inject):
    """How often a fault can cut one entry's delivery short, by a closing, a death or a lapse."""
    return CHURN_CLOSINGS if inject is churn_subscriptions else 1


MEMBER_FAULTS = [kill_member, suspend_member, churn_subscriptions]
REPLY_FAULTS = [
    _reply_fault(effect, what, **which)
    for effect in ("drop", "cut")
    for what, which in {
        "read": {"command": "XREADGROUP", "reply_has": "data"},
        "ack": {"command": "XACK"},
        "publish": {"command": "EXEC"},
        "script": {"command": "EVALSHA"},
    }.items()
]
# The reply faults are brief and many, so the others count twice.
FAULTS = {
    "node": [*MEMBER_FAULTS, kill_redis, silence_link] * 2 + REPLY_FAULTS,
    "sentinel": [*MEMBER_FAULTS, fail_over],
    "cluster": [*MEMBER_FAULTS, fail_over_shards, move_slots],
}
