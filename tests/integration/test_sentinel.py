"""Sentinel, and failovers behind a single managed endpoint."""

import pytest

from support import streams
from support.calls import init_refusal
from support.replication import PROMPT_SYNC, wait_until_copied
from support.sentinel import MASTER_NAME, Sentinels
from support.traffic import (
    first_arrivals,
    publish_in_parallel,
    round_trip,
    round_trip_once_back,
    steady_publishing,
)
from support.wait import wait_for_value, wait_until

SECRETS = ["master-password", "sentinel-password"]
IN_ORDER = {"deliverPolicy": "all", "concurrency": 1, "writeTimeout": "20s"}


@pytest.fixture
def guarded(rig):
    return Sentinels(rig, password=SECRETS[0], sentinel_password=SECRETS[1])


@pytest.mark.parametrize("fault", ["kill", "suspend"])
def test_the_first_sentinel_is_down_and_passwords_differ(rig, guarded, component, fault):
    getattr(guarded.sentinels[0], fault)()
    client = rig.instance(component, guarded.settings, redisDB=2)
    subscription = round_trip(client)
    guarded.sentinels[0].kill()
    guarded.failover()
    round_trip(client, subscription)
    assert guarded.master.connect(password=SECRETS[0], db=2).xlen("book") == 2
    assert not any(secret in component.log() for secret in SECRETS)


@pytest.mark.parametrize("events", [True, False], ids=["events", "polling only"])
def test_a_sentinel_user(rig, sentinels, component, events):
    rule = "reset resetchannels on >eyes +sentinel +ping"
    rule += " +subscribe &+try-failover &+switch-master" if events else ""
    for sentinel in sentinels.sentinels:
        sentinel.client.execute_command("ACL", "SETUSER", "watcher", *rule.split())
    login = {"sentinelUsername": "watcher", "sentinelPassword": "eyes"}
    client = rig.instance(component, sentinels.settings | login)
    subscription = round_trip(client)
    sentinels.failover()
    round_trip_once_back(client, subscription)
    peers = sentinels.sentinels[0].client.client_list()
    assert max(int(peer["sub"]) for peer in peers if peer["user"] == "watcher") == 2 * events
    assert len(component.events("warning", "refused SUBSCRIBE")) == (0 if events else 1)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ({"sentinelMasterName": "other"}, "sentinelMasterName"),
        ({"sentinelMasterName": ""}, "sentinelMasterName"),
        ({"failover": ""}, "failover: true"),
        ({"sentinelPassword": ""}, "sentinelPassword"),
        ({"sentinelPassword": SECRETS[0]}, "sentinelPassword"),
        ({"redisPassword": SECRETS[1]}, "redisPassword"),
    ],
    ids=str,
)
def test_each_mistake_is_explained(rig, guarded, component, mistake, advice):
    assert advice in init_refusal(rig, component, guarded.settings | mistake, SECRETS)


def test_a_wrong_master_name_is_explained_with_a_sentinel_down(rig, sentinels, component):
    sentinels.sentinels[0].kill()
    settings = sentinels.settings | {"sentinelMasterName": "other"}
    assert "sentinelMasterName" in init_refusal(rig, component, settings)


def test_a_sentinel_taken_for_a_node_and_the_reverse(rig, sentinels, component):
    as_node = {"redisHost": sentinels.sentinels[0].address}
    assert "failover: true" in init_refusal(rig, component, as_node)
    as_sentinel = sentinels.settings | sentinels.master.settings
    assert "must list sentinels" in init_refusal(rig, component, as_sentinel)


def test_every_connection_moves_at_a_failover(rig, sentinels, component):
    client = rig.instance(component, sentinels.settings)
    subscriptions = {topic: client.subscribe(topic) for topic in streams.numbered(50, "topic")}
    wait_for_value(sentinels.master.blocked_readers, 2)
    sentinels.failover()
    publish_in_parallel(client, [(topic, "moved") for topic in subscriptions])
    for subscription in subscriptions.values():
        assert subscription.wait_for("moved") == ["moved"]
    wait_for_value(sentinels.master.blocked_readers, 2)
    assert sentinels.replica.blocked_readers() == 0


def test_planned_failovers_lose_nothing_and_keep_order(rig, sentinels, component):
    client = rig.instance(component, sentinels.settings | IN_ORDER)
    subscription = client.subscribe("book")
    with steady_publishing(client, "book") as confirmed:
        sentinels.failover()
        sentinels.failover()
    assert streams.stored(sentinels, "book") == confirmed
    assert first_arrivals(subscription, confirmed) == confirmed


def test_a_failover_that_leaves_the_old_master_writable(rig, sentinels, component):
    """Only the sentinel that is not listed announces it, and nobody pauses the old master."""
    listed = {"redisHost": sentinels.sentinels[0].address}
    client = rig.instance(component, sentinels.settings | IN_ORDER | listed)
    subscription = client.subscribe("book")
    leader = sentinels.sentinels[2].client
    wait_until(lambda: any(peer["sub"] != "0" for peer in leader.client_list()), "its discovery")
    with steady_publishing(client, "book") as confirmed:
        sentinels.start_failover()
        component.wait_for_event("notice", f"moved {MASTER_NAME} to {sentinels.replica.address}")
    assert streams.stored(sentinels.replica, "book") == confirmed
    assert first_arrivals(subscription, confirmed) == confirmed


def test_a_crashed_master(rig, component):
    sentinels = Sentinels(rig, down_after_ms=1000)
    client = rig.instance(component, sentinels.settings)
    subscription = round_trip(client)
    sentinels.crash_master()
    round_trip_once_back(client, subscription)


def test_the_master_stays_in_use_while_every_sentinel_is_down(rig, sentinels, component):
    client = rig.instance(component, sentinels.settings)
    for sentinel in sentinels.sentinels:
        sentinel.kill()
    component.wait_for_event("fault", "no sentinel answers")
    round_trip(client)
    sentinels.sentinels[0].start()
    component.wait_for_event("recovered", "no sentinel answers")


def test_a_managed_endpoint_that_moves_to_a_new_master(rig, component):
    old = rig.redis(*PROMPT_SYNC)
    new = rig.redis(*PROMPT_SYNC, f"replicaof 127.0.0.1 {old.port}")
    endpoint = rig.proxy(old)
    client = rig.instance(component, endpoint.settings)
    subscription = round_trip(client)
    wait_until_copied(old, new)
    new.client.execute_command("REPLICAOF", "NO", "ONE")
    old.client.execute_command("REPLICAOF", "127.0.0.1", new.port)
    publish = client.begin("Publish", pubsub_name=client.name, topic="book", data=b"moved")
    wait_until(lambda: "errorstat_READONLY" in old.client.info("errorstats"), "a refused write")
    endpoint.point_at(new)
    publish.result()
    subscription.wait_for("moved")
    wait_for_value(new.blocked_readers, 1)


def test_passwords_that_the_servers_do_not_need(rig, sentinels, component):
    unneeded = {"redisPassword": SECRETS[0], "sentinelPassword": SECRETS[1]}
    round_trip(rig.instance(component, sentinels.settings | unneeded))
