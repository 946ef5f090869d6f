"""Every test here runs on both daprds, unless it says `@pytest.mark.daprd(VERSION, reason=WHY)`."""

import pytest

from support.programs import DAPRD_VERSIONS


def pytest_generate_tests(metafunc):
    versions = DAPRD_VERSIONS
    if only := metafunc.definition.get_closest_marker("daprd"):
        if len(only.args) != 1 or only.args[0] not in versions or not only.kwargs.get("reason"):
            pytest.fail(f"the daprd marker takes one of {versions}, and a reason", pytrace=False)
        versions = only.args
    metafunc.parametrize("daprd_version", versions, indirect=True)


@pytest.fixture(autouse=True)
def daprd_version(request, rig):
    """The version of every daprd that the test starts."""
    rig.daprd_version = request.param
    return request.param


@pytest.fixture
def newer_client(redis):
    """Settings with which the built-in uses its client for Redis 7 and later, on any server.

    Only that client leaves readers behind. The built-in picks it when it cannot read the version.
    """
    redis.client.execute_command("ACL SETUSER app on >secret ~* +@all -info")
    return {"redisUsername": "app", "redisPassword": "secret"}
