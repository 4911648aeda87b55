import pytest
from click.testing import CliRunner

from lookgen.cli import main


@pytest.fixture
def cli():
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run
