import re

import pytest

import lookgen
from lookgen import LookgenError, SettingsError
from lookgen.artifacts.dbt import read_manifest
from lookgen.catalog import ForeignKey, TableName
from lookgen.warehouse.bigquery import BIGQUERY
from tests.support.engines import stand_in
from tests.support.workspace import codes


def meta(rule):
    return {"meta": {"lookgen": rule}}


@pytest.mark.parametrize(("version", "findings"), [(13, ["manifest-newer"]), (99, ["manifest-newer"]), (20, [])])
def test_a_newer_manifest_with_unknown_keys_is_read_with_a_warning(dbt, project, version, findings):
    dbt.manifest["metadata"]["dbt_schema_version"] = f"https://schemas.getdbt.com/dbt/manifest/v{version}.json"
    dbt.manifest["novelties"] = [1]
    dbt.model("t", config={"novel": {}}, columns=None, novel=True)
    assert (codes(dbt.generate()), set(project.views())) == (findings, {"t"})


def test_the_catalog_decides_the_columns_and_the_manifest_describes_them(dbt, project):
    documented = {"order_id": {"description": "Its id"}, "phantom": {}}
    dbt.model("t", "ORDER_ID integer, undocumented text", columns=documented)
    assert codes(dbt.generate()) == ["column-not-built"]
    view = project.view("t")
    assert set(view.fields) == {"order_id", "undocumented", "count"}
    assert (view.sql("order_id"), view["order_id"]["description"]) == ('t."ORDER_ID"', "Its id")


def test_with_a_warehouse_the_columns_come_from_there(dbt, project, duck):
    duck.run("CREATE TABLE t (id INT PRIMARY KEY, fresh TEXT); CREATE TABLE not_a_model (id INT)")
    dbt.model("t", None, columns={"FRESH": {"description": "New"}})
    dbt.generate(warehouse=duck.warehouse)
    (view,) = project.views().values()
    assert (view.key, view["fresh"]["description"]) == ("id", "New")


def test_spark_counts_as_databricks_and_has_no_catalog(dbt, project):
    dbt.manifest["metadata"]["adapter_type"] = "spark"
    dbt.model("t", "n long", database=None)
    assert dbt.generate().findings == []
    assert project.view("t").parameters["sql_table_name"] == "`main`.`t`"


@pytest.mark.parametrize(
    ("settings", "views"),
    [
        ({}, "orders users stg_orders countries"),
        ({"resources": ["snapshot", "seeds"]}, "history countries"),
        ({"packages": "util*"}, "orders users stg_orders countries theirs"),
        ({"tags": "Looker"}, "orders stg_orders"),
        ({"folders": "marts"}, "orders users"),
        ({"folders": "models/marts/core/", "tags": "looker"}, "orders"),
        ({"exposures": "sales"}, "users"),
        ({"exclude": "stg_*"}, "orders users countries"),
    ],
)
def test_the_scope_is_the_projects_models_and_seeds_unless_narrowed(dbt, project, settings, views):
    dbt.model("orders", tags=["looker"], original_file_path="models\\marts\\core\\orders.sql")
    users = dbt.model("users", original_file_path="models/marts/users.sql")
    dbt.model("stg_orders", config={"tags": "looker"})
    dbt.model("inlined", None, config={"materialized": "ephemeral"})
    dbt.model("countries", kind="seed")
    dbt.model("history", "dbt_valid_from date, dbt_valid_to date", kind="snapshot")
    dbt.model("theirs", package="utils")
    dbt.manifest["exposures"]["e"] = {"name": "sales", "depends_on": {"nodes": [users]}}
    assert set(codes(dbt.generate(**settings))) <= {"packages-left-out"}
    assert set(project.views()) == set(views.split())


def test_packages_that_are_left_out_are_named(dbt):
    for name, package in (("t", "shop"), ("charges", "stripe"), ("runs", "elementary")):
        dbt.model(name, package=package)
    assert [str(each) for each in dbt.generate(packages="stripe").findings] == [
        "the models of installed packages are left out: elementary"
    ]
    with pytest.raises(SettingsError, match=r"(?s)no model.*left out: stripe.*`packages`"):
        lookgen.generate(dbt=dbt.folder, project=dbt.folder, include="charges")


