import re

import duckdb
import pytest

from lookgen.catalog import ForeignKey, TableName
from lookgen.errors import LookgenError
from lookgen.warehouse import snowflake as dialect
from tests.support.engines import Engine, stand_in
from tests.support.types import read_tables
from tests.support.workspace import codes, table

SHAPE = """
    CREATE TABLE schemata AS SELECT 'DB' AS catalog_name, UNNEST(['A', 'B', 'INFORMATION_SCHEMA']) AS schema_name;
    CREATE TABLE tables (table_schema TEXT, table_name TEXT, table_type TEXT, comment TEXT);
    CREATE TABLE columns (
        table_schema TEXT, table_name TEXT, column_name TEXT, data_type TEXT, comment TEXT, dtd_identifier TEXT,
        ordinal_position INT
    );
    CREATE TABLE fields (
        object_schema TEXT, object_name TEXT, row_identifier TEXT, field_name TEXT, data_type TEXT, dtd_identifier TEXT
    );
    CREATE TABLE tags (object TEXT, level TEXT, column_name TEXT, tag_name TEXT, tag_value TEXT);
    CREATE TABLE element_types (
        object_schema TEXT, object_name TEXT, collection_type_identifier TEXT, data_type TEXT, dtd_identifier TEXT
    );
"""


@pytest.fixture
def account(monkeypatch):
    """What fakesnow gets wrong or lacks: information_schema and SHOW in their documented shapes, on DuckDB."""
    link = duckdb.connect()
    link.execute(SHAPE)
    shown = {"SHOW DATABASES": [(None, "DB"), (None, "SNOWFLAKE")]}

    def execute(sql):
        sql = re.sub(r"TABLE\(\S+\.tag_references_all_columns\(('.*'), 'table'\)\)", r"tags WHERE object = \1", sql)
        rows = (
            shown.get(sql, [])
            if sql.startswith("SHOW")
            else link.sql(sql.replace('"DB".information_schema.', "")).fetchall()
        )
        if ".columns" in sql and len(rows) > 4:
            raise RuntimeError("090030 (22000): Information schema query returned too much data.")
        return rows

    stand_in(monkeypatch, dialect.SNOWFLAKE, execute)
    return link, shown


def test_a_query_that_returns_too_much_data_is_split_until_it_fits(account):
    account[0].execute("""
        INSERT INTO tables SELECT s, t, 'VIEW', NULL FROM UNNEST(['A', 'B']) _(s), UNNEST(['T', 'U', 'V', 'w']) __(t);
        INSERT INTO columns SELECT table_schema, table_name, UNNEST(['X', 'Y']), 'TEXT', NULL, NULL, 1 FROM tables;
        INSERT INTO tables VALUES ('A', 'SCRATCH', 'TEMPORARY TABLE', NULL);
    """)
    tables = read_tables("snowflake://stand-in", key=str)
    assert [len(each.columns) for each in tables.values()] == [2] * 8


def test_keys_come_from_show_and_structured_types_from_their_own_views(account):
    link, shown = account
    link.execute("""
        INSERT INTO tables VALUES ('A', 'T', 'BASE TABLE', 'Ours');
        INSERT INTO columns
            VALUES ('A', 'T', 'LINES', 'ARRAY', NULL, '1', 1), ('A', 'T', 'RAW', 'OBJECT', NULL, '9', 2);
        INSERT INTO element_types VALUES ('A', 'T', '1', 'OBJECT', '2');
        INSERT INTO fields VALUES ('A', 'T', '2', 'unit price', 'NUMBER', '3');
    """)
    shown['SHOW PRIMARY KEYS IN SCHEMA "DB"."A"'] = [(0, "DB", "A", "T", name, n) for name, n in (("Y", 2), ("X", 1))]
    shown['SHOW IMPORTED KEYS IN SCHEMA "DB"."A"'] = [(0, "DB", "B", "P", "ID", "DB", "A", "T", "X", 1, "", "", "FK")]
    found = read_tables("snowflake://stand-in")["T"]
    assert (found.primary_key, found.foreign_keys) == (
        ("X", "Y"),
        [ForeignKey(("X",), TableName("DB", "B", "P"), ("ID",))],
    )
    lines, raw = (column.type for column in found.columns)
    assert ([(name, of.kind) for name, of in lines.element.fields], raw.fields) == ([("unit price", "number")], ())


def test_unique_constraints_are_read_each_in_its_order(account):
    link, shown = account
    link.execute("INSERT INTO tables VALUES ('A', 'T', 'BASE TABLE', NULL)")
    parts = [("Y", 2, "U1"), ("Z", 1, "U2"), ("X", 1, "U1")]
    shown['SHOW UNIQUE KEYS IN SCHEMA "DB"."A"'] = [(0, "DB", "A", "T", *part, "false", None) for part in parts]
    assert read_tables("snowflake://stand-in")["T"].unique == [("X", "Y"), ("Z",)]


class _Account(Engine):
    warehouse = "snowflake://stand-in"


