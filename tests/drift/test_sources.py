"""Drift is found whoever wrote the SQL, and wherever its table is."""

import pytest

import lookgen
from lookgen.findings import Severity
from lookgen.warehouse.reader import read
from tests.drift.cases import DECIMAL, LOSE_KEYS, WAREHOUSE, add, drop, rebuild, retype
from tests.support.dbt import DbtTarget
from tests.support.workspace import codes

MODEL = 'connection: "c"\ninclude: "/base/**/*.view"\ninclude: "/*.view"\n'
OVER_RAW = "view: d { derived_table: { sql: SELECT kind FROM raw.events ;; } }"
BY_HAND = (
    "view: orders { sql_table_name: main.orders ;; dimension: id { type: number }\n"
    "measure: revenue { type: sum sql: ${TABLE}.amount ;; } }"
)


@pytest.fixture
def shop(project, duck):
    duck.run(
        f"{WAREHOUSE}; CREATE SCHEMA raw; CREATE TABLE raw.events (id INT, kind TEXT); CREATE TABLE raw.more (n INT)"
    )
    project.write("m.model.lkml", MODEL)
    return project


def errors(result):
    return sorted({each.code for each in result.findings if each.severity is Severity.ERROR})


def after(change, project, engine, **settings):
    """The errors that a change brings. There are none before it, and it is reported only once."""
    assert errors(project.generate(engine, **settings)) == []
    engine.run(change)
    found = errors(project.generate(engine, **settings))
    assert project.generate(engine, **settings).outcome == "unchanged"
    return found


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (drop("kind", "raw.events"), ["dropped-column"]),
        (retype("kind", "INT", "raw.events"), ["field-changed"]),
        ("DROP TABLE raw.events", ["dropped-column"]),
        ("DROP SCHEMA raw CASCADE", ["dropped-column"]),
        (drop("id", "raw.events"), []),
    ],
)
def test_a_table_in_a_schema_that_is_not_selected_is_watched_and_gets_no_view(shop, duck, change, expected):
    shop.write("d.view.lkml", OVER_RAW)
    assert after(change, shop, duck, schemas=["main"]) == expected
    assert "events" not in shop.views() and b'"more"' not in shop.files()["base/withheld.lookgen"]


def test_such_a_schema_that_cannot_be_read_is_a_warning_and_changes_nothing(shop, duck, monkeypatch):
    def refuse_raw(connection, selection, *others):
        if "raw" in selection.schemas:
            raise lookgen.LookgenError("cannot read schema raw.")
        return read(connection, selection, *others)

    shop.write("d.view.lkml", OVER_RAW)
    shop.generate(duck, schemas=["main"])
    monkeypatch.setattr("lookgen.pipeline.tables.read", refuse_raw)
    result = shop.generate(duck, schemas=["main"])
    assert (result.outcome, result.needs_person, codes(result)) == ("unchanged", False, ["schema-unwatched"])


def test_a_renamed_schema_is_reported(project, postgres):
    postgres.run("CREATE TABLE t (id INT); CREATE SCHEMA raw; CREATE TABLE raw.events (kind TEXT)")
    project.write("d.view.lkml", OVER_RAW)
    assert after("ALTER SCHEMA raw RENAME TO landing", project, postgres, exclude=["events"]) == ["possible-rename"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [(drop("amount"), ["dropped-column"]), (retype("amount", "TEXT"), ["field-changed"]), (drop("qty"), [])],
)
def test_a_column_that_adopt_left_out_is_watched_from_then_on(shop, duck, change, expected):
    shop.write("orders.view.lkml", BY_HAND)
    lookgen.adopt("orders", project=shop.root, warehouse=duck.warehouse)
    duck.run(change)
    assert errors(shop.generate(duck)) == expected


def test_adopt_lists_the_faults_that_its_ledger_accepts(shop, duck):
    shop.write("orders.view.lkml", BY_HAND)
    shop.write("d.view.lkml", OVER_RAW.replace("kind", "knid"))
    result = lookgen.adopt("orders", project=shop.root, warehouse=duck.warehouse)
    assert [(each.code, each.severity) for each in result.findings] == [("unknown-column", "warning")]
    assert errors(shop.generate(duck)) == []