def test_a_project_with_no_models_of_its_own_takes_its_packages(dbt, project):
    dbt.model("countries", kind="seed")
    for name in ("charges", "payouts", "refunds"):
        dbt.model(name, package="stripe")
    assert codes(dbt.generate()) == ["packages-taken"]
    assert set(project.views()) == {"countries", "charges", "payouts", "refunds"}
    del dbt.manifest["nodes"]["model.stripe.refunds"]
    assert dbt.generate().deleted == ["base/main/refunds.view.lkml"]
    dbt.model("first")
    result = dbt.generate()
    assert (codes(result), result.deleted) == (["outside-selection", "packages-left-out"], [])


def test_meta_in_either_position_is_a_rule_and_lookgen_yml_beats_it(dbt, project):
    columns = {"a": meta({"hidden": True}), "b": {"config": meta({"label": "From dbt"}) | {"tags": ["pii"]}}}
    dbt.model("fct", "a text, b text", alias="fct_v2", version=2, config=meta({"name": "orders"}), columns=columns)
    dbt.generate(tables={"fct": {"columns": {"tag:pii": {"label": "From the file"}}}})
    view = project.view("orders")
    assert (view["a"]["hidden"], view["b"]["label"]) == ("yes", "From the file")
    assert view.parameters["sql_table_name"].endswith('"fct_v2"')


def test_a_flag_in_a_columns_meta_makes_it_look_secret(dbt):
    flags = {"a": {"contains_pii": True}, "b": {"contains_pii": False}, "c": {"certified": True}}
    dbt.model("t", "a text, b text, c text", columns={name: {"meta": each} for name, each in flags.items()})
    assert [change.column for change in dbt.generate().changes if change.kind == "looks-secret"] == ["a"]


def test_a_models_meta_that_dbt_2_copies_to_its_columns_is_not_theirs(dbt, project):
    dbt.manifest["metadata"]["dbt_version"] = "2.0.0"
    dbt.model("t", "a text", columns={"a": meta({"name": "orders"})}, **meta({"name": "orders"}))
    dbt.generate()
    assert "a" in project.view("orders")


def test_a_fault_in_meta_names_the_model_and_the_key(dbt):
    dbt.model("t", columns={"id": meta({"hiden": True})})
    with pytest.raises(SettingsError, match=r'"hiden" in model.shop.t: meta.lookgen: columns: id. Did you mean'):
        dbt.generate()


@pytest.mark.parametrize(
    ("details", "tests", "key"),
    [
        ({"constraints": [{"type": "primary_key", "columns": ["b", "A"]}]}, [], ["b", "a"]),
        ({"columns": {"a": {"constraints": [{"type": "primary_key"}]}}}, [], ["a"]),
        ({}, [("unique", '"a"', None), ("not_null", "A", None)], ["a"]),
        ({}, [("unique", "a", None), ("not_null", "b", None)], []),
        ({}, [("unique", "a", {"where": "b > 0"}), ("not_null", "a", None)], []),
        ({}, [("unique", "a", {"severity": "WARN"}), ("not_null", "a", None)], []),
        ({}, [("unique", "a", {"fail_calc": "count(*) / 10"}), ("not_null", "a", None)], []),
        ({"constraints": [{"type": "unique", "columns": ["a", "b"]}]}, [("not_null", "a", None)], []),
        ({}, [("unique", "a || b", None), ("not_null", "a || b", None)], ["a", "b"]),
        ({}, [("unique", "concat(cast(a as text), '-', b)", None)], ["a", "b"]),
        ({}, [("unique", "case when a > 0 then a || b end", None)], []),
        ({}, [("unique", "a || b", {"where": "b > 0"})], []),
        ({}, [("unique", "a || c", None)], []),
        ({}, [("unique_combination_of_columns", None, None)], ["a", "b"]),
        ({"config": {"materialized": "incremental", "unique_key": "a", "incremental_strategy": "merge"}}, [], []),
        ({"config": {"materialized": "incremental", "unique_key": "a", "incremental_strategy": "append"}}, [], []),
        ({"config": {"materialized": "incremental", "unique_key": "a"}}, [], []),
        ({"config": {"materialized": "table", "unique_key": "a", "incremental_strategy": "merge"}}, [], []),
    ],
)
def test_a_key_comes_only_from_what_proves_it(dbt, project, details, tests, key):
    model = dbt.model("t", "a integer, b integer", **details)
    for name, column, config in tests:
        dbt.test(model, name, column, config, combination_of_columns=["a", "b"])
    dbt.generate()
    view = project.view("t")
    assert (view["count"].get("drill_fields", []), view.key is not None) == (key, bool(key))


