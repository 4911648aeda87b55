from types import SimpleNamespace

import pytest
import requests

import lookgen
from lookgen import LookgenError, SettingsError
from lookgen.catalog import ForeignKey, TableName
from lookgen.network.retries import retrying
from lookgen.warehouse.databricks import DATABRICKS
from lookgen.warehouse.dialect import Address
from tests.support.dbt import DbtTarget
from tests.support.engines import stand_in
from tests.support.metastore import Metastore
from tests.support.spark import CATALOG
from tests.support.types import check_types, read_tables
from tests.support.workspace import codes

CLIENT_ID = "96ea77da-1111-2222-3333-444455556666"
PIPELINE = CLIENT_ID.replace("-", "_")


def connect_args(username, password, options=(), **given):
    address = Address(username, password, "dbx.test", None, {"http_path": "/sql/1", **dict(options)})
    return DATABRICKS.connect_args(address, given)


@pytest.mark.parametrize(("password", "given"), [(None, {}), ("", {}), ("dapi1", {"auth_type": "azure-oauth"})])
def test_sign_in_never_falls_back_to_a_browser(password, given):
    with pytest.raises(SettingsError, match="never signs in through a browser"):
        connect_args("token", password, **given)


def test_an_entra_service_principal_is_passed_to_the_connector():
    arguments = connect_args(CLIENT_ID, "secret", {"azure_tenant_id": "tenant"})
    assert (arguments["auth_type"], arguments["azure_client_secret"]) == ("azure-sp-m2m", "secret")


def test_a_service_principal_trades_its_secret_for_a_token_at_its_own_workspace(monkeypatch):
    def post(url, auth, data, **_):
        assert (url, data["grant_type"]) == ("https://dbx.test/oidc/v1/token", "client_credentials")
        status = 200 if auth == (CLIENT_ID, "right") else 401
        return SimpleNamespace(status_code=status, json=lambda: {"access_token": "issued"})

    monkeypatch.setattr(requests, "post", post)
    assert connect_args(CLIENT_ID, "right")["access_token"] == "issued"
    with pytest.raises(LookgenError, match="refused the service principal"):
        connect_args(CLIENT_ID, "wrong")


@pytest.fixture
def metastore(monkeypatch):
    made = Metastore()
    stand_in(monkeypatch, DATABRICKS, made.execute)
    monkeypatch.setattr("lookgen.network.retries.sleep", lambda seconds: None)
    made.table("far", "users", "id", "badge")
    made.key("far", "users", "one_badge", "UNIQUE", "badge")
    made.table("near", "visits", "badge")
    made.key("near", "visits", "fk", "FOREIGN KEY", "badge", 1)
    made.add("referential_constraints", "near", "fk", "far", "s", "one_badge")
    return made


def test_a_foreign_key_to_a_unique_column_in_another_catalog_is_a_join(project, metastore):
    assert lookgen.generate(project=project.root, warehouse=metastore.warehouse, explores=True).findings == []
    assert project.explore("visits").joins["users"]["sql_on"].strip() == "${visits.badge} = ${users.badge}"


def test_a_foreign_key_into_a_catalog_that_cannot_be_read_costs_only_the_join(project, metastore):
    metastore.faults["`far`"] = ["[INSUFFICIENT_PERMISSIONS] User does not have USE CATALOG"]
    result = lookgen.generate(project=project.root, warehouse=metastore.warehouse, explores=True, catalogs="near")
    assert (codes(result), set(project.views())) == (["join-skipped"], {"visits"})


