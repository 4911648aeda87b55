"""DuckDB."""

import string
from pathlib import Path
from typing import Any

from lookgen.catalog import Kind, Table, Type
from lookgen.errors import LookgenError
from lookgen.warehouse.dialect import Address, Dialect, Query, Scope, first_column
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax, Unnest, casts, json_path, standard_literal
from lookgen.warehouse.type_parser import TypeParser, type_table
from lookgen.warehouse.type_sizes import UNLIMITED, TypeSizes, bits, sized

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_AS_TEXT = "CAST({} AS VARCHAR)"
_TIME_FROM_TEXT = "CAST(TRY_CAST({} AS TIMESTAMPTZ) AS TIMESTAMP)"  # a plain cast would ignore the text's offset
parse_type = TypeParser(
    type_table(
        (Type(Kind.STRING), "varchar, text, string, char, bpchar, character"),
        (Type(Kind.STRING, _AS_TEXT), "uuid, enum"),
        (Type(Kind.NUMBER), "tinyint, smallint, integer, int, bigint, hugeint, decimal, numeric"),
        (Type(Kind.NUMBER), "utinyint, usmallint, uinteger, ubigint, uhugeint, bignum, varint"),
        (Type(Kind.NUMBER), "float, real, double"),
        (Type(Kind.BOOLEAN), "boolean"),
        (Type(Kind.DATE), "date"),
        (Type(Kind.TIMESTAMP), "timestamp, timestamptz, datetime, timestamp_s, timestamp_ms"),
        (Type(Kind.TIMESTAMP, instant="CAST({} AS TIMESTAMP)"), "timestamp_ns"),
        (Type(Kind.OTHER, "HEX({})"), "blob"),
        (Type(Kind.OTHER, _AS_TEXT), "json, variant, map, union, bit, interval, geometry"),
        (Type(Kind.OTHER, _AS_TEXT), 'time, timetz, time_ns, null, "null"'),
        (Type(Kind.STRUCT, _AS_TEXT), "struct"),
        (Type(Kind.ARRAY, _AS_TEXT), "array"),
        (Type(Kind.OTHER, _AS_TEXT, known=False), "unknown"),
    )
)
_SIZES = TypeSizes(
    wholes=bits(8, "tinyint")
    | bits(16, "smallint")
    | bits(32, "integer, int")
    | bits(64, "bigint")
    | bits(128, "hugeint"),
    unsigned_prefix="u",
    floats=sized(4, "float, real") | sized(8, "double"),
    decimals=("decimal", "numeric"),
    texts=sized(UNLIMITED, "varchar, text, string"),
    times={"timestamp": 6},
    ladders=[("timestamp_s", "timestamp_ms", "timestamp", "timestamp_ns")],
)
SQL = SqlSyntax(
    parse_type,
    _SIZES,
    grammar="duckdb",
    text_type="VARCHAR",
    json_value=lambda sql, _, keys: f"JSON_EXTRACT_STRING(CAST({sql} AS JSON), {standard_literal(json_path(keys))})",
    from_text=casts("TRY_CAST", "DOUBLE") | {Kind.TIMESTAMP: _TIME_FROM_TEXT},
    unnest=Unnest("LEFT JOIN LATERAL UNNEST({array}) WITH ORDINALITY AS {alias}(item, item_position) ON TRUE"),
    split=lambda sql, separator: f"STRING_SPLIT({sql}, {standard_literal(separator)})",
    fold=lambda name: name.translate(_ASCII_LOWER),
    incremental=False,
)


def _connect_args(address: Address, given: dict[str, Any]) -> dict[str, Any]:
    database = address.database or ":memory:"
    if database.startswith((":memory:", "md:", "motherduck:")):
        return given
    if not Path(database).is_file():
        raise LookgenError(
            f'there is no DuckDB file "{database}". A relative path follows duckdb:/// and an absolute one duckdb:////.'
        )
    return {"read_only": True, **given}


def _read_tables(query: Query, scope: Scope) -> list[Table]:
    within = f"database_name = {SQL.literal(scope.catalog)} AND schema_name IN ({scope.schemas})"
    builder = TableBuilder(
        scope.catalog,
        query(f"""
            SELECT schema_name, table_name, comment, NULL FROM duckdb_tables() WHERE {within}
            UNION ALL
            SELECT schema_name, view_name, comment, NULL FROM duckdb_views() WHERE {within} AND NOT internal
        """),
    )
    builder.add_columns(
        query(f"""
            SELECT schema_name, table_name, column_name, data_type, comment, TRUE, column_index
            FROM duckdb_columns() WHERE {within}
        """),
        parse_type,
    )
    builder.add_primary_keys(
        query(f"""
            SELECT schema_name, table_name,
                   generate_subscripts(constraint_column_names, 1), unnest(constraint_column_names)
            FROM duckdb_constraints() WHERE {within} AND constraint_type = 'PRIMARY KEY'
        """)
    )
    builder.add_unique_keys(
        query(f"""
            SELECT schema_name, table_name, constraint_index,
                   generate_subscripts(constraint_column_names, 1), unnest(constraint_column_names)
            FROM duckdb_constraints() WHERE {within} AND constraint_type = 'UNIQUE'
        """)
    )
    builder.add_foreign_keys(
        query(f"""
            SELECT schema_name, table_name, constraint_index,
                   generate_subscripts(constraint_column_names, 1), unnest(constraint_column_names),
                   database_name, schema_name, referenced_table, unnest(referenced_column_names)
            FROM duckdb_constraints() WHERE {within} AND constraint_type = 'FOREIGN KEY'
        """)
    )
    return builder.tables


DUCKDB = Dialect(
    name="duckdb",
    title="DuckDB",
    schemes=("duckdb",),
    driver="duckdb",
    adapters=("duckdb",),
    sql=SQL,
    connect_args=_connect_args,
    list_catalogs=lambda query: first_column(query("SELECT database_name FROM duckdb_databases() WHERE NOT internal")),
    list_schemas=lambda query, catalog, _: first_column(
        query(f"""
            SELECT schema_name FROM duckdb_schemas()
            WHERE database_name = {SQL.literal(catalog)} AND schema_name NOT IN ('information_schema', 'pg_catalog')
        """)
    ),
    read_tables=_read_tables,
)