MERGED = {"materialized": "incremental", "unique_key": "a", "incremental_strategy": "merge"}


def test_an_untested_unique_key_is_no_key_since_it_may_repeat(dbt, project, duck):
    duck.run("CREATE TABLE t AS FROM (VALUES (1, 10), (1, 20), (2, 30)) AS t (a, fee)")
    dbt.model("t", config=MERGED)
    dbt.generate(warehouse=duck.warehouse)
    view = project.view("t")
    assert (view.key, "sum_a" in view, view.query(duck, "count", "sum_fee")) == (None, False, [(3, 60)])


def test_a_view_that_has_the_unique_key_as_its_key_keeps_it(dbt, project):
    dbt.model("t", "a integer", config=MERGED)
    dbt.generate(tables={"t": {"primary_key": ["a"]}})
    assert (dbt.generate().outcome, project.view("t").key) == ("unchanged", "a")


def test_a_key_stays_when_a_second_column_is_tested_as_unique(dbt, project):
    model = dbt.model("t", "id integer, sku text")
    for column in ("sku", "id"):
        dbt.test(model, "unique", column)
        dbt.test(model, "not_null", column)
        dbt.generate()
        assert project.view("t").key == "sku"


def test_a_snapshots_key_is_its_version_and_it_gets_no_sums(dbt, project):
    config = {"unique_key": "id", "snapshot_meta_column_names": {"dbt_scd_id": "version", "dbt_valid_to": None}}
    built = "id integer, version text, amount integer, dbt_valid_from timestamp, dbt_valid_to timestamp"
    model = dbt.model("t", built, kind="snapshot", config=config)
    dbt.test(model, "unique", "id")
    dbt.test(model, "not_null", "id")
    dbt.generate(resources="snapshots")
    assert (project.view("t").key, project.view("t").measures) == ("version", {"count"})


def test_foreign_keys_come_from_constraints_and_relationships(dbt):
    versions = [dbt.model("users", version=n, latest_version=2, alias=f"users_v{n}") for n in (1, 2)]
    constraints = [
        {"type": "foreign_key", "columns": ["a"], "to": "ref('users', v=1)", "to_columns": ["id"]},
        {"type": "foreign_key", "columns": ["b"], "to": '"lake"."main"."users_v2"', "to_columns": ["id"]},
        {"type": "foreign_key", "columns": ["c"], "expression": "main.users_v2 (id)"},
    ]
    orders = dbt.model("orders", constraints=constraints)
    dbt.test(
        orders, "relationships", "d", None, versions[1:], False, to="ref('users')", field="id", model="ref('orders')"
    )
    dbt.test(orders, "relationships", "e")
    model = read_manifest(dbt.save())[0].models[-1]
    assert model.foreign_keys == [
        ForeignKey((column,), TableName("lake", "main", f"users_v{n}"), ("id",))
        for column, n in {"a": 1, "b": 2, "c": 2, "d": 2}.items()
    ]
    assert codes(model) == ["join-skipped"]


@pytest.mark.parametrize(
    ("values", "suggestions"),
    [
        (['say "hi"', 2], ['say "hi"', "2"]),
        (["open", None, "open"], ["open"]),
        (["it''s", r"o\'clock", ""], ["it's", "o'clock", ""]),
        (["open", "{{ var('closed') }}"], None),
        (["open", "var('closed')"], None),
        ("{{ var('all') }}", None),
        (["maybe", True], None),
        ([{"a": 1}], None),
    ],
)
def test_accepted_values_are_suggestions_if_they_are_all_known(dbt, project, values, suggestions):
    model = dbt.model("t", "status text", columns={"status": {}})
    dbt.test(model, "accepted_values", "status", values=values)
    dbt.generate()
    assert project.view("t")["status"].get("suggestions") == suggestions


