import pytest

from lookgen.warehouse.dialects import DIALECTS, dialect_named
from lookgen.warehouse.widening import is_widened

WIDER = [
    ("char(5)", "varchar(5)"),
    ("character(5)", "character varying(9)"),
    ("CHAR(2)", "STRING"),
    ("bpchar", "text"),
    ("varchar(9)", "varchar(max)"),
    ("varchar(9)", "tinytext"),
    ("text", "longtext"),
    ("varbinary(16)", "varbinary(32)"),
    ("BYTES(16)", "BYTES"),
    ("blob", "mediumblob"),
    ("enum('a','c')", "enum('a','b','c')"),
    ("set('a')", "set('a','b')"),
    ("int(10) unsigned", "bigint(20)"),
    ("UINTEGER", "UBIGINT"),
    ("UBIGINT", "DECIMAL(20,0)"),
    ("decimal(9,2) unsigned", "decimal(12,2) unsigned"),
    ("INT64", "NUMERIC"),
    ("NUMERIC", "BIGNUMERIC"),
    ("float(7,2)", "double"),
    ("datetime", "datetime(3)"),
    ("TIMESTAMP_S", "TIMESTAMP"),
    ("timestamp(3) with time zone", "timestamp with time zone"),
]
UNLIKE = [
    ("char(5)", "varchar(4)"),
    ("char(2)", "char(3)"),  # which pads every value
    ("varchar(100)", "tinytext"),
    ("enum('a','b')", "enum('b','a')"),
    ("enum('a')", "enum('A')"),
    ("enum('x(1)','y(2)')", "enum('x(1)','y(3)')"),
    ("map<varchar(5),decimal(10,2)>", "map<varchar(5),decimal(5,0)>"),
    ("int", "int unsigned"),
    ("bigint unsigned", "decimal(19,0)"),
    ("mediumint unsigned", "decimal(7,0)"),
    ("bigint", "decimal"),
    ("int", "double(5,2)"),
    ("decimal(9,0)", "bigint"),  # which divides otherwise
]


def widens(old, new):
    return is_widened(old, new, None)


@pytest.mark.parametrize(("old", "new"), WIDER)
def test_a_wider_type_is_wider_one_way_only(old, new):
    assert (widens(old, new), widens(new, old)) == (True, False)


@pytest.mark.parametrize(("old", "new"), UNLIKE)
def test_a_type_that_may_lose_or_alter_a_value_is_not_wider(old, new):
    assert not widens(old, new)


@pytest.mark.parametrize(
    ("old", "new", "wider_in", "not_in"),
    [
        ("integer", "numeric(10,0)", "postgres", "bigquery"),  # whose INTEGER has 64 bits
        ("smallint", "double", "duckdb", "snowflake"),  # whose SMALLINT has 38 digits
        ("bigint", "int", "snowflake", "mysql"),
        ("integer", "float", "redshift", "databricks"),
        ("double", "real", "mysql", "trino"),
        ("numeric(38,20)", "numeric", "postgres", "bigquery"),
        ("varchar(1000)", "text", "postgres", "redshift"),
        ("varchar(20000)", "text", "snowflake", "mysql"),
        ("timestamp", "timestamp(3)", "mysql", "postgres"),
        ("int4", "int8", "postgres", "trino"),
    ],
)
def test_one_warehouses_type_is_not_taken_for_anothers(old, new, wider_in, not_in):
    assert [is_widened(old, new, dialect_named(name).sql) for name in (wider_in, not_in)] == [True, False]


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda each: each.name)
def test_each_type_that_has_a_size_is_one_that_the_dialect_knows(dialect):
    sizes = dialect.sql.sizes
    names = {*sizes.wholes, *sizes.floats, *sizes.decimals, *sizes.texts, *sizes.binaries, *sizes.times}
    assert sizes.wholes
    assert [name for name in names - {*sizes.never_printed} if not dialect.sql.parse_type(name).known] == []
