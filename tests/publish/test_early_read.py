"""sync asks the warehouse while it clones, if the job says which schemas to read."""

import threading

import pytest

import lookgen
from lookgen.pipeline import tables
from lookgen.publish.clone import Clone
from tests.support.git_host import Repository


@pytest.fixture
def repository(tmp_path, duck):
    duck.run("CREATE TABLE orders (id INT); CREATE TABLE scratch (id INT)")
    repository = Repository(tmp_path / "looker.git")
    repository.commit({"README.md": ""})
    return repository


@pytest.fixture
def reads(monkeypatch):
    """Lists how each read of the warehouse ended, with the tables that it was to include."""
    ended, read = [], tables.read

    def noting(connection, selection, *others):
        outcome = "stopped"
        try:
            reading, outcome = read(connection, selection, *others), "done"
        finally:
            ended.append((selection.include, outcome))
        return reading

    monkeypatch.setattr(tables, "read", noting)
    return ended


def proposed(repository):
    return [path.rpartition("/")[2] for path in repository.files("lookgen/sync") if path.endswith(".view.lkml")]


def test_the_warehouse_is_read_once_and_need_not_wait_for_the_clone(repository, duck, reads, monkeypatch):
    has_connected, connect, fetch = threading.Event(), tables.connect, Clone._fetch
    monkeypatch.setattr(tables, "connect", lambda *given: has_connected.set() or connect(*given))
    monkeypatch.setattr(Clone, "_fetch", lambda *given: has_connected.wait(30) and fetch(*given))
    lookgen.sync(warehouse=duck.warehouse, schemas="main", repo=repository.path)
    assert (reads, proposed(repository)) == ([((), "done")], ["orders.view.lkml", "scratch.view.lkml"])


def test_a_read_that_the_project_overrules_is_stopped(repository, duck, reads, monkeypatch):
    def connect_late(*given):
        if not has_started.is_set():
            has_started.set()
            is_overruled.wait(30)
        return connect(*given)

    def read_afresh(settings, *early):
        if not early:
            is_overruled.set()
            for thread in set(threading.enumerate()) - idle:
                thread.join(30)
        return tables.read_selection(settings, *early)

    has_started, is_overruled, connect = threading.Event(), threading.Event(), tables.connect
    idle = set(threading.enumerate())
    monkeypatch.setattr(tables, "connect", connect_late)
    monkeypatch.setattr("lookgen.pipeline.ahead.read_selection", read_afresh)
    monkeypatch.setattr("lookgen.pipeline.ahead._SECONDS_TO_STOP", 0)
    repository.commit({"lookgen.yml": "include: [orders]"})
    lookgen.sync(warehouse=duck.warehouse, schemas="main", repo=repository.path)
    assert (reads, proposed(repository)) == ([((), "stopped"), (("orders",), "done")], ["orders.view.lkml"])


def test_a_job_that_names_no_schema_does_not_guess(repository, duck, reads):
    repository.commit({"lookgen.yml": "include: [orders]"})
    lookgen.sync(warehouse=duck.warehouse, repo=repository.path)
    assert reads == [(("orders",), "done")]


def test_a_refused_sign_in_is_not_tried_a_second_time(repository, monkeypatch):
    def refuse(*_):
        attempts.append(1)
        raise lookgen.LookgenError("the password is wrong.")

    attempts = []
    monkeypatch.setattr(tables, "connect", refuse)
    with pytest.raises(lookgen.LookgenError, match="the password is wrong"):
        lookgen.sync(warehouse="postgresql://looker@localhost/shop", schemas="main", repo=repository.path)
    assert attempts == [1]
