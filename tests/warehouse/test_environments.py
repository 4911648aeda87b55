"""A developer's build gives production's files, and what cannot be read stops nothing else."""

import duckdb
import pytest
from msgspec.structs import replace
from sqlalchemy import create_engine, event

import lookgen
from lookgen.catalog.environments import Environment, Environments
from lookgen.warehouse import dialects
from lookgen.warehouse.connection import driver_message
from tests.support.dbt import DbtTarget
from tests.support.workspace import codes, spark_table

TABLES = """CREATE SCHEMA {0}; CREATE TABLE {0}.users (id INT PRIMARY KEY);
    CREATE TABLE {0}.orders (id INT PRIMARY KEY, user_id INT REFERENCES {0}.users (id), amount INT)"""


def warehouse(folder, catalog, *schemas):
    with duckdb.connect(folder / f"{catalog}.duckdb") as connection:
        for schema in schemas:
            connection.execute(TABLES.format(schema))
    return f"duckdb:///{folder}/{catalog}.duckdb"


@pytest.mark.parametrize(
    ("built", "production", "schema", "expected"),
    [
        ("dev.dbt_ana_*", "prod.*", ("DEV", "DBT_ANA_MARTS"), ("PROD", "MARTS")),
        ("dev.dbt_*_*", "prod.x_*", ("DEV", "DBT_ANA_MARTS_CORE"), ("PROD", "X_MARTS_CORE")),
        ("*_dev", "*", ("DB", "MARTS_DEV"), ("DB", "MARTS")),
        ("dev.dbt_ana_*", "prod.*", ("OTHER", "DBT_ANA_MARTS"), ("OTHER", "DBT_ANA_MARTS")),
    ],
)
def test_a_star_carries_over(built, production, schema, expected):
    assert Environments([Environment(built, production)], str.upper).schema(schema) == expected


@pytest.mark.parametrize("selection", [{}, {"catalogs": "prod", "schemas": "marts"}])
def test_a_developers_build_gives_productions_bytes(project, tmp_path, selection):
    settings = {"project": project.root, "explores": True, "environments": {"dev.dbt_ana_*": "prod.*"}, **selection}
    assert lookgen.generate(warehouse=warehouse(tmp_path, "prod", "marts"), **settings).views == 2
    result = lookgen.generate(warehouse=warehouse(tmp_path, "dev", "dbt_ana_marts"), **settings)
    assert (result.outcome, result.findings) == ("unchanged", [])


def test_dbts_build_for_a_pull_request_gives_productions_bytes(project, tmp_path):
    def build(folder, **place):
        dbt = DbtTarget(tmp_path / folder, project)
        users, orders = dbt.model("users", **place), dbt.model("orders", "id integer, user_id integer", **place)
        dbt.test(users, "unique", "id")
        dbt.test(orders, "relationships", "user_id", parents=[users], to="ref('users')", field="id")
        return dbt.generate(schemas="marts", explores=True, environments="ci.pr_*_*=prod.*")

    build("a", database="prod", schema="marts")
    assert b"join: user" in project.files()["base/marts/orders.explore.lkml"]
    assert build("b", database="ci", schema="pr_42_marts").outcome == "unchanged"


def test_a_copy_beside_production_is_read_only_when_it_is_named(project, duck):
    duck.run(TABLES.format("marts") + ";" + TABLES.format("ana_marts") + "; CREATE TABLE ana_marts.draft (id INT)")
    assert project.generate(duck, environments="ana_*=*").views == 2
    result = project.generate(duck, environments="ana_*=*", schemas="ana_marts")
    assert result.written == ["base/marts/draft.view.lkml"]


