import shutil
from pathlib import Path

import pytest

import lookgen

EXAMPLE = Path(__file__).parents[2] / "examples/migrate"


@pytest.fixture
def example(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)


@pytest.fixture
def migrate(project):
    def run(*views, to="dbt", out="models", schema="analytics", write=True, **options):
        return lookgen.migrate(views, to=to, out=out, schema=schema, write=write, project=project.root, **options)

    return run
