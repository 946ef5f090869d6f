"""Dapr's own pub/sub conformance suite, against our socket."""

import os
import subprocess

import pytest

from support import programs


@pytest.mark.daprd("1.18", reason="the suite is that version's, and it starts no daprd")
def test_conformance(redis, component):
    env = {"COMPONENT_SOCKET": str(component.socket_path), "REDIS_HOST": redis.address}
    suite = subprocess.run(
        [programs.go_program("conformance"), "-test.v", "-test.timeout=150s"],
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert suite.returncode == 0, suite.stdout
    assert "--- PASS: TestConformance/verify_read " in suite.stdout