@pytest.mark.parametrize(
    "query", [".columns", "_tags", "`far`.information_schema.key_column_usage", "AS JSON", "CATALOG `", "TYPEOF"]
)
def test_a_rate_limit_is_waited_out_whichever_query_meets_it(metastore, query):
    metastore.table("near", "sales", "n", table_type="METRIC_VIEW")
    metastore.described = {"columns": [{"name": "n", "is_measure": True}]}
    calm = read_tables(metastore.warehouse)
    assert (calm["sales"].unusable, calm["visits"].foreign_keys[0].target_columns) == ("", ("badge",))
    metastore.faults[query] = [
        "[ErrorClass=RESOURCE_EXHAUSTED.UC_INFORMATION_SCHEMA_PER_METASTORE_DB_RATE_LIMIT_EXCEEDED] Wait a moment",
        "REQUEST_LIMIT_EXCEEDED",
    ]
    assert (retrying(lambda: read_tables(metastore.warehouse)), metastore.faults[query]) == (calm, [])


def test_a_metric_views_yaml_tells_its_measures_where_they_are_not_marked(project, metastore):
    metastore.table("near", "sales", "size", "Total Fee", table_type="METRIC_VIEW")
    text = "\nversion: 0.1\ndimensions: [{name: size, expr: size}]\nmeasures: [{name: Total Fee, expr: SUM(fee)}]\n"
    metastore.described = {"columns": [{"name": "size"}, {"name": "Total Fee"}], "view_text": text}
    assert lookgen.generate(project=project.root, warehouse=metastore.warehouse).findings == []
    assert project.view("sales").measures == {"total_fee"}


def test_a_metric_view_is_skipped_where_the_runtime_cannot_describe_it(project, metastore):
    metastore.table("near", "sales", "n", table_type="METRIC_VIEW")
    metastore.faults["AS JSON"] = ["[PARSE_SYNTAX_ERROR] Syntax error at or near 'JSON'"]
    (finding,) = lookgen.generate(project=project.root, warehouse=metastore.warehouse).findings
    assert ("cannot be told from its dimensions" in finding.message, "sales" in project.views()) == (True, False)


def generate(project, metastore, **settings):
    return lookgen.generate(project=project.root, warehouse=metastore.warehouse, **settings)


@pytest.mark.parametrize("kind", ["Foreign", "FOREIGN_CATALOG", "Federated", None])
def test_a_foreign_catalog_is_left_out_with_one_note_whatever_its_type_is_called(project, metastore, kind):
    metastore.federate("far", kind)
    (note,) = generate(project, metastore).findings
    assert (note.code, note.severity, note.message[-5:]) == ("catalogs-left-out", "note", ": far")
    assert set(project.views()) == {"visits"}
    with pytest.raises(SettingsError, match='no schema matches "typo"'):
        generate(project, metastore, schemas="typo")


def test_a_catalog_that_cannot_be_described_or_read_is_not_taken_for_a_foreign_one(project, metastore):
    metastore.faults["`far`"] = ["[INSUFFICIENT_PERMISSIONS] User does not have USE CATALOG"] * 9
    result = generate(project, metastore)
    assert codes(result) == ["table-unreadable"]


def test_the_views_of_a_catalog_that_is_left_out_outlast_pruning(project, metastore):
    generate(project, metastore)
    metastore.federate("far")
    assert generate(project, metastore, prune=True, allow_mass_deletion=True).deleted == []
    assert set(project.views()) == {"users", "visits"}


def test_only_foreign_catalogs_are_explained(project, metastore):
    metastore.federate("near")
    metastore.federate("far")
    with pytest.raises(SettingsError, match=r"foreign catalogs are left out.*far, near"):
        generate(project, metastore)


def test_a_foreign_catalog_that_is_named_is_read_table_by_table_with_its_tags(project, metastore):
    metastore.table("far", "other", "id")
    metastore.add("column_tags", "far", "users", "badge", "pii", "")
    metastore.federate("far")
    rules = {"*": {"columns": {"tag:pii": {"exclude": True}}}}
    assert generate(project, metastore, catalogs="far", include="users", tables=rules).findings == []
    assert set(project.view("users").fields) == {"id", "count"}
    assert metastore.asked("DESCRIBE TABLE") == ["DESCRIBE TABLE `far`.`s`.`users`"]


