"""The shortcuts of access may skip work, and never decide a result."""

import pytest

import lookgen
from lookgen.analysis.access.undisputed import Undisputed
from lookgen.analysis.lineage.confined import Confined
from lookgen.analysis.lineage.near import Near
from lookgen.analysis.lineage.outlooks import Outlooks
from lookgen.warehouse.trace import ANY_TABLE
from tests.access import test_edits
from tests.properties.cases import random_case, seeds
from tests.properties.judging import is_held
from tests.support.workspace import held, table


def switch_off(patch):
    """Every view is then in dispute, and may lead to every table."""

    def every_file(near, _):
        project = near._project
        return [path for path in (*project.paths, *project.imported_paths) if path not in project.sources.dashboards]

    patch.setattr(Undisputed, "__contains__", lambda *_: False)
    patch.setattr("lookgen.analysis.access.exposures._only_rewords", lambda _: False)
    patch.setattr(Outlooks, "of", lambda _, view, model: (view, model))
    patch.setattr(Confined, "tables", lambda *_: None)
    patch.setattr(Near, "files", every_file)
    patch.setattr(Near, "containing", every_file)
    patch.setattr(Near, "of_view", lambda *_: {ANY_TABLE})


def assert_the_same_without_shortcuts(old, new, monkeypatch, **settings):
    def verdict():
        result = lookgen.diff(old, new, **settings)
        return sorted((each.kind, each.view, each.explore, each.fields) for each in result.changes), result.findings

    with_shortcuts = verdict()
    switch_off(monkeypatch)
    assert verdict() == with_shortcuts


@pytest.mark.parametrize("seed", seeds(25))
def test_a_random_change_gets_the_same_verdict_without_the_shortcuts(seed, tmp_path, monkeypatch):
    is_held(random_case(seed), tmp_path)
    assert_the_same_without_shortcuts(tmp_path / "before", tmp_path / "after", monkeypatch, dialect="duckdb")


@pytest.mark.parametrize("case", [*test_edits.LEAKS[::3], *test_edits.HARMLESS])
def test_an_edit_gets_the_same_verdict_without_the_shortcuts(case, tmp_path, monkeypatch):
    test_edits.judge(tmp_path, case)
    assert_the_same_without_shortcuts(tmp_path / "old", tmp_path / "new", monkeypatch)


@pytest.mark.parametrize("most_scans", [0, 1000])
@pytest.mark.parametrize(("open_column", "holds"), [("home_cities", False), ("height", True)])
def test_an_open_namesake_is_found_however_files_are_searched(project, monkeypatch, most_scans, open_column, holds):
    monkeypatch.setattr("lookgen.analysis.lineage.near._MOST_SCANS", most_scans)
    project.write("mine.view.lkml", f"view: mine {{ sql_table_name: other.places ;; dimension: {open_column} {{}} }}")
    staff, rules = (
        table("staff", "id integer, home_city text"),
        {"staff": {"columns": {"home_city": {"exclude": True}}}},
    )
    project.build(staff, table("shops", "id integer"), tables=rules)
    assert bool(held(project.build(staff, table("shops", "id integer, home_city text"), tables=rules))) == holds


@pytest.mark.parametrize(
    ("protected", "open_column"),
    [
        ("payment_try", "payment_tries"),
        ("kundennummer_lange", "kundennummer_länge"),
        ("commission_percent", "commission %"),
        ("employee_number", "employee #"),
    ],
)
@pytest.mark.parametrize("is_there", [True, False])
def test_an_open_namesake_is_found_however_it_is_spelled(project, protected, open_column, is_there):
    field = f'dimension: x {{ sql: ${{TABLE}}."{open_column if is_there else "height"}" ;; }}'
    project.write("mine.view.lkml", f"view: mine {{ sql_table_name: other.places ;; {field} }}")
    columns, rules = f"id integer, {protected} text", {"staff": {"columns": {protected: {"exclude": True}}}}
    project.build(table("staff", columns), table("shops", "id integer"), tables=rules)
    assert bool(held(project.build(table("staff", columns), table("shops", columns), tables=rules))) != is_there
