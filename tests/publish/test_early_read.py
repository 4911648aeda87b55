"""sync asks the warehouse while it clones, if the job says which schemas to read."""

import threading

import pytest

import lookgen
from lookgen.errors import TransientError
from lookgen.pipeline import ahead, tables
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
    has_connected, connect, fetch = threading.Event(), ahead.connect, Clone._fetch
    monkeypatch.setattr(ahead, "connect", lambda *given: has_connected.set() or connect(*given))
    monkeypatch.setattr(Clone, "_fetch", lambda *given: has_connected.wait(30) and fetch(*given))
    lookgen.sync(warehouse=duck.warehouse, schemas="main", repo=repository.path)
    assert (reads, proposed(repository)) == ([((), "done")], ["orders.view.lkml", "scratch.view.lkml"])


@pytest.fixture
def connects_when_stopped(monkeypatch):
    """The early read has begun to connect when the clone starts, and gets no further until it is told to stop."""

    def connect_late(*given):
        has_begun.set()
        is_stopped.wait(30)
        return connect(*given)

    def stop_and_release(early, *seconds):
        stop(early, 0)
        is_stopped.set()
        stop(early, *seconds)

    has_begun, is_stopped = threading.Event(), threading.Event()
    connect, stop, fetch = ahead.connect, ahead._EarlyRead.stop, Clone._fetch
    monkeypatch.setattr(ahead, "connect", connect_late)
    monkeypatch.setattr(ahead._EarlyRead, "stop", stop_and_release)
    monkeypatch.setattr(Clone, "_fetch", lambda *given: has_begun.wait(30) and fetch(*given))


def test_a_read_that_the_project_overrules_is_stopped(repository, duck, reads, connects_when_stopped):
    repository.commit({"lookgen.yml": "include: [orders]"})
    lookgen.sync(warehouse=duck.warehouse, schemas="main", repo=repository.path)
    assert (reads, proposed(repository)) == ([((), "stopped"), (("orders",), "done")], ["orders.view.lkml"])


def test_the_read_does_not_outlive_a_sync_whose_clone_fails(repository, duck, reads, connects_when_stopped):
    idle = set(threading.enumerate())
    with pytest.raises(lookgen.LookgenError):
        lookgen.sync(warehouse=duck.warehouse, schemas="main", repo=repository.path, target_branch="nowhere")
    assert (reads, set(threading.enumerate()) - idle) == ([((), "stopped")], set())


def test_a_job_that_names_no_schema_does_not_guess(repository, duck, reads):
    repository.commit({"lookgen.yml": "include: [orders]"})
    lookgen.sync(warehouse=duck.warehouse, repo=repository.path)
    assert reads == [(("orders",), "done")]


@pytest.mark.parametrize("project_settings", ["", "exclude: [scratch]"])
@pytest.mark.parametrize("failed_clones", [0, 3])
def test_a_refused_sign_in_is_not_tried_a_second_time(repository, monkeypatch, project_settings, failed_clones):
    def refuse(*_):
        attempts.append(1)
        raise lookgen.LookgenError("the password is wrong.")

    def fetch_in_the_end(*given):
        if fault := next(faults, None):
            raise fault
        return fetch(*given)

    attempts, fetch, faults = [], Clone._fetch, iter([TransientError("503")] * failed_clones)
    repository.commit({"lookgen.yml": project_settings})
    monkeypatch.setattr("lookgen.warehouse.engine.connect_engine", refuse)
    monkeypatch.setattr(Clone, "_fetch", fetch_in_the_end)
    with pytest.raises(lookgen.LookgenError, match="the password is wrong"):
        lookgen.sync(warehouse="postgresql://looker@localhost/shop", schemas="main", repo=repository.path)
    assert attempts == [1]