def test_a_foreign_catalog_with_unity_catalogs_information_schema_keeps_its_keys(project, metastore):
    metastore.key("far", "users", "pk", "PRIMARY KEY", "id")
    metastore.types["far"] = "Foreign"
    generate(project, metastore, catalogs="far")
    assert project.view("users")["id"]["primary_key"] == "yes"


@pytest.mark.parametrize("query", ["SHOW SCHEMAS", "SHOW TABLES", "DESCRIBE TABLE `far`"])
def test_a_foreign_catalog_that_fails_loses_no_view_and_needs_a_person(project, metastore, query):
    metastore.federate("far")
    generate(project, metastore, catalogs="near,far")
    metastore.faults[query] = ["[FAILED_JDBC.UNCLASSIFIED] password authentication failed"]
    result = generate(project, metastore, catalogs="near,far", prune=True, allow_mass_deletion=True)
    assert (codes(result), set(project.views())) == (["table-unreadable"], {"users", "visits"})


def test_one_foreign_table_that_cannot_be_described_is_skipped_with_the_cause(project, metastore):
    metastore.table("far", "other", "id")
    metastore.federate("far")
    metastore.faults["DESCRIBE TABLE `far`.`s`.`other`"] = ["[INSUFFICIENT_PERMISSIONS] No SELECT"]
    (finding,) = generate(project, metastore, catalogs="far").findings
    assert (finding.code, "No SELECT" in finding.message, set(project.views())) == ("table-skipped", True, {"users"})


@pytest.mark.parametrize("refusals", [[], ["[PARSE_SYNTAX_ERROR] Syntax error"]])
def test_columns_that_the_catalog_has_not_caught_up_with_come_from_the_table(project, metastore, refusals):
    metastore.key("far", "users", "pk", "PRIMARY KEY", "badge")
    metastore.add("column_tags", "far", "users", "phone", "pii", "")
    metastore.live["far", "users"] = ["id", "town", "phone"]
    metastore.faults["TYPEOF"] = list(refusals)
    users = read_tables(metastore.warehouse)["users"]
    assert {each.name: "pii" in each.tags for each in users.columns} == {"id": False, "town": False, "phone": True}
    assert (users.primary_key, users.unique) == ((), [])


def test_a_table_that_cannot_be_described_keeps_the_catalogs_columns_with_a_warning(project, metastore):
    metastore.faults["`far`.`s`.`users`"] = ["[INSUFFICIENT_PERMISSIONS] User does not have SELECT"] * 2
    (warning,) = generate(project, metastore).findings
    assert (warning.code, "far.s.users" in warning.message) == ("columns-unconfirmed", True)
    assert "badge" in project.view("users")


def test_one_query_compares_fifty_tables_and_those_past_the_limit_are_named(project, metastore, monkeypatch):
    monkeypatch.setattr("lookgen.warehouse.live_columns.MOST_TABLES", 60)
    for number in range(60):
        metastore.table("near", f"x{number}", "id", altered=f"2030-01-01 00:00:{number:02}")
    metastore.table("near", "recent", "id", table_type="VIEW", altered="2031-01-01")
    (warning,) = generate(project, metastore, catalogs="near").findings
    assert (warning.code, warning.message.endswith("altered last: near.s.visits")) == ("columns-unconfirmed", True)
    assert ([sql.count("TYPEOF") for sql in metastore.asked("TYPEOF")], metastore.asked("DESCRIBE T")) == ([50, 10], [])


def test_with_dbt_only_the_chosen_models_are_compared(project, metastore, tmp_path):
    metastore.table("far", "not_a_model", "id")
    metastore.live["far", "users"] = ["id", "town"]
    dbt = DbtTarget(tmp_path / "target", project)
    dbt.manifest["metadata"]["adapter_type"] = "databricks"
    dbt.model("users", "id int, badge int", database="far", schema="s")
    dbt.generate(warehouse=metastore.warehouse)
    assert set(project.view("users").fields) == {"id", "town", "count", "sum_town", "avg_town"}
    assert metastore.asked("TYPEOF") == ["SELECT TYPEOF((SELECT STRUCT(*) FROM `far`.`s`.`users` LIMIT 0))"]


