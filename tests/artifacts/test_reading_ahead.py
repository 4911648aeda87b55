"""sync reads dbt's artifacts while it clones, before it knows what the project's own settings select."""

import threading

import pytest

import lookgen
from lookgen.pipeline import run, tables
from tests.support.git_host import Repository


@pytest.fixture
def repository(tmp_path, dbt):
    dbt.model("orders", tags=["looker"])
    dbt.model("scratch", meta={"lookgen": "no rule"})
    return Repository(tmp_path / "looker.git")


def proposed(repository):
    return [path for path in repository.files("lookgen/sync") if path.endswith(".view.lkml")]


@pytest.mark.parametrize("settings", ["tags: [looker]", "exclude: [scratch]", "include: [orders]"])
def test_the_projects_own_selection_decides_and_a_fault_outside_it_stops_nothing(repository, dbt, settings):
    repository.commit({"lookgen.yml": settings})
    lookgen.sync(dbt=dbt.save(), repo=repository.path)
    assert proposed(repository) == ["base/main/orders.view.lkml"]


def test_a_fault_in_the_artifacts_is_reported(repository, dbt):
    repository.commit({"README.md": ""})
    with pytest.raises(lookgen.SettingsError, match=r"model\.shop\.scratch: meta\.lookgen"):
        lookgen.sync(dbt=dbt.save(), repo=repository.path)


def test_the_artifacts_are_read_once_and_no_thread_is_left_to_stop_a_fork(repository, dbt, monkeypatch):
    def noting(module, name):
        work = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: seen.append(threading.active_count() - idle) or work(*given))

    repository.commit({"README.md": ""})
    seen, idle = [], threading.active_count()
    noting(tables, "read_manifest")
    noting(run, "make_plan")
    lookgen.sync(dbt=dbt.save(), repo=repository.path, tags=["looker"])
    assert (seen, proposed(repository)) == ([1, 0], ["base/main/orders.view.lkml"])
