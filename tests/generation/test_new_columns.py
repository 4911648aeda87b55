"""Columns that arrive in a view which exists, beside what people have written."""

import pytest
import yaml

from lookgen.errors import SettingsError
from lookgen.lookml.parser import parse
from lookgen.warehouse import databricks
from tests.support.workspace import codes, held, spark_table, table

OLD = "id integer, amount numeric"
NEW = f"{OLD}, margin numeric, shipped_at timestamp"
MODEL = 'connection: "c"\ninclude: "/base/**/*.view.lkml"\ninclude: "/mine.lkml"\nexplore: t {}\n'


def run(project, columns, **settings):
    return project.build(table("t", columns, ["id"]), **settings)


def write_mine(project, text):
    project.write("m.model.lkml", MODEL)
    project.write("mine.lkml", text)


def fields(project, view="t"):
    """Maps each generated field's name to whether it is hidden."""
    text = project.files()["base/public/t.view.lkml"].decode()
    (node,) = (each for each in parse(text) if each.value == view)
    return {each.value: each.get("hidden") == "yes" for each in node.children if each.children is not None}


def naming(column, **rule):
    return {"t": {"columns": {column: rule}}}


@pytest.mark.parametrize("way", ["hide", "ask"])
def test_a_new_table_gets_all_of_its_columns(project, way):
    run(project, NEW, new_columns=way)
    assert not any(fields(project).values())
    assert {"margin", "sum_margin", "shipped"} <= fields(project).keys()


@pytest.mark.parametrize("settings", [{"new_columns": "hide"}, {"tables": {"t": {"new_columns": "hide"}}}])
def test_a_column_that_arrived_hidden_stays_so_whatever_the_setting_becomes(project, settings):
    run(project, OLD)
    before = fields(project)
    assert held(run(project, NEW, **settings)) == []
    assert fields(project) == before | {"margin": True, "shipped": True}
    for later in (settings, {"new_columns": "show"}, {"new_columns": "ask"}):
        plan = run(project, NEW, **later)
        assert (plan.paths, plan.findings) == ([], [])


def test_a_hidden_column_that_changes_its_kind_stays_hidden(project):
    run(project, OLD)
    run(project, f"{OLD}, day text", new_columns="hide")
    run(project, f"{OLD}, day date")
    assert fields(project)["day"]


@pytest.mark.parametrize("way", ["hide", "ask"])
@pytest.mark.parametrize("by", ["rule", "refinement"])
def test_naming_a_column_gives_it_its_usual_fields_for_good(project, way, by):
    run(project, OLD)
    run(project, NEW, new_columns=way)
    write_mine(project, 'view: +t { dimension: margin { label: "M" } }' if by == "refinement" else "")
    assert held(run(project, NEW, new_columns=way, tables=naming("margin") if by == "rule" else {})) == []
    assert (fields(project)["margin"], fields(project)["sum_margin"]) == (False, False)
    assert fields(project).get("shipped", True)
    write_mine(project, "")
    assert run(project, NEW, new_columns=way).paths == []


def test_a_glob_names_no_column(project):
    run(project, OLD)
    run(project, NEW, new_columns="hide", tables=naming("m*", measures=["sum"]))
    assert fields(project)["margin"]
    assert "sum_margin" not in fields(project)


def test_what_waits_changes_no_file_and_comes_with_the_rule_that_publishes_it(project):
    run(project, OLD)
    columns = {"id": "integer", "amount": "numeric", "password": "text", "a: {b*}": "text"}
    plan = run(project, columns, new_columns="ask")
    assert (plan.paths, codes(plan), held(plan)) == ([], ["column-waiting"], [])
    rule = yaml.safe_load(plan.findings[0].fix.split("`")[1])
    plan = run(project, columns, new_columns="ask", **rule)
    assert {"password", "a_b"} <= fields(project).keys()
    assert held(plan) == ["looks-secret"]


@pytest.mark.parametrize("way", ["hide", "ask"])
def test_a_column_whose_exclusion_is_deleted_is_not_new(project, way):
    run(project, NEW, new_columns=way, tables=naming("margin", exclude=True))
    run(project, NEW, new_columns=way)
    assert not fields(project)["sum_margin"]


def test_a_column_that_comes_back_is_new_again(project):
    for columns in (NEW, OLD, NEW):
        run(project, columns, new_columns="hide")
    assert fields(project)["margin"]