@pytest.mark.parametrize(
    ("sql", "change", "expected"),
    [
        ("${TABLE}.rate * ${TABLE}.qty", drop("qty"), ["dropped-column"]),
        ("${TABLE}.rate * ${TABLE}.code::INT", drop("code"), ["dropped-column"]),
        ("${TABLE}.rate * length(${TABLE}.code)", retype("code", "INT"), ["field-changed"]),
        ("${TABLE}.amount // 2", DECIMAL, ["field-changed"]),
        ("${TABLE}.amount + 2", DECIMAL, []),
        ("(SELECT max(n) FROM raw.more)", rebuild("raw.more", "1 AS m").replace("TO raw.", "TO "), ["dropped-column"]),
        ("(SELECT max(n) FROM raw.more)", "DROP TABLE raw.more", ["dropped-column"]),
    ],
)
def test_the_sql_of_a_rule_is_watched(shop, duck, sql, change, expected):
    columns = {"rate": {"sql": sql}, "code": {"exclude": True}}
    assert after(change, shop, duck, tables={"orders": {"columns": columns}}, exclude=["more"]) == expected


@pytest.mark.parametrize(
    ("template", "change", "expected"),
    [
        ("view_extras", drop("qty"), ["dropped-column"]),
        ("view_extras", DECIMAL, ["field-changed"]),
        ("explore", drop("qty"), ["dropped-column"]),
        ("explore", drop("code"), ["dropped-column"]),
        ("explore", add("note TEXT"), []),
    ],
)
def test_the_sql_of_a_template_is_watched(shop, duck, template, change, expected):
    texts = {
        "view_extras": "dimension: each { sql: ${TABLE}.amount // ${TABLE}.qty ;; }",
        "explore": 'include: "/base/**/*.view"\nexplore: orders { sql_always_where: qty > length(orders.code) ;; }',
    }
    shop.write(f"templates/{template}.lkml.j2", texts[template])
    settings = {"templates": str(shop.root / "templates"), "include": ["orders"], "explores": True}
    rules = {"orders": {"columns": {"code": {"exclude": True}}}}
    assert after(change, shop, duck, tables=rules, **settings) == expected


@pytest.mark.parametrize("exclude", [[], ["places"]])
@pytest.mark.parametrize(
    ("sql", "members", "expected"),
    [
        ("${TABLE}.home.zip", "city TEXT", ["dropped-column"]),
        ("${TABLE}.home.zip + 1", "city TEXT, zip TEXT", ["field-changed"]),
        ("${TABLE}.home.zip", "zip INT", []),
        ("${TABLE}.home['zip']", "city TEXT", ["dropped-column"]),
        ("struct_extract(${TABLE}.home, 'zip')", "city TEXT", ["dropped-column"]),
        ("(SELECT max(s.zip) FROM unnest(${TABLE}.stops) AS t(s))", "city TEXT", ["dropped-column"]),
    ],
)
def test_the_members_of_a_struct_are_watched(shop, duck, sql, members, expected, exclude):
    create = "CREATE OR REPLACE TABLE places (home STRUCT({0}), stops STRUCT({0})[])".format
    duck.run(create("city TEXT, zip INT"))
    shop.write("p.view.lkml", f"view: p {{ sql_table_name: main.places ;; dimension: x {{ sql: {sql} ;; }} }}")
    assert after(create(members), shop, duck, exclude=exclude) == expected


def test_an_imported_project_is_watched(shop, duck):
    shop.write("manifest.lkml", 'remote_dependency: hub { url: "https://example.invalid/hub" ref: "main" }')
    shop.write("imported_projects/hub/d.view.lkml", OVER_RAW)
    shop.write("m.model.lkml", MODEL + 'include: "//hub/d.view"')
    assert after(drop("kind", "raw.events"), shop, duck, schemas=["main"]) == ["dropped-column"]


def test_a_key_under_a_join_of_generated_views_is_watched(shop, duck):
    shop.write(
        "m.model.lkml", MODEL + "explore: orders { join: users { sql_on: ${orders.code} = ${users.region} ;; } }"
    )
    assert after(LOSE_KEYS, shop, duck) == ["lost-key"]


def test_a_table_that_appears_after_its_sql_is_no_fault(shop, duck):
    shop.write("d.view.lkml", "view: d { derived_table: { sql: SELECT DISTINCT * FROM main.later ;; } }")
    assert after("CREATE TABLE later (id INT)", shop, duck) == []


@pytest.fixture
def dbt(tmp_path, shop):
    target = DbtTarget(tmp_path / "target", shop)
    target.model("orders", "id integer, amount integer")
    target.model("stg_orders", "id integer, qty integer")
    shop.write("d.view.lkml", "view: d { derived_table: { sql: SELECT qty FROM main.stg_orders ;; } }")
    return target


@pytest.mark.parametrize("settings", [{}, {"exclude": ["stg_*"]}, {"include": ["orders"]}])
@pytest.mark.parametrize(
    ("built", "expected"), [("id integer", ["dropped-column"]), ("qty varchar", ["field-changed"]), (None, [])]
)
def test_the_catalog_of_dbt_is_watched_and_a_model_that_is_not_built_is_no_fault(dbt, built, expected, settings):
    dbt.generate(**settings)
    dbt.model("stg_orders", built)
    assert errors(dbt.generate(**settings)) == expected


