"""What scripts/check-pods has made. These tests use fixed ports, in a network of their own."""

import os
from pathlib import Path

import pytest

from pod.api_server import Namespace, start_api_server
from pod.containers import Image, run
from pod.names import NameServer
from support import programs
from support.rig import Rig


@pytest.fixture(scope="session", autouse=True)
def packages():
    """packages(pattern): that file of scripts/package's output."""
    assert "PACKAGES" in os.environ, "run these tests with scripts/check-pods"
    os.umask(0o022)
    return lambda pattern: next(Path(os.environ["PACKAGES"]).glob(pattern))


@pytest.fixture(scope="session")
def shared(packages):
    """The rig of what lasts for the whole session."""
    with Rig() as rig:
        yield rig


@pytest.fixture(scope="session")
def image(shared, packages):
    return Image.unpack(packages("*.image.tar"), shared.folder("image"))


@pytest.fixture(scope="session")
def images(shared, image):
    """By the names that deploy/ gives them."""
    version = run(programs.component(), "--version").split()[-1]
    daprd = {"/daprd": f"{programs.daprd()}:ro"}
    return {
        f"dapr-redisstream:{version}": image,
        "daprio/daprd:1.18.1": Image.borrowed(shared.folder("daprd"), "65532:65532", daprd),
        "python:3.11-slim": Image.borrowed(shared.folder("python")),
    }


@pytest.fixture(scope="session")
def name_server(shared):
    return shared.own(NameServer(shared.folder("names")), shared.servers)


@pytest.fixture(scope="session")
def api_server(shared):
    with pytest.MonkeyPatch.context() as patch:
        start_api_server(shared, patch)
        yield


@pytest.fixture
def namespace(api_server):
    return Namespace()
