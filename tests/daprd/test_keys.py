"""`subscribeType: key_shared` through daprd."""

import random
import time

import pytest

from support import keyed, manifests
from support.keyed import Journal, interleaved, series
from support.programs import PARALLEL
from support.queues import TOPIC, WAITING, holders, wait_until_drained, worker
from support.wait import wait_for_value, wait_until

KEYED = {"subscribeType": "key_shared"}


def publish(daprd, texts):
    entries = [{"event": text, "metadata": {"partitionKey": keyed.key_of(text)}} for text in texts]
    status, body = daprd.bulk_publish(TOPIC, entries)
    assert status == 204, body


@pytest.mark.daprd(PARALLEL, reason="only it runs a replica's handlers side by side")
def test_no_key_is_out_of_order_with_three_replicas_failures_and_a_kill(rig, redis):
    journal, dice, texts = Journal(), random.Random(1), interleaved(keys=30, each=30)

    def handle(post):
        journal.enter(post.text)
        time.sleep(dice.random() * 0.02)
        journal.leave(post.text)
        return "RETRY" if dice.random() < 0.1 else "SUCCESS"

    apps = [rig.app(handle) for _ in range(3)]
    pods = [worker(rig, redis, app, **KEYED, backOff="20ms", leaseDuration="3s") for app in apps]
    for pod in pods:
        pod.component.wait_for_event("opened", topic=TOPIC)
    publish(pods[0], texts)
    wait_until(lambda: all(len(app.received) > 30 for app in apps), "every replica to work")
    pods[2].component.kill()
    pods[2].kill()
    assert len(set(journal.started)) < len(texts)

    wait_until_drained(redis)
    journal.assert_in_order(texts)
    assert journal.most_at_once > 10
    assert not redis.client.exists(keyed.LINES)


def test_a_thousand_messages_of_a_failing_key_do_not_delay_the_others(rig, redis):
    app = rig.app(lambda post: "RETRY" if post.text.startswith("bad") else "SUCCESS")
    pod = worker(rig, redis, app, **KEYED, backOff="10m")
    good = interleaved(keys=5, each=10)
    publish(pod, series("bad", 1000) + good)
    assert keyed.by_key(app.wait_for(*good)) == keyed.by_key(["bad:0", *good])
    wait_for_value(lambda: holders(redis), {WAITING: 1000})


@pytest.mark.parametrize("kind", [manifests.OURS, manifests.BUILT_IN])
def test_either_component_can_publish_the_key(rig, redis, daprd_version, kind):
    publisher = worker(rig, redis, kind=kind)
    for text in ["a:0", "a:1", "b:0"]:
        publisher.publish(TOPIC, text, partitionKey=keyed.key_of(text))
    subscription = worker(rig, redis, **KEYED).subscribe(TOPIC, handler=None)
    front = subscription.next()
    wait_for_value(lambda: holders(redis).get(WAITING), 1)
    front.ack()
    subscription.next().ack()
    subscription.next().ack()
    assert keyed.by_key(subscription.texts) == {"a": ["a:0", "a:1"], "b": ["b:0"]}
