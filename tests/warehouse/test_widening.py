import pytest

from lookgen.catalog import Kind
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
    return is_widened(old, new, Kind.TIMESTAMP if "time" in old.lower() else Kind.OTHER)


@pytest.mark.parametrize(("old", "new"), WIDER)
def test_a_wider_type_is_wider_one_way_only(old, new):
    assert (widens(old, new), widens(new, old)) == (True, False)


@pytest.mark.parametrize(("old", "new"), UNLIKE)
def test_a_type_that_may_lose_or_alter_a_value_is_not_wider(old, new):
    assert not widens(old, new)


def test_a_number_that_a_rule_takes_for_a_time_widens_as_a_number():
    assert is_widened("integer", "bigint", Kind.TIMESTAMP)
