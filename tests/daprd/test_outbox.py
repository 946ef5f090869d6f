"""Dapr's transactional outbox, whose internal topic is durable whatever the Component says."""

import json

import pytest

from support import manifests, programs, streams, upkeep
from support.manifests import OURS
from support.queues import TOPIC, dead_letters, wait_until_drained
from support.wait import wait_for_value, wait_until

EVENTS = streams.numbered(10)
HEALTH_CHECKS = [
    "--enable-app-health-check",
    "--app-health-probe-interval=1",
    "--app-health-probe-timeout=1000",
    "--app-health-threshold=1",
]


def shop(rig, redis, settings, *resources, **options):
    """A daprd with an outbox, whose internal topic it has as `.outbox`."""
    outbox = {"outboxPublishPubsub": "results", "outboxPublishTopic": TOPIC}
    outbox |= {"outboxPubsub": "pubsub", "outboxDiscardWhenMissingState": True}
    store = manifests.component("state.redis", redis.settings | outbox, "store")
    results = manifests.pubsub(OURS, redis.settings | {"redisDB": 1}, "results")
    options.setdefault("app", rig.app())  # Without one, 1.14 does not subscribe.
    options |= {"settings": settings, "env": {"NAMESPACE": None}}
    daprd = rig.sidecar(OURS, redis, store, results, *resources, **options)
    daprd.outbox = f"default{daprd.app_id}{TOPIC}outbox"
    return daprd


def commit(daprd, texts):
    for text in texts:
        operations = [{"operation": "upsert", "request": {"key": text, "value": text}}]
        body = json.dumps({"operations": operations})
        assert daprd.http("/v1.0/state/store/transaction", "POST", body) == (204, "")


def forwarded(redis):
    """What was published through the second Component, which has a database of its own."""
    with redis.connect(db=1) as client:
        return [json.loads(fields["data"])["data"] for _, fields in client.xrange(TOPIC)]


def wait_until_forwarded(redis, texts):
    wait_for_value(lambda: set(forwarded(redis)), set(texts), timeout=60)


@pytest.mark.parametrize(
    "settings",
    [
        {"consumerID": ""},
        {"deliverPolicy": "live", "tags": "paid", "noLocal": True, "maxLag": "1ms"},
        {"consumerID": "{uuid}", "processingTimeout": "100ms", "maxDeliver": 1},
    ],
    ids=["defaults", "filters", "per-pod"],
)
def test_committed_events_survive_a_restart(rig, redis, settings):
    daprd = shop(rig, redis, settings)
    daprd.component.wait_for_event("opened", topic=daprd.outbox)
    commit(daprd, EVENTS)
    daprd.restart()
    wait_until_forwarded(redis, EVENTS)
    (group,) = upkeep.groups(redis, daprd.outbox)
    wait_until_drained(redis, daprd.outbox, group)
    assert daprd.component.metric("dropped_total") == 0


def test_it_is_recognised_when_daprd_is_in_another_container(rig, redis):
    daprd = shop(rig, redis, {"tags": "paid"}, component=rig.component(contained=True))
    commit(daprd, ["one"])
    wait_until_forwarded(redis, ["one"])


def test_events_wait_for_the_first_subscription_and_no_limit_trims_them(rig, redis):
    redis.client.config_set("stream-node-max-entries", 1)
    app = rig.app()
    app.healthy = False
    limits = {"deliverPolicy": "new", "maxLenApprox": 1, "streamTTL": "1ms"}
    daprd = shop(rig, redis, limits | upkeep.QUICK, app=app, flags=HEALTH_CHECKS)
    commit(daprd, EVENTS[:3])
    daprd.publish("ordinary", "trimmed by the same limits")
    upkeep.wait_for_length(redis, 0, "ordinary")
    assert redis.client.xlen(daprd.outbox) == 3

    app.healthy = True
    wait_until_forwarded(redis, EVENTS[:3])
    upkeep.wait_for_length(redis, 0, daprd.outbox)


def unsubscribed_shop(rig, redis, settings):
    """A shop that does not subscribe to its outbox until its `.app` is made healthy."""
    app = rig.app()
    app.healthy = False
    daprd = shop(rig, redis, settings, app=app, flags=HEALTH_CHECKS)
    daprd.app = app
    return daprd


