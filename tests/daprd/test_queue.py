"""Work queues through daprd: replicas, failover, filters and bulk subscriptions."""

import json

from support import streams
from support.manifests import BUILT_IN
from support.queues import TOPIC, dead_letters, holders, wait_until_drained, worker
from support.wait import wait_for_value, wait_until


def join(daprd, **options):
    subscription = daprd.subscribe(TOPIC, **options)
    daprd.component.wait_for_event("opened", topic=TOPIC)
    return subscription


def kill_pod(daprd):
    daprd.component.kill()
    daprd.kill()


def test_the_publisher_can_start_before_the_subscriber(rig, redis):
    texts = streams.numbered(100)
    worker(rig, redis).bulk_publish(TOPIC, texts)
    assert worker(rig, redis, concurrency=1).subscribe(TOPIC).wait_for(*texts) == texts


def test_two_replicas_lose_nothing_when_one_is_killed(rig, redis):
    doomed, survivor = (worker(rig, redis, leaseDuration="2s") for _ in range(2))
    hung, working = join(doomed, handler=None), join(survivor)
    texts = streams.numbered(200)
    survivor.bulk_publish(TOPIC, texts)
    hung.next()
    kill_pod(doomed)
    assert sorted(working.wait_for(*texts)) == sorted(texts)
    wait_until_drained(redis)


def test_a_standby_takes_over_with_entries_in_flight(rig, redis):
    settings = {"subscribeType": "failover", "concurrency": 1, "leaseDuration": "2s"}
    first, second = (worker(rig, redis, **settings, activeChangeTopic="roles") for _ in range(2))
    active, standby = join(first, handler=None), join(second)
    roles = second.subscribe("roles", consumerID="watcher", subscribeType="shared")
    texts = streams.numbered(30)
    first.bulk_publish(TOPIC, texts[:20])
    active.next().ack()
    active.next()
    wait_for_value(lambda: streams.pending(redis, TOPIC), 19)
    assert standby.texts == []

    kill_pod(first)
    second.bulk_publish(TOPIC, texts[20:])
    assert standby.wait_for(*texts[1:]) == texts[1:]

    def successor_roles():
        events = [json.loads(text) for text in roles.texts]
        ours = str(second.component.socket_path)
        return [e["active"] for e in events if ours in e["member"] and e["topic"] == TOPIC]

    wait_until(lambda: successor_roles()[-1:] == [True], "the successor's announcement")
    assert successor_roles()[0] is False


def test_tags_select_messages(rig, redis):
    app = rig.app()
    route = {"metadata": {"tags": "paid || shipped"}}
    daprd = worker(rig, redis, app, route=route, concurrency=1)
    daprd.publish(TOPIC, "paid", tag="paid")
    daprd.publish(TOPIC, "untagged")
    daprd.publish_http(TOPIC, "cancelled", tag="cancelled")
    entries = [{"event": tag, "metadata": {"tag": tag}} for tag in ("lost", "shipped")]
    daprd.bulk_publish(TOPIC, entries)
    assert app.wait_for("shipped") == ["paid", "shipped"]
    wait_until_drained(redis)


def test_no_local_leaves_out_an_apps_own_messages(rig, redis):
    ours, theirs = (worker(rig, redis, noLocal=True, consumerID=name) for name in ("a", "b"))
    subscription = ours.subscribe(TOPIC)
    ours.publish(TOPIC, "ours")
    theirs.publish(TOPIC, "theirs")
    assert subscription.wait_for("theirs") == ["theirs"]


def test_a_bulk_subscriber_acks_and_retries_each_entry_by_itself(rig, redis):
    def handle(post):
        return (
            "RETRY"
            if post.text == "m7" or (post.text, app.texts.count("m3")) == ("m3", 1)
            else None
        )

    app = rig.app(handle)
    route = {"bulkSubscribe": {"enabled": True, "maxMessagesCount": 10}}
    texts = streams.numbered(50)
    worker(rig, redis, app, route=route, backOff="10ms", maxDeliver=3).bulk_publish(TOPIC, texts)
    wait_until_drained(redis)
    assert all(post.entry for post in app.received)
    assert sorted(app.texts) == sorted([*texts, "m3", "m7", "m7"])
    assert [json.loads(letter["data"])["data"] for letter in dead_letters(redis)] == ["m7"]


def test_what_the_built_in_left_pending_is_claimed(rig, redis):
    built_in = rig.sidecar(BUILT_IN, redis)
    hung = built_in.subscribe(TOPIC, handler=None)
    texts = streams.numbered(5)
    built_in.bulk_publish(TOPIC, texts)
    hung.next()
    wait_for_value(lambda: holders(redis), {"group": 5})
    built_in.kill()
    ours = worker(rig, redis, processingTimeout="1s", redeliverInterval="100ms")
    assert sorted(ours.subscribe(TOPIC).wait_for(*texts)) == texts
    wait_until_drained(redis)


def test_the_built_in_can_go_on_running_in_the_same_group(rig, redis):
    built_in = rig.sidecar(BUILT_IN, redis)
    slow = built_in.subscribe(TOPIC, handler=None)
    built_in.publish(TOPIC, "contested")
    late = slow.next()
    ours = worker(rig, redis, processingTimeout="2s", redeliverInterval="100ms")
    claimed = ours.subscribe(TOPIC, handler=None)
    contested = claimed.next()
    late.ack()
    wait_until_drained(redis)

    contested.ack()  # Its XACK returns 0.
    ours.publish(TOPIC, "next")
    (taker,) = wait_until(lambda: [it for it in (slow, claimed) if "next" in it.texts])
    taker.next().ack()
    wait_until_drained(redis)
    assert ours.component.metric("faults_total") == 0
