import os
from pathlib import Path

import pytest

from lookgen import LookgenError, NeedsPersonError, SettingsError
from lookgen.warehouse import databricks
from tests.support.workspace import codes, spark_table, table

ORDERS = "base/public/orders.view.lkml"
orders, users = table("orders", "id integer"), table("users", "id integer")


def many(schema, number):
    return [table(f"{schema}.{schema}{index}", "id integer") for index in range(number)]


def test_a_run_with_no_change_touches_no_file(project):
    project.build(orders)
    os.utime(project.root / ORDERS, (0, 0))
    assert project.build(orders).paths == []
    assert (project.root / ORDERS).stat().st_mtime == 0


def test_a_checkout_with_crlf_and_a_byte_order_mark_is_no_change(project):
    project.build(orders)
    project.write(ORDERS, b"\xef\xbb\xbf" + project.files()[ORDERS].replace(b"\n", b"\r\n"))
    assert project.plan(orders).paths == []


def test_a_dropped_tables_view_is_deleted_and_peoples_files_are_not(project):
    project.build(orders, users)
    theirs = {
        "base/public/mine.view.lkml": b"view: mine {}",
        "base/public/.gitkeep": b"",
        "base/public/copy.view.lkml": project.files()[ORDERS].replace(b"view: orders {", b"view: copy {"),
    }
    for path, content in theirs.items():
        project.write(path, content)
    assert project.build(users).deletes == [ORDERS]
    assert theirs.items() <= project.files().items()


def test_a_table_with_a_handwritten_view_is_skipped_until_that_view_goes(project):
    project.write("views/o.view.lkml", '# view: users {\nview: orders { label: "view: users {" }')
    plan = project.build(orders, users)
    assert codes(plan) == ["view-handwritten"]
    assert list(plan.writes) == ["base/public/users.view.lkml"]
    project.write("views/o.view.lkml", "view: +orders {}")
    assert list(project.build(orders, users).writes) == [ORDERS]


def test_a_file_in_the_way_is_not_overwritten(project):
    project.write(ORDERS, "view: +something {}")
    assert codes(project.build(orders)) == ["path-taken"]
    assert project.files() == {ORDERS: b"view: +something {}"}


def test_a_link_does_not_lead_a_write_out_of_base(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.root / "base").mkdir()
    (project.root / "base/public").symlink_to(tmp_path / "outside")
    assert codes(project.build(orders)) == ["path-taken"]
    assert list((tmp_path / "outside").iterdir()) == []


@pytest.mark.parametrize("base", ["..", "../x", "/tmp", ".", ".git/hooks", "a/../../b"])
def test_a_base_outside_the_project_is_refused(project, base):
    with pytest.raises(SettingsError, match="base"):
        project.build(orders, base=base)


def test_views_outside_the_selection_stay_until_pruned(project):
    project.build(orders, users)
    plan = project.build(orders, include="ORD*")
    assert (plan.paths, codes(plan)) == ([], ["outside-selection"])
    project.build(orders, include="ORD*", prune=True)
    assert list(project.files()) == [ORDERS]


def test_a_table_that_came_without_columns_keeps_its_view(project):
    project.build(orders)
    plan = project.build(table("orders", {}))
    assert (plan.paths, codes(plan)) == ([], ["table-skipped"])


@pytest.mark.parametrize(
    ("left", "complaint"),
    [
        ([], "31 of 31 views would be deleted"),
        (many("a", 30), '1 of 31 views would be deleted, leaving none of schema "b"'),
        (many("a", 23) + many("b", 1), '7 of 31 views would be deleted, all from schema "a"'),
    ],
)
def test_the_guard_refuses_what_looks_like_a_lost_grant(project, left, complaint):
    project.build(*many("a", 30), *many("b", 1))
    with pytest.raises(NeedsPersonError, match=complaint):
        project.build(*left)
    assert len(project.files()) == 31
    project.build(*left, allow_mass_deletion=True)
    assert len(project.files()) == len(left)


@pytest.mark.parametrize(("had", "has"), [(30, 24), (6, 1)])
def test_the_guard_allows_a_fifth_or_five(project, had, has):
    project.build(*many("a", had))
    assert len(project.build(*many("a", has)).deletes) == had - has


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace(b'# ["id"', b'<<<<<<< HEAD\n# ["id"'), "damaged"),
        (lambda text: text.replace(b"format 1", b"format 99"), "newer lookgen"),
    ],
)
def test_a_damaged_record_stops_the_run(project, damage, complaint):
    project.build(orders)
    project.write(ORDERS, damage(project.files()[ORDERS]))
    with pytest.raises(LookgenError, match=complaint):
        project.plan(orders)


def test_letter_case_is_identity_only_where_the_warehouse_says_so(project):
    project.build(spark_table("orders", "UserId int, userid_x int"), dialect=databricks)
    plan = project.build(spark_table("ORDERS", "USERID int, userid_x int"), dialect=databricks)
    assert (plan.changes, len(plan.writes)) == ([], 1)
    assert project.view("orders").sql("user_id") == "t.`USERID`"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_failed_write_changes_nothing(project, monkeypatch):
    project.build(orders, table("gone", "id integer"))
    before, writes = project.files(), iter([True, False])

    def fill_the_disk(path, mode):
        return Path(path if next(writes) else "/dev/full").open(mode)

    monkeypatch.setattr("lookgen.planning.apply.open", fill_the_disk, raising=False)
    with pytest.raises(LookgenError, match="No space left"):
        project.build(table("orders", "id integer, n integer"), users)
    assert project.files() == before


def test_a_table_skipped_under_its_fallback_name_stays_skipped(project):
    project.write("b.view.lkml", "view: b_orders {}")
    tables = table("a.orders", "id integer"), table("b.orders", "id integer")
    project.build(*tables)
    assert project.plan(*tables).paths == []


def test_a_handwritten_namesake_of_a_generated_view_is_reported(project):
    project.build(orders)
    project.write("mine.view.lkml", "view: orders {}")
    assert codes(project.plan(orders)) == ["view-handwritten"]


def test_a_changed_base_is_noticed(project):
    project.build(orders)
    with pytest.raises(SettingsError, match="git mv"):
        project.plan(orders, base="generated")


def test_an_include_that_matches_nothing_is_reported(project):
    assert codes(project.plan(orders, include=["orders", "usres"])) == ["include-unused"]
