"""What people and other runs may do to base/."""

import os
import subprocess
import sys
import threading

import pytest

from lookgen import LookgenError, NeedsPersonError
from lookgen.planning.apply import apply
from lookgen.planning.recreated import repointed_since_deletion
from lookgen.project.editing.turns import taking_turns
from lookgen.result import Result
from tests.support.git_host import git
from tests.support.job import Job
from tests.support.workspace import codes, held, table

ORDERS = "base/public/orders.view.lkml"
orders, users = table("orders", "id integer"), table("users", "id integer")


def repointed(plan):
    return list(repointed_since_deletion(plan))


def commit(project):
    git(project.root, "init", "--quiet")
    git(project.root, "add", "--all")
    git(project.root, "commit", "--quiet", "--message", "A change")


@pytest.mark.parametrize("above", [b"# Copyright\n", b"\n", b" ", b'include: "/base/public/users.view"\r\n'])
def test_a_line_above_the_header_needs_a_person_and_stops_no_other_view(project, above):
    project.build(orders, users)
    project.write(ORDERS, edited := above + project.files()[ORDERS])
    plan = project.build(table("orders", "id integer, note text"), table("users", "id integer, note text"))
    assert (codes(plan), held(plan), plan.paths) == (["header-displaced"], [], ["base/public/users.view.lkml"])
    assert plan.result(Result, "written", "").needs_person
    with pytest.raises(NeedsPersonError, match="cannot be deleted"):
        project.build(users)
    assert project.files()[ORDERS] == edited


@pytest.mark.parametrize("kind", ["view", "explore"])
def test_such_a_line_deletes_no_explore(project, kind):
    project.build(orders, explores=True)
    path = f"base/public/orders.{kind}.lkml"
    project.write(path, b"# Copyright\n" + project.files()[path])
    plan = project.plan(orders, explores=True)
    assert (codes(plan), plan.paths) == (["header-displaced"], [])


def test_a_file_without_the_header_is_the_persons(project):
    project.build(orders)
    project.write(ORDERS, project.files()[ORDERS].partition(b"\n")[2])
    assert not project.plan(orders).result(Result, "unchanged", "").needs_person


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize(("first", "second"), [("userId", "user_id"), ("user id", "user_id"), ("USER_ID", "user_id")])
def test_a_name_that_moves_after_a_damaged_file_is_deleted_is_found(project, is_committed, first, second):
    both = table("orders", {first: "text", second: "text"})
    project.build(table("orders", {first: "text"}), users)
    commit(project)
    project.build(both, users)
    commit(project)
    project.write(ORDERS, project.files()[ORDERS][:-40])
    commit(project)
    with pytest.raises(LookgenError, match="Do not delete it"):
        project.plan(both, users)
    (project.root / ORDERS).unlink()
    if is_committed:
        commit(project)
    plan = project.plan(both, users)
    assert (("user_id",), first, second) in [(each.fields, each.before, each.after) for each in repointed(plan)]


def test_a_deleted_view_is_reported_only_if_it_comes_back_as_something_else(project):
    project.build(orders, users)
    commit(project)
    (project.root / ORDERS).unlink()
    commit(project)
    assert repointed(project.plan(table("orders", "ID integer, note text"), users)) == []
    assert [each.view for each in repointed(project.plan(table("other.orders", "id integer"), users))] == ["orders"]


def test_a_run_waits_for_the_one_before_it_and_reads_what_that_wrote(project, duck, caplog):
    duck.run("CREATE TABLE orders (id INT)")
    project.generate(duck)
    written, results, waits = project.files(), [], threading.Event()
    (project.root / "base/main/orders.view.lkml").unlink()
    caplog.set_level("INFO", "lookgen")
    caplog.handler.addFilter(lambda record: "Waiting for another run" in record.getMessage() and waits.set())
    second = threading.Thread(target=lambda: results.append(project.generate(duck)))
    with taking_turns(project.root):
        second.start()
        assert waits.wait(60)
        for path, content in written.items():
            project.write(path, content)
    second.join()
    assert results[0].outcome == "unchanged"


def test_a_killed_run_leaves_no_lock_and_its_staging_folder_goes(project, duck):
    duck.run("CREATE TABLE orders (id INT)")
    script = (
        "import os, sys, lookgen; os.replace = lambda *_: os._exit(9)\n"
        "lookgen.generate(project=sys.argv[1], warehouse=sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, project.root, duck.warehouse]).returncode == 9
    project.generate(duck)
    assert list(project.files()) == ["base/main/orders.view.lkml"]


def test_runs_that_overlap_without_a_lock_never_swap_files(project, monkeypatch):
    first, pending, replace = project.plan(orders, users), [project.plan(table("a", "id integer"), orders)], os.replace

    def let_the_other_stage(*paths):
        if pending:
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr("os.replace", stop)
                apply(pending.pop())
        replace(*paths)

    def stop(*_):
        monkeypatch.setattr("shutil.rmtree", lambda *_, **__: None)
        raise KeyboardInterrupt

    monkeypatch.setattr("os.replace", let_the_other_stage)
    with pytest.raises(LookgenError, match="run again"):
        apply(first)
    monkeypatch.undo()
    project.build(orders, users)
    assert (sorted(project.views()), project.plan(orders, users).paths) == (["orders", "users"], [])


def test_files_that_were_swapped_stop_the_run(project):
    project.build(orders, users)
    project.write(ORDERS, project.files()["base/public/users.view.lkml"])
    with pytest.raises(LookgenError, match=r"(?s)view of another table.*Restore base/"):
        project.plan(orders, users)


def test_generate_and_sync_both_tell_of_a_name_that_moved_with_its_files_deletion(project, duck, azure):
    job, path = Job(azure, duck), "base/main/orders.view.lkml"
    for statement in ('ALTER TABLE orders ADD "userId" TEXT', "ALTER TABLE orders ADD user_id TEXT"):
        job.merge(statement)
        project.generate(duck)
    commit(project)
    (project.root / path).unlink()
    job.repository.commit({path: None})
    assert "orders.user_id read" in project.generate(duck).changes[0].message
    assert "held-repointed" in job.held()


def test_sync_leaves_a_file_with_a_line_above_its_header_and_merges_the_rest(duck, azure):
    job, path = Job(azure, duck), "base/main/orders.view.lkml"
    job.merge()
    job.repository.commit({path: f"# Copyright\n{job.repository.read(path)}\n"})
    with pytest.raises(NeedsPersonError, match="above lookgen's header"):
        job.merge("ALTER TABLE users ADD note TEXT")
    assert "note" in job.repository.read("base/main/users.view.lkml")
    assert job.repository.read(path).startswith("# Copyright")
