import pytest

from tests.support.job import Job


@pytest.fixture
def job(service, duck):
    """So each test here is one contract, held on all three services."""
    return Job(service, duck)