def test_a_new_group_takes_over_from_the_furthest_of_the_earlier_ones(rig, redis):
    daprd = unsubscribed_shop(rig, redis, {"consumerID": "{uuid}"})
    commit(daprd, ["acked", "pending", "acked later", "unread"])
    ids = [entry_id for entry_id, _ in redis.client.xrange(daprd.outbox)]
    for group, read in (("behind", 1), ("furthest", 3)):
        redis.client.xgroup_create(daprd.outbox, group, "0")
        redis.client.xreadgroup(group, "pod", {daprd.outbox: ">"}, count=read)
    redis.client.xack(daprd.outbox, "furthest", ids[0], ids[2])
    redis.client.xgroup_create(daprd.outbox, "as far, with nothing pending", ids[2])

    daprd.app.healthy = True
    daprd.component.wait_for_event("opened", topic=daprd.outbox)
    wait_until_drained(redis, daprd.outbox, "outbox")
    assert sorted(forwarded(redis)) == ["pending", "unread"]


def test_no_local_spares_an_event_that_an_earlier_release_gave_an_origin(rig, redis):
    daprd = unsubscribed_shop(rig, redis, {"noLocal": True})
    commit(daprd, ["one"])
    ((entry_id, fields),) = redis.client.xrange(daprd.outbox)
    redis.client.xdel(daprd.outbox, entry_id)
    redis.client.xadd(daprd.outbox, fields | {"origin": "group"})
    daprd.app.healthy = True
    wait_until_forwarded(redis, ["one"])


@pytest.mark.parametrize("replicas", [1, 2])
def test_an_event_with_no_state_is_a_dead_letter_at_its_first_timeout(rig, redis, replicas):
    settings = {"processingTimeout": "15s"}
    daprd = shop(rig, redis, settings)
    peers = [shop(rig, redis, settings, app_id=daprd.app_id) for _ in range(replicas - 1)]
    for each in (daprd, *peers):
        each.component.wait_for_event("opened", topic=daprd.outbox)
    commit(daprd, ["first"])
    wait_until_drained(redis, daprd.outbox)

    # daprd has deleted its state, so a copy is like the event of a rolled-back transaction.
    ((_, fields),) = redis.client.xrange(daprd.outbox)
    stateless = redis.client.xadd(daprd.outbox, fields)
    commit(daprd, EVENTS[:3])
    stream = f"dlq-group-{daprd.outbox}"
    (letter,) = wait_until(lambda: dead_letters(redis, stream), "a dead letter", timeout=60)
    assert (letter["dlq-entry-id"], letter["dlq-attempts"]) == (stateless, "1")
    assert "rolled back" in letter["dlq-cause"]
    assert "must be restarted" in letter["dlq-cause"]

    if daprd.version == programs.SERIAL and not peers:
        daprd.component.wait_for_event(containing="must be restarted")
        queued = redis.client.xpending_range(daprd.outbox, "group", f"({stateless}", "+", 10)
        assert [entry["times_delivered"] for entry in queued] == [1, 1, 1]
        daprd.restart()
    wait_until_forwarded(redis, ["first", *EVENTS[:3]])
    wait_until_drained(redis, daprd.outbox)
    assert dead_letters(redis, stream) == [letter]


def test_the_subscriptions_that_daprd_repeats_share_the_events(rig, redis):
    app = rig.app()
    daprd = shop(rig, redis, {}, app=app, flags=HEALTH_CHECKS)
    daprd.component.wait_for_event("opened", topic=daprd.outbox)
    app.healthy = False
    wait_until(lambda: "un-healthy status" in daprd.log(), "daprd to notice")
    app.healthy = True
    daprd.component.wait_for_event("notice", "Dapr's outbox", times=2)
    commit(daprd, EVENTS[:4])
    wait_until_drained(redis, daprd.outbox)
    assert sorted(forwarded(redis)) == EVENTS[:4]


def test_users_own_topics_keep_their_policy(rig, redis):
    daprd = shop(rig, redis, {})
    own = {name: {} for name in ("outbox", "mailoutbox", f"our-{daprd.app_id}-mail-outbox")}
    own[f"default{daprd.app_id}lookalikeoutbox"] = {"any": "metadata"}
    for topic, metadata in own.items():
        daprd.publish(topic, "old")
        subscription = daprd.subscribe(topic, **metadata)
        daprd.publish(topic, "fresh")
        assert subscription.wait_for("fresh") == ["fresh"], topic