def test_a_schema_that_cannot_be_read_keeps_its_views_and_the_rest_goes_on(project, duck, monkeypatch):
    duck.run(TABLES.format("a") + "; CREATE SCHEMA b; CREATE TABLE b.t (id INT)")
    project.generate(duck)
    duck.run("ALTER TABLE b.t ADD note TEXT")
    real = dialects.dialect_for("duckdb")

    def read_tables(query, scope):
        return query("SELECT * FROM gone") if "a" in scope.schema_names else real.read_tables(query, scope)

    monkeypatch.setattr(dialects, "DIALECTS", (replace(real, read_tables=read_tables),))
    result = project.generate(duck, prune=True)
    assert (result.written, result.deleted, codes(result)) == (["base/b/t.view.lkml"], [], ["table-unreadable"])
    assert result.needs_person
    with pytest.raises(lookgen.LookgenError, match="gone does not exist"):
        project.generate(duck, schemas="a")


def test_a_type_past_the_limit_costs_only_its_table_and_nothing_if_it_is_excluded(project):
    tables = spark_table("deep", {"id": "int", "x": "array<" * 200 + "int" + ">" * 200}), spark_table("t", "id int")
    plan = project.plan(*tables)
    assert (plan.views, codes(plan)) == (1, ["table-unreadable"])
    assert project.plan(*tables, tables={"deep": {"columns": {"x": {"exclude": True}}}}).findings == []


def test_the_drivers_whole_message_is_kept_without_its_stack():
    error = Exception("SQL compilation error:\nSchema 'X' does not exist.\n\nJVM stacktrace:\n\tat a.B(B.java)")
    assert driver_message(error, ()) == "SQL compilation error: Schema 'X' does not exist"


@pytest.mark.parametrize("selection", [{}, {"schemas": "*"}, {"schemas": ["marts", "drafts"]}])
def test_a_developers_schema_never_stands_in_for_one_that_production_lacks(project, duck, selection):
    duck.run(TABLES.format("marts") + "; CREATE SCHEMA drafts; CREATE TABLE drafts.t (id INT)")
    project.generate(duck, environments="ana_*=*", **selection)
    duck.run("DROP SCHEMA drafts CASCADE; CREATE SCHEMA ana_drafts; CREATE TABLE ana_drafts.t (id INT, pay INT)")
    with pytest.raises(lookgen.NeedsPersonError, match='none of schema "drafts"'):
        project.generate(duck, environments="ana_*=*", **selection)


def test_productions_catalog_wins_unless_only_the_developers_is_named(project, tmp_path):
    warehouse(tmp_path, "prod", "marts")
    engine = create_engine(warehouse(tmp_path, "dev", "dbt_ana_marts", "dbt_ana_drafts", "dbt_bo_marts"))
    attach = f"ATTACH IF NOT EXISTS '{tmp_path}/prod.duckdb'"
    event.listen(engine, "connect", lambda connection, _: connection.execute(attach))
    settings = {"project": project.root, "warehouse": engine, "environments": "dev.dbt_*_*=prod.*"}
    for catalogs in (["prod"], ["dev", "prod"]):
        assert lookgen.generate(catalogs=catalogs, **settings).views == 2
    with pytest.raises(lookgen.SettingsError, match=r"for prod\.marts: dev\.dbt_ana_marts.*dev\.dbt_bo_marts"):
        lookgen.generate(catalogs="dev", **settings)
    assert len(lookgen.generate(catalogs="dev", schemas="dbt_ana_*", **settings).written) == 2


def test_a_schema_of_models_that_is_missing_needs_a_person_except_in_a_developers_build(project, duck, tmp_path):
    dbt = DbtTarget(tmp_path / "target", project)
    dbt.model("t"), dbt.model("u", schema="marts")
    duck.run("CREATE TABLE t (id INT); CREATE SCHEMA marts; CREATE TABLE marts.u (id INT)")
    assert dbt.generate(warehouse=duck.warehouse).findings == []
    duck.run("DROP SCHEMA marts CASCADE; ALTER TABLE t ADD note TEXT")
    result = dbt.generate(warehouse=duck.warehouse)
    assert (result.written, result.deleted, result.needs_person) == (["base/main/t.view.lkml"], [], True)
    dbt.model("u", schema="ci_marts")
    result = dbt.generate(warehouse=duck.warehouse, environments="ci_*=*")
    assert (result.outcome, result.needs_person) == ("unchanged", False)
