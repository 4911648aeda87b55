import pytest

from tests.renaming.shop import Shop


@pytest.fixture
def shop(project, duck_in_memory):
    return Shop(project, duck_in_memory)
