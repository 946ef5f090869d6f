"""A publish that daprd has given up on, and retries."""

from concurrent.futures import ThreadPoolExecutor

from support import manifests
from support.manifests import OURS
from support.wait import wait_until


def test_retries_after_a_timeout_store_one_copy(rig, redis):
    policy = manifests.retries("outbound", max_retries=-1, timeout="1s")
    daprd = rig.sidecar(OURS, redis, policy, settings={"writeTimeout": "1m"})
    redis.kill()
    with ThreadPoolExecutor(1) as thread:
        publish = thread.submit(daprd.publish, "orders", "once")
        wait_until(lambda: daprd.component.metric("publish_failures_total") >= 3, "3 timeouts")
        redis.start()
        publish.result()
    daprd.publish("orders", "last")
    assert redis.client.xlen("orders") == 2
