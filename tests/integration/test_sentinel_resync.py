"""A failover that its leader cannot finish, because another replica is slow to follow."""

from support import streams
from support.replication import PROMPT_SYNC, wait_until_copied
from support.sentinel import MASTER_NAME
from support.traffic import first_arrivals, steady_publishing


def test_publishes_resume_at_the_promotion_with_one_sentinel(rig, sentinels, component):
    follow = f"replicaof 127.0.0.1 {sentinels.master.port}"
    slow = rig.redis(*PROMPT_SYNC, follow, "replica-priority 0")
    wait_until_copied(sentinels.master, slow)
    # It keeps the link that it has, and can log in to no new master.
    slow.client.config_set("masteruser", "nobody")
    slow.client.config_set("masterauth", "wrong")

    for sentinel in sentinels.sentinels:
        sentinel.kill()
    leader = sentinels.sentinels[-1]
    with leader.config_path.open("a") as config:
        config.write(f"\nsentinel known-replica {MASTER_NAME} 127.0.0.1 {slow.port}\n")
    leader.start()
    leader.client.execute_command("SENTINEL", "SET", MASTER_NAME, "failover-timeout", 600_000)

    in_order = {"deliverPolicy": "all", "concurrency": 1, "writeTimeout": "20s"}
    client = rig.instance(component, sentinels.settings | in_order)
    subscription = client.subscribe("book")
    with steady_publishing(client, "book") as confirmed:
        sentinels.start_failover()
        component.wait_for_event("notice", f"moved {MASTER_NAME} to {sentinels.replica.address}")

    assert "+promoted-slave" in leader.log()
    assert "+failover-end" not in leader.log()
    assert streams.stored(sentinels.replica, "book") == confirmed
    assert first_arrivals(subscription, confirmed) == confirmed
