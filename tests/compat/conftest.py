"""Each test here runs once for each past release."""

import pytest

from support.releases import RELEASES


@pytest.fixture(params=RELEASES, ids=lambda release: release.commit)
def release(request):
    return request.param
