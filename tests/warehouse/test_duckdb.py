import pytest
import sqlalchemy

import lookgen
from lookgen import LookgenError, SettingsError
from lookgen.catalog import ForeignKey, TableName
from tests.support.types import check_types, read_tables

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


def test_every_type_can_be_selected_grouped_and_filtered(project, duck):
    cases = {
        "1::UHUGEINT": ("number", "1"),
        "1.5::FLOAT": ("number", "1.5"),
        f"'{UUID}'::UUID": ("string", UUID),
        "'a'::ENUM('a', 'b')": ("string", "a"),
        "'2020-01-02 03:04:05'::TIMESTAMP_S": ("time", "2020-01-02 03:04:05"),
        "'03:04'::TIME": ("string", "03:04:00"),
        "INTERVAL 2 DAY": ("string", "2 days"),
        "'\\xFF'::BLOB": ("string", "FF"),
        "'{\"a\":1}'::JSON": ("string", '{"a":1}'),
        "MAP {'a': 1}": ("string", "{a=1}"),
        "'101'::BIT": ("string", "101"),
    }
    check_types(project, duck, cases)


def test_tables_views_comments_and_keys_are_read(duck):
    duck.run("""
        CREATE SCHEMA "it's"; USE "it's";
        CREATE TABLE parent (a INT, b INT, PRIMARY KEY (b, a));
        CREATE TABLE child (x INT, y INT, FOREIGN KEY (y, x) REFERENCES parent (b, a));
        CREATE VIEW v AS SELECT 1 AS one;
        CREATE TABLE child__dbt_tmp (x INT);
        COMMENT ON VIEW v IS 'A view'; COMMENT ON COLUMN child.x IS 'An x';
    """)
    child, parent, view = read_tables(duck.warehouse).values()
    assert parent.primary_key == ("b", "a")
    assert child.foreign_keys == [ForeignKey(("y", "x"), TableName("lake", "it's", "parent"), ("b", "a"))]
    assert (view.comment, child.columns[0].comment) == ("A view", "An x")


def test_an_engine_serves_as_the_warehouse_and_is_asked_the_same_for_any_number_of_tables(project):
    engine = sqlalchemy.create_engine("duckdb:///:memory:", poolclass=sqlalchemy.StaticPool)
    queries = []

    def queries_after_adding(names):
        with engine.begin() as connection:
            for name in names:
                connection.exec_driver_sql(f"CREATE TABLE {name} (id INT PRIMARY KEY)")
        queries.clear()
        lookgen.generate(project=project.root, warehouse=engine)
        return len(queries)

    sqlalchemy.event.listen(engine, "before_cursor_execute", lambda *event: queries.append(event))
    assert queries_after_adding(["a"]) == queries_after_adding([f"t{index}" for index in range(30)]) > 0
    assert len(project.views()) == 31


def test_a_missing_file_is_not_created(project, duck):
    with pytest.raises(LookgenError, match="no DuckDB file"):
        project.generate(duck)
    assert not duck.path.exists()


def test_a_tag_rule_is_an_error_where_there_are_no_tags(project, duck):
    duck.run("CREATE TABLE t (ssn TEXT)")
    with pytest.raises(SettingsError, match="DuckDB has no tags"):
        project.generate(duck, tables={"*": {"columns": {"tag:pii": {"exclude": True}}}})