@pytest.mark.parametrize(
    ("adapter", "quote", "meant"),
    [("snowflake", False, "CODE"), ("postgres", False, "code"), ("snowflake", True, "Code")],
)
def test_a_name_finds_the_column_that_the_warehouse_would(dbt, project, adapter, quote, meant):
    dbt.manifest["metadata"]["adapter_type"] = adapter
    about, in_tests = {"description": "This one", "quote": quote} | meta({"label": "It"}), '"Code"' if quote else "Code"
    model = dbt.model("t", "CODE text, Code text, code text", columns={"Code": about})
    for name in ("unique", "not_null"):
        dbt.test(model, name, in_tests)
    dbt.test(dbt.model("u", "x text"), "relationships", "x", parents=[model], to="ref('t')", field=in_tests)
    dbt.generate(explores=True)
    view = project.view("t")
    marked = [name for name, field in view.fields.items() if field.keys() & {"description", "primary_key"}]
    assert [view.sql(name) for name in marked] == [f't."{meant}"']
    assert [name for name, field in view.fields.items() if field.get("label") == "It"] == marked == [view.key]
    assert f"${{t.{view.key}}}" in project.explore("u").joins["t"]["sql_on"]


def test_tests_on_two_columns_that_differ_only_in_case_make_no_key(dbt, project):
    dbt.manifest["metadata"]["adapter_type"] = "snowflake"
    model = dbt.model("t", "ID text, id text")
    dbt.test(model, "unique", "id")
    dbt.test(model, "not_null", '"id"')
    dbt.generate()
    assert project.view("t").key is None


@pytest.mark.parametrize(
    ("key", "link"),
    [
        (("primary_key", "a", {}), ("x", {"pk_table_name": "ref('p')", "pk_column_name": "a"})),
        (("unique_key", "a", {}), (None, {"to": "ref('p')", "field": "a", "fk_column_name": "x"})),
        (
            ("primary_key", None, {"column_names": ["b", "a"]}),
            (None, {"pk_table_name": "ref('p')", "fk_column_names": ["y", "x"], "pk_column_names": ["b", "a"]}),
        ),
    ],
)
def test_the_tests_of_dbt_constraints_give_keys_and_joins(dbt, project, duck, key, link):
    duck.run("CREATE TABLE p AS FROM (VALUES (1, 2, 'one'), (2, 1, 'two')) AS p (a, b, word)")
    duck.run("CREATE TABLE c AS SELECT 1 AS x, 2 AS y")
    parent, child = dbt.model("p"), dbt.model("c")
    dbt.test(parent, *key[:2], namespace="dbt_constraints", **key[2])
    dbt.test(parent, "primary_key", "word", {"severity": "warn"}, namespace="dbt_constraints")
    dbt.test(parent, "primary_key", "word", namespace="another")
    dbt.test(child, "foreign_key", link[0], parents=[parent], namespace="dbt_constraints", **link[1])
    assert dbt.generate(warehouse=duck.warehouse, explores=True).findings == []
    assert (project.view("p").key is not None) == (key[0] == "primary_key")
    assert project.explore("c").query(duck, "c.x", "p.word") == [(1, "one")]


def test_a_table_partitioned_by_ingestion_time_is_filtered_on_that(dbt, project):
    dbt.manifest["metadata"]["adapter_type"] = "bigquery"
    by = {"field": "day", "data_type": "date", "time_ingestion_partitioning": True}
    dbt.model("t", "id INT64", config={"partition_by": by, "require_partition_filter": True})
    assert dbt.generate().findings == []
    assert project.explore("t").block.find("always_filter")["filters"] == [("t.partitiontime_date", "30 days")]
    assert project.view("t").sql("partitiontime_raw") == "t.`_PARTITIONTIME`"


def test_a_dataset_is_looked_for_only_in_its_own_project(dbt, monkeypatch):
    asked = set()

    def execute(sql):
        asked.update(re.findall(r"`([^`]+)`\.`([^`]+)`\.INFORMATION_SCHEMA", sql))
        return []

    stand_in(monkeypatch, BIGQUERY, execute)
    places = {("one", "a"), ("two", "b")}
    for catalog, schema in places:
        dbt.model(schema, database=catalog, schema=schema)
    with pytest.raises(SettingsError, match="none of the selected models is built"):
        dbt.generate(warehouse="bigquery://stand-in")
    assert asked == places


def test_a_model_that_is_not_built_keeps_its_view_and_one_that_has_left_loses_it(dbt, project):
    for name in ("kept", "unbuilt", "removed"):
        dbt.model(name)
    dbt.generate()
    dbt.model("unbuilt", None)
    dbt.model("never_built", None)
    del dbt.manifest["nodes"]["model.shop.removed"]
    result = dbt.generate()
    assert (result.written, result.deleted) == ([], ["base/main/removed.view.lkml"])
    assert codes(result) == ["table-skipped"] * 2


