import pytest

from tests.support.job import Job


@pytest.fixture
def warehouse(request):
    return request.getfixturevalue(getattr(request, "param", "duck_in_memory"))


@pytest.fixture
def job(service, warehouse, request):
    """So each test here is one contract, held on all three services unless it says otherwise."""
    return Job(service, warehouse, over_http=bool(request.node.get_closest_marker("over_http")))
