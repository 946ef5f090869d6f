"""Self-healing through daprd's Unix socket and by SIGHUP, and what it says ahead of a crash."""

import json
import signal

import pytest

from support import manifests, streams
from support.manifests import OURS
from support.wait import wait_for_value, wait_until

SIGHUP = "--restart-daprd-by=sighup"
ASKING, SIGNALLED = "asking daprd to exit", "sent daprd SIGHUP"
ORDERS = manifests.subscription("orders")


@pytest.fixture
def pod(rig, redis):
    """pod(*our_flags): a daprd with an `.app`, and its `.component` with self-healing on."""

    def pod(*our_flags, contained=False, **options):
        component, app = rig.component(*our_flags, start=False, contained=contained), rig.app()
        options |= {"component": component, "app": app, "settings": {"deliverPolicy": "all"}}
        daprd = rig.sidecar(OURS, redis, ORDERS, start=False, **options)
        daprd.app = app
        component.command.append(f"--restart-daprd=127.0.0.1:{daprd.http_port}")
        component.start()
        return daprd.start()

    return pod


def test_a_missing_token_shows_before_any_crash(pod):
    component = pod(env={"DAPR_API_TOKEN": "sesame"}).component
    component.wait_for_event("fault", "self-healing will not work: daprd refuses our API token")
    assert not component.ready()


@pytest.mark.daprd("1.18", reason="only this one leaves its sockets behind when it is forced out")
def test_a_daprd_on_unix_sockets_is_reached_and_can_start_again(rig, redis, pod):
    folder = rig.folder("api")
    daprd = pod(f"--daprd-api-folder={folder}", flags=["--unix-domain-socket", folder])
    daprd.component.wait_for_event(containing=f"self-healing can reach daprd at {folder}/")
    daprd.component.restart()
    assert daprd.wait() == 1
    assert len(list(folder.iterdir())) == 2
    daprd.start()
    streams.add(redis, "orders", json.dumps({"id": "1", "data": "after"}))
    daprd.app.wait_for("after")


@pytest.mark.daprd("1.18", reason="it reloads on SIGHUP")
def test_sighup_heals_in_place(pod):
    daprd = pod(SIGHUP)
    daprd.component.wait_for_event(containing="would send it SIGHUP")
    daprd.component.restart()
    wait_for_value(lambda: daprd.log().count("dapr initialized"), 2)
    daprd.publish("orders", "after")
    daprd.app.wait_for("after")
    assert daprd.running
    assert not daprd.component.events(containing=ASKING)


def assert_asked_to_exit_instead(daprd, reason):
    daprd.component.signal(signal.SIGKILL)
    daprd.component.wait()
    daprd.component.start()
    assert daprd.wait() in (0, 1)
    daprd.component.wait_for_event(containing=ASKING)
    assert daprd.component.events("warning", reason)
    assert not daprd.component.events(containing=SIGNALLED)


@pytest.mark.daprd("1.14", reason="SIGHUP would kill it")
def test_an_old_daprd_never_gets_sighup(pod):
    daprd = pod(SIGHUP)
    daprd.component.wait_for_event("warning", "needs daprd 1.18.1 or later")
    assert_asked_to_exit_instead(daprd, "needs daprd 1.18.1 or later")


@pytest.mark.daprd("1.18", reason="it reloads on SIGHUP")
def test_a_daprd_with_a_streaming_subscription_is_asked_to_exit(pod):
    daprd = pod(SIGHUP)
    daprd.subscribe("quotes")
    wait_until(lambda: "STREAMING" in daprd.http("/v1.0/metadata")[1], "daprd to list it")
    assert_asked_to_exit_instead(daprd, "streaming subscription")


@pytest.mark.daprd("1.18", reason="it reloads on SIGHUP")
def test_a_daprd_in_another_pid_namespace_is_asked_to_exit(pod):
    assert_asked_to_exit_instead(pod(SIGHUP, contained=True), "must share our PID namespace")
