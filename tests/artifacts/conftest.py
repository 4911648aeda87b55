import pytest

from tests.support.dbt import DbtTarget


@pytest.fixture
def dbt(tmp_path, project):
    return DbtTarget(tmp_path / "target", project)
