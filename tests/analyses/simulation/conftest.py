import pytest

from n32verify.analyses.simulation.hosts import host


@pytest.fixture(scope="module")
def hosts():
    with host() as first, host() as second:
        yield first, second
