"""When --restart-daprd asks, and when it must not. A stand-in plays daprd's HTTP API."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import programs
from support.manifests import BUILT_IN, OURS
from support.wait import wait_until

HEALTH, METADATA, SHUTDOWN = "/v1.0/healthz/outbound", "/v1.0/metadata", "/v1.0/shutdown"
HANG_UP = None


def listing(kind, **more):
    return 200, json.dumps({"components": [{"name": "pubsub", "type": kind}], **more})


class DaprdApi(HTTPServer):
    """By default it is up, has a Component of ours, and agrees to exit but never does."""

    def __init__(self, answers):
        super().__init__(("127.0.0.1", 0), Requests)
        self.answers = {HEALTH: (204, ""), METADATA: listing(OURS), SHUTDOWN: (204, "")} | answers
        self.paths = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def wait_for(self, path, times=1):
        wait_until(lambda: self.paths.count(path) >= times, lambda: f"{path} in {self.paths}")

    def close(self):
        self.shutdown()
        self.server_close()


class Requests(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self.server.answers[self.path]
        self.server.paths.append(self.path)
        if answer is not HANG_UP:
            self.send_response(answer[0])
            self.end_headers()
            self.wfile.write(answer[1].encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def watch(rig):
    """watch(answers, *flags): a stand-in, and a component that watches it."""

    def watch(answers, *flags):
        api = rig.own(DaprdApi(answers), rig.servers)
        return api, rig.component(f"--restart-daprd=127.0.0.1:{api.server_port}", *flags)

    return watch


@pytest.fixture
def let_polls_pass(watch):
    """The clock is another component, whose daprd never finishes starting."""
    return lambda: watch({HEALTH: (500, "")})[0].wait_for(HEALTH, times=4)


def test_it_waits_for_a_daprd_that_is_starting_and_then_asks_once(watch, let_polls_pass):
    api, component = watch({HEALTH: (500, "")})
    api.wait_for(HEALTH, times=3)
    assert set(api.paths) == {HEALTH}
    api.answers[HEALTH] = (204, "")
    api.wait_for(SHUTDOWN)
    let_polls_pass()
    assert api.paths.count(SHUTDOWN) == 1
    assert "daprd must be restarted" in component.get("/readyz")[1]


def test_it_never_asks_after_an_init(watch, connect, let_polls_pass):
    api, component = watch({HEALTH: (500, "")})
    api.wait_for(HEALTH)
    connect(component)
    api.answers[HEALTH] = (204, "")
    let_polls_pass()
    assert SHUTDOWN not in api.paths


@pytest.mark.parametrize(
    "metadata",
    [listing(BUILT_IN), (200, "{}"), (200, '{"components": [1, null]}'), (200, "<"), (403, "")],
)
def test_it_leaves_a_daprd_that_is_not_known_to_use_us(watch, metadata):
    api, component = watch({METADATA: metadata})
    api.wait_for(METADATA)
    assert component.get("/readyz") == (503, "daprd has not initialised any Component\n")
    assert component.terminate() == 0
    assert SHUTDOWN not in api.paths


def test_a_request_that_gets_no_answer_is_repeated_but_not_for_ever(watch, let_polls_pass):
    api, component = watch({SHUTDOWN: HANG_UP})
    component.wait_for_event("fault", "daprd did not agree to exit")
    let_polls_pass()
    assert api.paths.count(SHUTDOWN) == 3


def test_after_a_restart_it_names_the_components_that_have_had_no_init(component, connect):
    for name in ("reloaded", "forgotten"):
        connect(component, name)
    component.kill()
    component.start()
    connect(component, "reloaded")
    component.wait_for_event("warning", 'no Init since this process restarted for "forgotten":')
    assert component.ready()


def test_an_api_that_stays_out_of_reach_fails_readiness_until_it_answers(watch, connect):
    api, component = watch({HEALTH: HANG_UP})
    connect(component)
    assert component.ready()
    component.wait_for_event("fault", "self-healing will not work: daprd's API does not answer")
    assert f"127.0.0.1:{api.server_port}" in component.get("/readyz")[1]
    api.answers[HEALTH] = (204, "")
    component.wait_for_event(containing="self-healing can reach daprd")
    assert component.ready()
    assert SHUTDOWN not in api.paths


def test_an_allow_list_is_a_warning_at_start_up(watch, connect):
    _, component = watch({METADATA: (404, "")})
    connect(component)
    component.wait_for_event("warning", "must permit shutdown")
    assert component.ready()


@pytest.mark.parametrize(
    ("version", "reason"),
    [
        *((old, "needs daprd 1.18.1") for old in ("1.18.0", "1.9.0", "1.19.0-rc.1", "edge", 2)),
        # The stand-in's process, like a proxy's, does not have that app ID.
        *((new, "cannot see or signal its process") for new in ("1.18.1", "1.100.2", "2.0.0")),
    ],
)
def test_sighup_goes_only_to_a_process_that_is_known_to_reload(watch, version, reason):
    metadata = listing(OURS, id="my-app", runtimeVersion=version)
    api, component = watch({METADATA: metadata}, "--restart-daprd-by=sighup")
    api.wait_for(SHUTDOWN)
    component.wait_for_event("warning", reason)


def test_wait_ends_when_the_socket_listens_and_not_for_a_stale_one(component):
    component.kill()
    wait = [programs.component(), f"--socket-folder={component.socket_folder}", "wait"]
    gave_up = subprocess.run([*wait, "--timeout=50ms"], capture_output=True, text=True)
    assert (gave_up.returncode, str(component.socket_path) in gave_up.stderr) == (1, True)
    with subprocess.Popen(wait) as waiting:
        component.start()
        assert waiting.wait() == 0