@pytest.mark.engines
class TestOnSpark:
    WIDE = f"STRUCT<{', '.join(f'm{number}: INT' for number in range(40))}>"

    def test_a_lagging_catalog_gives_the_same_bytes_as_one_that_has_caught_up(self, project, spark):
        spark.run("CREATE TABLE t (id INT, gone INT, s STRUCT<a: INT>, day DATE) USING parquet PARTITIONED BY (day)")
        spark.run("CREATE TABLE same (id INT, code VARCHAR(3), `a b` MAP<STRING, INT>) USING parquet")
        lagging = spark.warehouse
        spark.run("DROP TABLE t")
        columns = f"id INT, `# new` STRING COMMENT 'New', s STRUCT<a: INT, b: DATE>, wide {self.WIDE}, day DATE"
        spark.run(f"CREATE TABLE t ({columns}) USING parquet PARTITIONED BY (day)")
        assert lookgen.generate(project=project.root, warehouse=lagging).findings == []
        text = (project.root / "base/main/t.view.lkml").read_text()
        assert [word in text for word in ("`# new`", '"New"', "`b`", "`m39`", "gone")] == [True] * 4 + [False]
        assert project.generate(spark).outcome == "unchanged"

    def test_tables_that_have_not_changed_are_compared_in_one_query(self, spark, monkeypatch):
        spark.run(f"CREATE TABLE a (id INT, code VARCHAR(3), wide {self.WIDE}, `a b` ARRAY<DECIMAL(9, 2)>)")
        spark.run("CREATE TABLE b (id INT)")
        asked, _ = [], spark.warehouse
        stand_in(monkeypatch, DATABRICKS, lambda sql: asked.append(sql) or spark.run(sql))
        assert set(read_tables("databricks://stand-in")) == {"a", "b"}
        assert [sql.count("TYPEOF") for sql in asked if "`main`" in sql] == [2]

    def test_a_catalog_with_another_systems_information_schema_gives_the_same_bytes(self, project, spark):
        spark.run(f"CREATE TABLE t (id INT COMMENT 'An id', wide {self.WIDE}, day DATE) PARTITIONED BY (day)")
        project.generate(spark)
        spark.run("CREATE TEMPORARY VIEW passing AS SELECT 1 AS n")
        spark.run("CREATE OR REPLACE VIEW information_schema.columns AS SELECT 'text' AS data_type")
        result = lookgen.generate(project=project.root, warehouse=spark.session, catalogs=CATALOG)
        spark.run("DROP VIEW passing")
        assert (result.outcome, codes(result)) == ("unchanged", ["tags-unreadable"])  # it has no catalog `system`

    def test_every_type_can_be_selected_grouped_and_filtered(self, project, spark):
        cases = {
            "1Y": ("number", "1"),
            "1L": ("number", "1"),
            "1.50BD": ("number", "1.50"),
            "TIMESTAMP_NTZ '2020-01-02 03:04:05'": ("time", "2020-01-02 03:04:05"),
            "INTERVAL '2' DAY": ("string", "INTERVAL '2' DAY"),
            "X'FF'": ("string", "FF"),
            "MAP('a', 1)": ("string", '{"a":1}'),
            "PARSE_JSON('{\"a\":1}')": ("string", '{"a":1}'),
        }
        check_types(project, spark, cases)

    def test_comments_and_compound_keys_are_read(self, spark):
        spark.run("CREATE TABLE parent (a INT COMMENT 'An a', b INT)")
        spark.run("CREATE TABLE child (x INT, y INT, far INT)")
        spark.primary_key("parent", "b", "a")
        spark.foreign_key("fk1", "child", "parent", {"x": 2, "y": 1})
        spark.foreign_key("fk2", "child", "out_of_sight", {"far": 1})
        child, parent = read_tables(spark.warehouse).values()
        assert parent.primary_key == ("b", "a")
        assert {column.name: column.comment for column in parent.columns} == {"a": "An a", "b": ""}
        assert child.foreign_keys == [
            ForeignKey(("x", "y"), TableName(CATALOG, "main", "parent"), ("a", "b")),
            ForeignKey(("far",), None, ()),
        ]

    def test_internal_tables_and_tagged_columns_are_left_out(self, project, spark):
        internal = f"__materialization_mat_{PIPELINE}_x_1", f"event_log_{PIPELINE}", f"__{PIPELINE}_x_sink"
        for name in (*internal, "people__dbt_tmp", "event_log_2026", "people", "vault"):
            spark.run(f"CREATE TABLE {name} (id INT, SSN STRING)")
        spark.rows["tables"].append((CATALOG, "main", "metrics", "METRIC_VIEW", None, None))
        spark.rows["column_tags"].append((CATALOG, "main", "people", "ssn", "PII", ""))
        spark.rows["table_tags"].append((CATALOG, "main", "vault", "tier", "secret"))
        rules = {"*": {"columns": {"tag:pii": {"exclude": True}}}, "tag:tier=secret": {"exclude": True}}
        assert codes(project.generate(spark, tables=rules)) == ["table-skipped"]
        assert {name: set(view.fields) for name, view in project.views().items()} == {
            "people": {"id", "count"},
            "event_log_2026": {"id", "ssn", "count"},
        }

    def test_a_metric_views_measures_give_its_own_numbers(self, project, spark):
        spark.run(
            "CREATE TABLE fees USING parquet AS SELECT * FROM "
            "VALUES (1, 7, 10), (1, 7, 20), (2, 7, 5) t(size, who, fee)"
        )
        spark.run("""CREATE VIEW sales WITH METRICS LANGUAGE YAML AS $$
version: 0.1
source: spark_catalog.main.fees
dimensions: [{name: size, expr: size}]
measures: [{name: Total Fee, expr: SUM(fee)}, {name: payers, expr: COUNT(DISTINCT who)}]
$$""")
        spark.table_types["sales"] = "METRIC_VIEW"
        assert project.generate(spark, include="sales").findings == []
        view, verified = project.view("sales"), lookgen.verify(project=project.root, warehouse=spark.session)
        assert (view.measures, verified.findings) == ({"total_fee", "payers"}, [])
        assert view.query(spark, "size", "total_fee", "payers") == [(1, 30, 1), (2, 5, 1)]
        assert view.query(spark, "total_fee", "payers") == [(35, 1)]

    def test_hive_metastore_is_explained(self, spark):
        with pytest.raises(SettingsError, match="hive_metastore cannot be read: it has no information_schema"):
            lookgen.generate(warehouse=spark.session, catalogs="hive_metastore")

    def test_spark_connect_gives_the_same_bytes(self, project, spark):
        spark.run("CREATE TABLE t (id INT, s STRUCT<`a b`: INT>)")
        project.generate(spark)
        assert lookgen.generate(project=project.root, warehouse=spark.connect_session()).outcome == "unchanged"

    def test_a_sql_warehouse_url_gives_the_same_bytes(self, project, spark, monkeypatch):
        """The real SQLAlchemy dialect, over a connector whose queries go to local Spark."""
        spark.run("CREATE TABLE t (id INT, `50% :x` STRING)")
        project.generate(spark)
        opened = []

        class Link:
            def __init__(self, **arguments):
                opened.append(arguments)

            def execute(self, sql):
                frame = spark.session.sql(sql)
                self.description = [(name, "string", *[None] * 5) for name in frame.columns]
                self.fetchall = frame.collect

            def cursor(self):
                return self

            close = rollback = cursor

        monkeypatch.setattr("databricks.sql.connect", Link)
        url = f"databricks://token:dapi1@dbx.test?http_path=/sql/1&catalog={CATALOG}&schema=main"
        assert lookgen.generate(project=project.root, warehouse=url).outcome == "unchanged"
        assert (opened[0]["access_token"], opened[0]["enable_telemetry"]) == ("dapi1", False)