def test_a_rule_that_names_a_struct_shows_the_members_that_it_had_then(project):
    def build(columns, **rules):
        given = spark_table("t", {"id": "int", **columns}, key=["id"])
        return project.build(given, dialect=databricks, new_columns="hide", **rules)

    build({})
    build({"box": "struct<width:int>"})
    assert fields(project)["box__width"]
    build({"box": "struct<width:int>"}, tables=naming("box"))
    for _ in range(2):
        build({"box": "struct<width:int,depth:int>"}, tables=naming("box"))
        assert (fields(project)["box__width"], fields(project)["box__depth"]) == (False, True)


def test_a_new_array_is_hidden_with_its_view_until_it_is_named(project):
    def build(columns, **rules):
        given = spark_table("t", {"id": "int", **columns}, key=["id"])
        return project.build(given, dialect=databricks, new_columns="hide", **rules)

    build({})
    build({"items": "array<struct<price:int>>"})
    assert fields(project, "t__items")["price"]
    assert "sum_price" not in fields(project, "t__items")
    assert build({"items": "array<struct<price:int>>"}).paths == []
    build({"items": "array<struct<price:int>>"}, tables=naming("items"))
    assert not fields(project, "t__items")["sum_price"]
    build({"items": "array<struct<price:int,tax:int>>"}, tables=naming("items"))
    assert fields(project, "t__items")["tax"]


def test_an_unknown_way_is_refused(project):
    with pytest.raises(SettingsError, match='new_columns cannot be "hidden"'):
        run(project, OLD, new_columns="hidden")


def test_hiding_a_dimension_in_a_refinement_hides_its_measures_alone(project):
    run(project, NEW)
    before = project.files()
    write_mine(project, "view: +t { dimension: amount { hidden: yes } }")
    assert held(run(project, NEW)) == []
    assert {name for name, is_hidden in fields(project).items() if is_hidden} == {"sum_amount", "avg_amount"}
    write_mine(project, "")
    run(project, NEW)
    assert project.files()["base/public/t.view.lkml"] == before["base/public/t.view.lkml"]


@pytest.mark.parametrize("mine", ["view: +t {", "view: heir { extends: [t]"])
def test_measures_stay_in_sight_where_the_dimension_does(project, mine):
    run(project, NEW)
    write_mine(project, mine + " dimension: amount { hidden: yes } }")
    project.write("other.model.lkml", 'connection: "c"\ninclude: "/base/**/*.view.lkml"\n')
    assert not run(project, NEW).writes


@pytest.mark.parametrize("way", ["show", "hide", "ask"])
@pytest.mark.parametrize("view", ["view: +t {", "view: heir { extends: [t]"])
@pytest.mark.parametrize(
    ("column", "field"),
    [
        ("margin numeric", "dimension: margin { sql: ${TABLE}.margin ;; }"),
        ("margin numeric", 'dimension: margin { sql: ${TABLE}."margin" -- net\n ;; }'),
        ("paid_at timestamp", "dimension_group: paid { type: time timeframes: [date] sql: ${TABLE}.PAID_AT ;; }"),
        ("paid_date date", "dimension: paid_date { type: date sql: ${TABLE}.paid_date ;; }"),
    ],
)
def test_a_field_that_a_colleague_wrote_for_a_new_column_stands(project, way, view, column, field):
    run(project, OLD)
    write_mine(project, f"{view} {field} }}")
    plan = run(project, f"{OLD}, {column}", new_columns=way)
    assert (plan.writes, held(plan)) == ({}, [])
    assert codes(plan) == ["column-handwritten"] * ("heir" in view)


@pytest.mark.parametrize("way", ["show", "hide"])
@pytest.mark.parametrize(
    ("sql", "rules"),
    [("${TABLE}.margin * 100", {}), ("${TABLE}.amount", {}), ("${TABLE}.margin", naming("margin", sql="0"))],
)
def test_a_field_of_that_name_with_other_sql_is_held(project, way, sql, rules):
    run(project, OLD)
    write_mine(project, f"view: +t {{ dimension: margin {{ sql: {sql} ;; }} }}")
    plan = run(project, NEW, new_columns=way, tables=rules)
    assert "name-collision" in codes(plan)
    assert run(project, NEW, new_columns=way, tables=rules).paths == []