@pytest.mark.parametrize("settings", [{}, {"exclude": ["stg_*"]}])
def test_a_model_that_leaves_the_manifest_is_a_dropped_table(dbt, settings):
    dbt.generate(**settings)
    del dbt.manifest["nodes"]["model.shop.stg_orders"], dbt.catalog["nodes"]["model.shop.stg_orders"]
    assert errors(dbt.generate(**settings)) == ["dropped-column"]


def test_with_dbt_and_a_warehouse_a_table_that_dbt_does_not_know_is_watched(dbt, shop, duck):
    shop.write("d.view.lkml", OVER_RAW)
    assert after(drop("kind", "raw.events"), shop, duck, dbt=dbt.save()) == ["dropped-column"]


def test_adopt_lists_the_tables_that_never_existed_and_the_next_run_is_quiet(shop, duck):
    shop.write("orders.view.lkml", BY_HAND)
    shop.write("d.view.lkml", "view: d { derived_table: { sql: SELECT id FROM main.ghost ;; } }")
    adopted = lookgen.adopt(all=True, project=shop.root, warehouse=duck.warehouse)
    assert ("unknown-table" in codes(adopted), errors(adopted)) == (True, [])
    assert shop.generate(duck).outcome == "unchanged"


def test_a_view_is_checked_in_each_model_that_gives_its_upstream_view_another_table(shop, duck):
    shop.write("up.view.lkml", "view: up { sql_table_name: main.archive ;; }")
    shop.write("d.view.lkml", "view: d { derived_table: { sql: SELECT qty FROM ${up.SQL_TABLE_NAME} ;; } }")
    shop.write("n.model.lkml", MODEL)
    shop.write("o.model.lkml", MODEL + "view: +up { sql_table_name: main.recent ;; }")
    assert after(drop("qty", "recent"), shop, duck) == ["dropped-column"]


def test_a_primary_key_is_watched_though_only_a_later_model_joins_its_view(shop, duck):
    key = "dimension: id { primary_key: yes sql: ${TABLE}.id ;; }"
    shop.write("people.view.lkml", f"view: people {{ sql_table_name: main.users ;; {key} }}")
    shop.write("n.model.lkml", MODEL + "explore: people { join: orders { type: cross relationship: many_to_many } }")
    assert after(LOSE_KEYS, shop, duck) == ["lost-key"]


@pytest.mark.parametrize(
    "view",
    [
        "sql_table_name: ${up.SQL_TABLE_NAME} ;; dimension: n { sql: ${TABLE}.qty ;; }",
        "derived_table: { sql: SELECT 1 ;; sql_trigger_value: SELECT max(qty) FROM ${up.SQL_TABLE_NAME} ;; }",
    ],
)
def test_sql_over_a_borrowed_table_is_checked_in_each_model_that_lends_another(shop, duck, view):
    shop.write("up.view.lkml", "view: up { sql_table_name: main.archive ;; }")
    shop.write("d.view.lkml", f"view: d {{ {view} }}")
    shop.write("n.model.lkml", MODEL)
    shop.write("o.model.lkml", MODEL + "view: +up { sql_table_name: main.recent ;; }")
    assert after(drop("qty", "recent"), shop, duck) == ["dropped-column"]


@pytest.mark.parametrize(("joined", "alone", "found"), [("users", "archive", ["lost-key"]), ("archive", "users", [])])
def test_a_primary_key_is_watched_on_the_table_that_the_joining_model_gives_it(shop, duck, joined, alone, found):
    key = "dimension: id { primary_key: yes sql: ${TABLE}.id ;; }"
    shop.write("up.view.lkml", f"view: up {{ sql_table_name: main.{alone} ;; }}")
    shop.write("people.view.lkml", f"view: people {{ sql_table_name: ${{up.SQL_TABLE_NAME}} ;; {key} }}")
    explore = "explore: people { join: orders { type: cross relationship: many_to_many } }"
    shop.write("n.model.lkml", f"{MODEL}view: +up {{ sql_table_name: main.{joined} ;; }} {explore}")
    assert after(LOSE_KEYS, shop, duck) == found


def test_adopt_calls_a_fault_that_came_after_the_first_run_an_error(shop, duck):
    shop.write("orders.view.lkml", BY_HAND)
    shop.write("users.view.lkml", "view: users { sql_table_name: main.users ;; dimension: id { type: number } }")
    assert errors(lookgen.adopt("orders", project=shop.root, warehouse=duck.warehouse)) == []
    shop.write("d.view.lkml", "view: d { derived_table: { sql: SELECT id FROM main.ghost ;; } }")
    assert errors(lookgen.adopt("users", project=shop.root, warehouse=duck.warehouse)) == ["unknown-table"]
