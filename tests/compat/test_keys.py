"""A release, which knows no key_shared, in a group beside members that use it."""

from support import keyed, upkeep
from support.keyed import LINES, RETRIES, interleaved, series
from support.queues import TOPIC, WAITING, holders, member_name, wait_until_drained
from support.wait import wait_for_value

KEYED = {"subscribeType": "key_shared", "leaseDuration": "1s"}


def hold_front(redis, client):
    keyed.add(redis, *series("a", 20))
    subscription = client.subscribe(TOPIC, handler=None)
    front = subscription.next()
    wait_for_value(lambda: holders(redis), {member_name(client): 1, WAITING: 19})
    return subscription, front


def test_a_rollback_delivers_what_waited_behind_a_key(rig, redis, replica, release):
    new = replica(**KEYED)
    hold_front(redis, new)
    new.component.kill()
    old = replica(rig.component(program=release.program), leaseDuration="1s")
    old.subscribe(TOPIC).wait_for(*series("a", 20))
    wait_until_drained(redis)


def test_nothing_is_lost_beside_a_release_and_order_returns_after_it(rig, redis, replica, release):
    old = replica(rig.component(program=release.program), leaseDuration="1s")
    subscriptions = [replica(**KEYED).subscribe(TOPIC), old.subscribe(TOPIC)]
    mixed = interleaved(keys=3, each=200)
    keyed.add(redis, *mixed)
    wait_until_drained(redis)
    assert set(subscriptions[0].texts + subscriptions[1].texts) == set(mixed)
    wait_for_value(lambda: redis.client.exists(LINES, RETRIES), 0)

    subscriptions[1].close()
    old.component.wait_for_event("closed")
    alone = series("z", 50)
    keyed.add(redis, *alone)
    assert subscriptions[0].wait_for(*alone)[-50:] == alone


def test_a_releases_upkeep_leaves_the_lines_alone(rig, redis, replica, release):
    old = replica(
        rig.component(program=release.program),
        consumerID="other",
        trimAcked=True,
        upkeepInterval="100ms",
        leaseDuration="1s",
    )
    other = old.subscribe(TOPIC)
    upkeep.holder([old], "janitor")
    subscription, front = hold_front(redis, replica(**KEYED))
    before = redis.client.zrange(LINES, 0, -1)
    other.wait_for(*series("a", 20))
    upkeep.wait_for_renewals(redis, topic=TOPIC)
    assert redis.client.zrange(LINES, 0, -1) == before
    front.ack()
    for _ in range(19):
        subscription.next().ack()
    assert subscription.texts == series("a", 20)