@pytest.fixture
def tagged(account, monkeypatch):
    """Three tables, which take two queries."""
    monkeypatch.setattr(dialect, "_TABLES_PER_TAG_QUERY", 2)
    account[0].execute("""
        INSERT INTO tables SELECT 'A', UNNEST(['RAW', 'T', 'u.v']), 'VIEW', NULL;
        INSERT INTO columns SELECT 'A', table_name, UNNEST(['X', 'Y']), 'TEXT', NULL, NULL, 1 FROM tables;
        INSERT INTO tags SELECT '"DB"."A"."RAW"', 'SCHEMA', UNNEST(['X', 'Y']), 'TIER', 'bronze';
        INSERT INTO tags VALUES ('"DB"."A"."T"', 'COLUMN', 'X', 'SEMANTIC_CATEGORY', 'US_SSN');
        INSERT INTO tags VALUES ('"DB"."A"."u.v"', 'COLUMN', 'Y', 'PII', '');
    """)
    return _Account()


def test_rules_pick_by_a_columns_tag_and_by_one_that_a_table_inherits(project, tagged):
    rules = {"tag:tier=bronze": {"exclude": True}, "*": {"columns": {"tag:pii": {"exclude": True}}}}
    changes = project.generate(tagged, tables=rules).changes
    fields = {name: [each for each in "xy" if each in view] for name, view in project.views().items()}
    assert fields == {"t": ["x", "y"], "u_v": ["x"]}
    assert [change.column for change in changes if change.kind == "looks-secret"] == ["X"]


def test_tags_that_cannot_be_read_give_one_warning_and_no_view_if_a_rule_needs_them(project, account, tagged):
    account[0].execute("DROP TABLE tags")
    with pytest.raises(LookgenError, match="tags does not exist"):
        project.generate(tagged, schemas="A", tables={"tag:pii": {"exclude": True}})
    assert project.files() == {}
    assert codes(project.generate(tagged)) == ["tags-unreadable"]


@pytest.mark.engines
def test_names_keep_their_case_and_a_declared_key_is_found(project, snowflake):
    snowflake.run("CREATE TABLE orders (id INT, total NUMBER(9, 2), PRIMARY KEY (id))")
    project.generate(snowflake)
    view = project.view("orders")
    assert (view.key, view.sql("total")) == ("id", 't."TOTAL"')
    assert view.parameters["sql_table_name"] == '"DB1"."S1"."ORDERS"'


@pytest.mark.engines
def test_an_array_is_flattened(project, snowflake):
    snowflake.run("CREATE TABLE t (id INT, tags ARRAY)")
    snowflake.run("""INSERT INTO t SELECT 1, PARSE_JSON('["a", "b"]')""")
    project.build(table("DB1.S1.T", "ID NUMBER, TAGS ARRAY", ["ID"], dialect=dialect), dialect=dialect)
    found = project.explore("t").query(snowflake, "t__tags.primary_key", "t__tags.value")
    assert found == [("1|1", "a"), ("1|2", "b")]


@pytest.mark.engines
def test_a_join_after_an_array_sees_the_parent(project, snowflake):
    snowflake.run("CREATE TABLE t (id INT, tags ARRAY)")
    snowflake.run("""INSERT INTO t SELECT 1, PARSE_JSON('["a"]')""")
    snowflake.create("owners", {"ID": "int", "NAME": "text"}, [(1, "Ada")])
    given = {"T": "ID NUMBER, TAGS ARRAY", "OWNERS": "ID NUMBER, NAME TEXT"}
    project.build(
        *(table(f"DB1.S1.{name}", of, ["ID"], dialect=dialect) for name, of in given.items()), dialect=dialect
    )
    explore = project.explore("t")
    explore.join(project.view("owners"), "${t.id} = ${owners.id}")
    assert explore.query(snowflake, "t__tags.value", "owners.name") == [("a", "Ada")]
    # fakesnow lets a join see past a comma, as Snowflake does not.
    assert explore.joins["t__tags"]["sql"].startswith("CROSS JOIN ")


@pytest.mark.engines
def test_a_time_with_an_offset_is_grouped_in_utc(project, snowflake):
    snowflake.run("CREATE TABLE t (seen TIMESTAMP_TZ)")
    snowflake.run("INSERT INTO t VALUES ('2020-01-01 23:00:00-08:00'), ('2020-01-02 08:00:00+01:00')")
    project.generate(snowflake, explores=True)
    snowflake.run("SET TimeZone = 'America/Los_Angeles'")  # in which fakesnow, which keeps no offsets, would show both
    assert project.explore("t").query(snowflake, "t.seen_date", "t.count") == [("2020-01-02", 2)]


@pytest.mark.engines
@pytest.mark.parametrize("of", ["TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ"])
def test_a_key_holds_a_timestamp_in_nanoseconds(project, snowflake, of):
    """Snowflake's cast to text would keep only milliseconds, which fakesnow cannot show."""
    snowflake.run(f"CREATE TABLE t (id INT, seen {of}, PRIMARY KEY (id, seen))")
    snowflake.run("INSERT INTO t VALUES (7, '1970-01-01 00:00:01.000002')")
    project.generate(snowflake)
    assert project.view("t").values(snowflake, "primary_key") == ["7|1000002000"]
