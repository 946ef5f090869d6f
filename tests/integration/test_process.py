"""The command line, the environment and the log."""

import re
import resource
import subprocess

import pytest

from support import programs, wire
from support.wait import PATIENCE


def run(rig, *flags):
    command = [programs.component(), "--socket-folder", rig.folder("sockets"), *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def test_version(rig):
    result = run(rig, "--version")
    assert result.returncode == 0
    assert re.search(r"\d+\.\d+\.\d+", result.stdout)


def test_help_names_each_flag_and_its_variable(rig):
    result = run(rig, "--help")
    assert result.returncode == 0
    for flag in ("name", "socket-mode", "log-level", "log-format"):
        assert f"--{flag}" in result.stdout
        assert f"REDISSTREAM_{flag.upper().replace('-', '_')}" in result.stdout
    assert "DAPR_COMPONENTS_SOCKETS_FOLDER" in result.stdout


@pytest.mark.parametrize(
    "flag",
    [
        "--nonsense",
        "--log-level=loud",
        "--log-format=xml",
        "--socket-mode=0999",
        "--memory-budget=lots",
        "--memory-budget=128",
        "--memory-budget=-5Mi",
    ],
)
def test_a_bad_flag_is_named(rig, flag):
    result = run(rig, flag)
    assert result.returncode > 0
    assert flag.partition("=")[0] in result.stderr


@pytest.mark.parametrize("winner", ["flag", "daprd", "injector"])
def test_the_socket_folder_comes_from_the_flag_then_daprds_variable_then_the_injectors(rig, winner):
    folders = {source: rig.folder(source) for source in ("flag", "daprd", "injector")}
    flags = ["--socket-folder", folders["flag"]] if winner == "flag" else []
    env = {
        "DAPR_COMPONENTS_SOCKETS_FOLDER": None if winner == "injector" else folders["daprd"],
        "DAPR_COMPONENT_SOCKETS_FOLDER": folders["injector"],
    }
    rig.component(*flags, socket_folder=folders[winner], env=env)
    assert [source for source, folder in folders.items() if any(folder.iterdir())] == [winner]


def test_the_name_flag_beats_its_variable(rig):
    component = rig.component("--name=redis", name="redis", env={"REDISSTREAM_NAME": "other"})
    assert [path.name for path in component.socket_folder.glob("*.sock")] == ["redis.sock"]


def test_reflection_lists_the_service_before_any_redis_is_known(rig, component):
    path = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    list_services = b"\x3a\x01*"
    call = rig.client(component).channel.stream_stream(path)
    (reply,) = call(iter([list_services]), timeout=PATIENCE)
    assert wire.SERVICE.encode() in reply


def test_json_log_lines_carry_their_scope(pubsub, component):
    pubsub.subscribe("book")
    assert all(line.startswith("{") for line in component.log().splitlines())
    opened = component.wait_for_event("opened", component="pubsub", topic="book", group="group")
    assert opened["level"] == "info"
    assert re.match(r"\d{4}-\d\d-\d\dT", opened["time"])


def test_text_logs_obey_the_level(rig, connect):
    logs = {}
    for level in ("info", "warn"):
        component = rig.component("--log-format=text", f"--log-level={level}")
        connect(component, deliverPolicy="live", concurency=1)
        assert component.terminate() == 0
        logs[level] = component.log().splitlines()
    assert not any(line.startswith("{") for line in logs["info"])
    assert any("concurency" in line for line in logs["warn"])
    assert len(logs["warn"]) < len(logs["info"])


def test_the_soft_limit_on_open_files_is_raised(rig):
    component = rig.component(start=False)
    component.command = ["sh", "-c", 'ulimit -Sn 128 && exec "$@"', "sh", *component.command]
    component.start()
    assert resource.prlimit(component.pid, resource.RLIMIT_NOFILE)[0] > 128