def test_another_projects_views_are_left_alone(dbt):
    dbt.model("theirs")
    dbt.generate()
    dbt.manifest["nodes"].clear()
    dbt.manifest["metadata"]["project_name"] = "other"
    dbt.model("ours", package="other")
    assert dbt.generate().deleted == []


def test_a_model_built_elsewhere_is_the_same_view_and_breaks_only_what_it_changes(dbt, project):
    dbt.model("t", "id integer, coupon text")
    dbt.generate()
    project.write("r.lkml", 'include: "/base/**/*"\nview: +t { dimension: d { sql: ${id} + ${coupon} ;; } }')
    dbt.model("t", "id integer, coupon text", schema="ci_123")
    result = dbt.generate(diff=True)
    assert [change.kind for change in result.changes] == ["repointed"]
    assert (result.written, result.needs_person) == (["base/main/t.view.lkml"], False)
    dbt.model("t", "id integer", schema="ci_123")
    assert codes(dbt.generate(diff=True)) == ["unknown-field"]


def test_a_run_without_dbt_does_not_strip_a_view_unless_told_to(dbt, project, duck):
    duck.run("CREATE TABLE t (id INT)")
    project.generate(duck)
    dbt.model("t", description="Described")
    assert dbt.generate(warehouse=duck.warehouse).written == ["base/main/t.view.lkml"]
    with pytest.raises(SettingsError, match=r"(?s)lacks `dbt`.*--allow-fewer-inputs"):
        project.generate(duck)
    assert project.generate(duck, allow_fewer_inputs=True).outcome == "written"


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("manifest", None, "there is no .*manifest.json.\n`dbt parse`"),
        ("catalog", None, "there is no .*catalog.json.\n`dbt docs generate`"),
        ("manifest", '{"nodes": {"a', "cut short.*\n`dbt parse`"),
        ("manifest", "[]", "not a dbt manifest"),
        ("catalog", '{"metadata": {"dbt_schema_version": "/dbt/run-results/v6"}}', "not a dbt catalog"),
        ("manifest", '{"metadata": {"dbt_schema_version": "/manifest/", "adapter_type": "x"}}', 'adapter "x"'),
    ],
)
def test_a_bad_artifact_is_named_with_the_command_that_makes_it(dbt, name, content, complaint):
    dbt.model("t")
    path = dbt.save() / f"{name}.json"
    path.unlink()
    if content:
        path.write_text(content)
    with pytest.raises(LookgenError, match=complaint):
        lookgen.generate(dbt=dbt.folder)


def test_a_tag_that_no_model_has_is_a_mistake(dbt):
    dbt.model("t", tags=["looker"])
    with pytest.raises(SettingsError, match='Did you mean "looker"'):
        dbt.generate(tags="loker")


def test_a_columns_meta_is_about_that_column_alone(dbt, project):
    dbt.model("t", "created boolean, created_at timestamp", columns={"created": meta({"exclude": True})})
    dbt.generate()
    assert project.view("t").sql("created_raw") == 't."created_at"'


def test_a_model_that_gains_versions_keeps_its_view(dbt):
    dbt.model("t")
    dbt.generate()
    dbt.manifest["nodes"].clear()
    dbt.catalog["nodes"].clear()
    dbt.model("t", version=1, schema="ci")
    assert [change.fields for change in dbt.generate().changes] == [()]


@pytest.mark.parametrize("has_views", [False, True])
@pytest.mark.parametrize(("errors", "cause"), [(None, "--empty-catalog"), (["permission denied"], "dbt met errors")])
@pytest.mark.parametrize("lists_the_table", [False, True])
def test_an_empty_catalog_is_called_that(dbt, has_views, errors, cause, lists_the_table):
    model = dbt.model("t")
    if has_views:
        dbt.generate()
    entry = dbt.catalog["nodes"][model] | {"columns": {}}
    dbt.catalog |= {"nodes": {model: entry} if lists_the_table else {}, "errors": errors}
    with pytest.raises(LookgenError, match=rf"catalog\.json is empty.*{cause}"):
        dbt.generate()


def test_a_catalog_from_another_target_is_refused(dbt):
    dbt.manifest["nodes"][dbt.model("t")]["schema"] = "dev"
    with pytest.raises(LookgenError, match="different targets"):
        dbt.generate()
