import pytest

from lookgen.warehouse import databricks, duckdb
from lookgen.warehouse.type_parser import TypeParser


def shape(parsed):
    if parsed.element:
        return [shape(parsed.element)]
    return {name: shape(member) for name, member in parsed.fields} or parsed.kind.value


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        (databricks, "DECIMAL(38, 2)", "number"),
        (databricks, "LONG", "number"),
        (databricks, "string collate UTF8_LCASE", "string"),
        (databricks, "interval day to second", "other"),
        (databricks, "map<string,array<int>>", "other"),
        (databricks, "array<struct<a:decimal(9,2),b:array<date>>>", [{"a": "number", "b": ["date"]}]),
        (databricks, "struct<`x``y`:int,order:string>", {"x`y": "number", "order": "string"}),
        (databricks, "struct<p q:int,a,b:date,c:d:int>", {"p q": "number", "a,b": "date", "c:d": "number"}),
        (databricks, "struct<price (usd):double,a>b:int>", {"price (usd)": "number", "a>b": "number"}),
        (databricks, "STRUCT<a: INT NOT NULL COMMENT 'x, y>', b: DATE>", {"a": "number", "b": "date"}),
        (duckdb, 'STRUCT(a INTEGER[], "b ""c" DATE)[3][]', [[{"a": ["number"], 'b "c': "date"}]]),
        (duckdb, "ENUM('a)', 'b''(')[]", ["string"]),
        (duckdb, "TIMESTAMP WITH TIME ZONE", "timestamp"),
        (duckdb, "UNION(n INTEGER, s VARCHAR)", "other"),
    ],
)
def test_a_type_is_parsed_to_its_leaves(dialect, text, expected):
    parsed = dialect.parse_type(text)
    assert (shape(parsed), parsed.known, parsed.truncated) == (expected, True, False)


@pytest.mark.parametrize("text", ["struct<a:int,... 3 more fields>", "struct<a:int", "array<struct<"])
def test_an_incomplete_type_is_marked(text):
    assert databricks.parse_type(text).truncated


def test_a_type_nested_past_the_limit_is_not_read():
    assert databricks.parse_type("array<" * 100_000).is_too_deep


def test_a_dialect_need_not_say_what_an_unknown_type_is():
    assert [TypeParser({})(text).known for text in ("blob", "int[]")] == [False, False]
