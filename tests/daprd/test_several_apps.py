"""Several daprds on one process of ours, and Components that come and go."""

import re
import signal
import socket
from types import SimpleNamespace

import grpc
import pytest

from support import manifests, streams, upkeep
from support.manifests import OURS
from support.queues import TOPIC, wait_until_drained
from support.relay import Relay
from support.wait import wait_for_value, wait_until

ORDERS = manifests.subscription(TOPIC)

# No lease can lapse during a test, so one that goes was given up.
DURABLE = {"deliverPolicy": "all", "leaseDuration": "10m"}


@pytest.fixture(params=["process IDs visible", "process IDs hidden"])
def component(request, rig):
    return rig.component(contained="hidden" in request.param)


@pytest.fixture
def start(rig, redis, component):
    """start(app_id, **settings): a daprd whose `.app` has subscribed to the orders."""

    def start(app_id, **settings):
        opened, app = len(component.events("opened")), rig.app()
        pubsub = manifests.pubsub(OURS, redis.settings | DURABLE | settings)
        daprd = rig.daprd(
            pubsub, ORDERS, component=component, app=app, app_id=f"{app_id}-{redis.port}"
        )
        daprd.app = app
        component.wait_for_event("opened", times=opened + 1)
        return daprd

    return start


def members(redis, group):
    leases = redis.client.hkeys(f"{upkeep.key('members')}:{group}")
    return {name for name in leases if name.startswith("dapr-rs:")}


def member(component, label):
    return f"dapr-rs:{socket.gethostname()}:{component.socket_path}:{label}"


def labels(component):
    return set(re.findall(r'component="([^"]+)"', component.get("/metrics")[1]))


def test_two_apps_with_one_component_name_each_get_every_message(component, start):
    billing, shipping = start("billing"), start("shipping")
    texts = streams.numbered(100)
    billing.bulk_publish(TOPIC, texts)
    for daprd, label in ((billing, "pubsub"), (shipping, "pubsub#2")):
        assert sorted(daprd.app.wait_for(*texts)) == sorted(texts)
        component.wait_for_metric("acked_total", 100, component=label, group=daprd.app_id)
    assert component.ready()


def test_two_daprds_in_one_group_are_two_members(redis, component, start):
    first, second = (start(name, consumerID="group") for name in ("first", "second"))
    assert members(redis, "group") == {member(component, "pubsub"), member(component, "pubsub#2")}
    texts = streams.numbered(100)
    first.bulk_publish(TOPIC, texts)
    wait_until_drained(redis)
    assert sorted(first.app.texts + second.app.texts) == sorted(texts)
    series = re.findall(r"^(redisstream_.*) \S+$", component.get("/metrics")[1], re.MULTILINE)
    assert len(series) == len(set(series)) > 0


def reload(daprd, redis):
    pubsub = manifests.pubsub(OURS, redis.settings | DURABLE | {"queueDepth": 7})
    daprd.write_resources(pubsub, ORDERS)


def hang_up(daprd, _):
    daprd.signal(signal.SIGHUP)


def restart(daprd, _):
    daprd.restart()


@pytest.mark.parametrize("renew", [reload, restart])
def test_a_daprd_that_starts_afresh_keeps_its_name_and_leaves_the_other_alone(
    redis, component, start, renew
):
    billing, shipping = start("billing"), start("shipping")
    for daprd, other, label in ((shipping, billing, "pubsub#2"), (billing, shipping, "pubsub")):
        closes = len(component.events("closed", group=other.app_id))
        renew(daprd, redis)
        component.wait_for_event("opened", times=2, group=daprd.app_id, component=label)
        other.publish(TOPIC, label)
        for each in (daprd, other):
            each.app.wait_for(label)
            wait_until_drained(redis, group=each.app_id)
        assert members(redis, daprd.app_id) == {member(component, label)}
        assert len(component.events("closed", group=other.app_id)) == closes
    assert labels(component) == {"pubsub", "pubsub#2"}


@pytest.mark.daprd("1.18", reason="1.14 does not start its runtime again on SIGHUP")
def test_so_does_one_that_gets_sighup(redis, component, start):
    test_a_daprd_that_starts_afresh_keeps_its_name_and_leaves_the_other_alone(
        redis, component, start, hang_up
    )


def test_a_removed_component_goes_with_its_leases_and_metrics(rig, redis, component):
    its_redis = rig.redis()
    kept = manifests.pubsub(OURS, redis.settings, "kept")
    removed = manifests.pubsub(OURS, its_redis.settings | DURABLE | {"consumerID": "group"})
    daprd = rig.daprd(kept, removed, ORDERS, component=component, app=rig.app())
    daprd.publish(TOPIC, "hello")
    for role in ("janitor", "manager"):
        component.wait_for_metric("role", 1, component="pubsub", role=role)
    assert members(its_redis, "group")

    daprd.write_resources(kept, ORDERS)
    wait_for_value(lambda: labels(component), {"kept"})
    wait_for_value(its_redis.connections, 1)
    assert members(its_redis, "group") == set()
    successor = rig.instance(rig.component(), its_redis.settings | DURABLE)
    successor.subscribe(TOPIC)
    for role in ("janitor", "manager"):
        successor.component.wait_for_metric("role", 1, role=role)

    its_redis.kill()
    assert component.ready()


def test_the_instances_of_a_daprd_go_when_it_exits(redis, component, start):
    billing, shipping = start("billing"), start("shipping")
    billing.kill()
    wait_for_value(lambda: labels(component), {"pubsub#2"})
    assert members(redis, billing.app_id) == set()
    shipping.publish(TOPIC, "hello")
    shipping.app.wait_for("hello")
    assert component.ready()


def daprd_behind_a_relay(rig, redis, component):
    """A daprd, and the relay that can cut its connection to the component."""
    folder = rig.folder("relay")
    relay = Relay(str(folder / component.socket_path.name), str(component.socket_path))
    rig.own(relay, rig.callers)
    return rig.sidecar(OURS, redis, component=SimpleNamespace(socket_folder=folder)), relay


def test_a_daprd_that_reconnects_with_no_init_goes_on_publishing(rig, redis, component):
    """grpc-go does this after 30 idle minutes. Here a relay drops the connection for it."""
    daprd, relay = daprd_behind_a_relay(rig, redis, component)
    daprd.publish(TOPIC, "before")
    relay.cut()
    wait_for_value(redis.connections, 1)
    wait_until(lambda: daprd.publish(TOPIC, "after") is None, "a publish", ignoring=grpc.RpcError)
    assert redis.client.xlen(TOPIC) == 2
    assert len(component.events("notice", "settings:")) == 1
    assert component.ready()


def test_another_apps_init_leaves_a_hidden_idle_daprd_its_instance(rig, redis):
    component = rig.component("--daprd-idle-timeout=0", contained=True)
    idle, relay = daprd_behind_a_relay(rig, redis, component)
    idle.publish(TOPIC, "before")
    relay.cut()

    its_redis = rig.redis()
    other = rig.sidecar(OURS, its_redis, component=component, settings={"consumerID": "other"})
    other.publish(TOPIC, "its own")
    wait_until(lambda: idle.publish(TOPIC, "after") is None, "a publish", ignoring=grpc.RpcError)
    assert (redis.client.xlen(TOPIC), its_redis.client.xlen(TOPIC)) == (2, 1)
