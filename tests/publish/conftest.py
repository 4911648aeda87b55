import pytest

from tests.support.job import Job


@pytest.fixture
def job(azure, duck):
    return Job(azure, duck)
