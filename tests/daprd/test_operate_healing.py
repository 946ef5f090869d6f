"""What happens to a real daprd when the component restarts."""

import signal
import threading

import grpc
import pytest

from support import manifests, streams
from support.manifests import OURS
from support.process import Process
from support.supervisor import Supervisor
from support.wait import PATIENCE, wait_for_value, wait_until

DURABLE = {"deliverPolicy": "all", "backOff": "50ms"}
ORDERS = manifests.subscription("orders")
ASKING = "asking daprd to exit"
EXIT_STATUS = {"1.18": 1, "1.14": 0}  # 1.14 cannot be forced, and shuts down gracefully.


@pytest.fixture
def redis(rig):
    return rig.redis(aof=True)


@pytest.fixture
def pod(rig, redis):
    """pod(...): a daprd, and its `.component` with self-healing on."""

    def pod(*resources, token=None, our_token=None, **options):
        component = rig.component(start=False, env={"DAPR_API_TOKEN": our_token or token})
        options |= {"component": component, "env": {"DAPR_API_TOKEN": token}, "start": False}
        daprd = rig.sidecar(OURS, redis, *resources, settings=DURABLE, **options)
        component.command.append(f"--restart-daprd=127.0.0.1:{daprd.http_port}")
        component.start()
        return daprd.start()

    return pod


def supervise(rig, daprd):
    return rig.own(Supervisor(daprd, daprd.component), rig.callers)


def wait_until_healed(daprd, times=1):
    wait_for_value(lambda: daprd.log().count("dapr initialized"), times + 1)
    wait_until(daprd.component.ready, "readiness", ignoring=OSError)


def test_a_kill_in_mid_flow_loses_nothing(rig, redis, pod):
    reached, killed = threading.Event(), threading.Event()

    def handle(post):
        if post.text == "m50" and not reached.is_set():
            reached.set()
            killed.wait(PATIENCE)
            return "RETRY"

    app = rig.app(handle)
    daprd = pod(ORDERS, app=app)
    supervisor = supervise(rig, daprd)
    orders = streams.numbered(200)
    for order in orders:
        daprd.publish("orders", order)
    assert reached.wait(PATIENCE)
    assert streams.pending(redis, "orders") > 0

    daprd.component.signal(signal.SIGKILL)
    wait_until_healed(daprd)
    killed.set()
    daprd.publish("orders", "after")
    app.wait_for(*orders, "after")
    streams.wait_until_acked(redis, "orders")
    assert app.texts.count("m50") == 2
    assert supervisor.exits == {
        daprd: [EXIT_STATUS[daprd.version]],
        daprd.component: [-signal.SIGKILL],
    }


def test_each_crash_costs_one_restart_of_an_idle_daprd(rig, pod):
    app = rig.app()
    daprd = pod(ORDERS, app=app)
    supervisor = supervise(rig, daprd)
    for crashes in (1, 2, 3):
        daprd.component.signal(signal.SIGKILL)
        wait_until_healed(daprd, crashes)
        daprd.publish("orders", f"after {crashes}")
        app.wait_for(f"after {crashes}")
        assert supervisor.exits[daprd] == [EXIT_STATUS[daprd.version]] * crashes
    assert len(daprd.component.events(containing=ASKING)) == 3


def test_an_open_streaming_subscription_does_not_keep_daprd_alive(rig, redis, pod):
    daprd = pod()
    supervise(rig, daprd)
    first = daprd.subscribe("orders", handler=None)
    daprd.publish("orders", "unanswered")
    first.next()

    daprd.component.signal(signal.SIGKILL)
    wait_until(lambda: first.ended, "the application's stream to end")
    wait_until_healed(daprd)
    daprd.publish("orders", "after")
    daprd.subscribe("orders").wait_for("unanswered", "after")
    streams.wait_until_acked(redis, "orders")


def test_the_api_token_is_sent(pod):
    daprd = pod(token="sesame")
    daprd.component.restart()
    assert daprd.wait() == EXIT_STATUS[daprd.version]
    assert "sesame" not in daprd.component.log()


def test_a_wrong_api_token_is_explained(pod):
    daprd = pod(token="sesame", our_token="barley")
    daprd.component.restart()
    assert "HTTP 401" in daprd.component.wait_for_event("fault", "DAPR_API_TOKEN")["msg"]
    assert daprd.running
    assert not daprd.component.ready()


def test_a_daprd_that_waits_for_our_socket_is_left_alone(rig, pod):
    app = rig.app()
    daprd = pod(ORDERS, app=app)
    daprd.component.kill()
    daprd.kill()
    logged = len(daprd.log())
    Process.start(daprd)
    wait_until(lambda: len(daprd.log()) > logged, "daprd to begin")

    daprd.component.start()
    wait_until_healed(daprd)
    daprd.publish("orders", "after")
    app.wait_for("after")
    assert not daprd.component.events(containing=ASKING)


def test_without_self_healing_the_need_for_a_restart_is_reported(rig, redis):
    daprd = rig.sidecar(OURS, redis)
    component = daprd.component.restart()
    status, reason = component.get("/readyz")
    assert (status, "daprd must be restarted" in reason) == (503, True)
    assert component.events("warning", "daprd must be restarted")

    def refusal():
        with pytest.raises(grpc.RpcError) as caught:
            daprd.publish("orders", "refused")
        return "daprd must be restarted" in caught.value.details()

    wait_until(refusal, "daprd to reconnect, and pass our refusal on")
    daprd.restart()
    wait_until(component.ready, "readiness")


def test_readiness_reports_an_outage_and_then_a_restart_and_delivery_returns(rig, redis, pod):
    app = rig.app()
    daprd = pod(ORDERS, app=app)
    component = daprd.component
    daprd.publish("orders", "first")
    app.wait_for("first")

    redis.kill()
    wait_until(lambda: redis.address in component.get("/readyz")[1], "the outage to be named")
    assert component.get("/healthz")[0] == 200
    redis.start()
    wait_until(component.ready, "readiness")
    daprd.publish("orders", "after the outage")
    app.wait_for("after the outage")

    component.restart()
    assert "daprd must be restarted" in component.get("/readyz")[1]
    supervise(rig, daprd)
    wait_until_healed(daprd)
    daprd.publish("orders", "after the restart")
    app.wait_for("after the restart")
