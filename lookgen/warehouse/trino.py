"""Trino. It has no keys, so give them with rules or dbt tests."""

import re
from collections.abc import Sequence
from typing import Any

from lookgen.catalog import Kind, Table, Type
from lookgen.warehouse.dialect import Address, Dialect, Query, Scope, catalog_and_schema, first_column, standard_schemas
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax, Unnest, casts, standard_literal
from lookgen.warehouse.type_parser import TypeParser, type_table
from lookgen.warehouse.type_sizes import UNLIMITED, TypeSizes, bits, sized

_AS_TEXT = "CAST({} AS VARCHAR)"
_AS_JSON = "JSON_FORMAT(CAST({} AS JSON))"
_AS_DOUBLE = "CAST({} AS DOUBLE)"
_TYPES = type_table(
    (Type(Kind.STRING), "varchar, char"),
    (Type(Kind.STRING, _AS_TEXT), "uuid, ipaddress"),
    (Type(Kind.NUMBER), "tinyint, smallint, integer, int, bigint, double, number"),
    (Type(Kind.NUMBER, avg_operand=_AS_DOUBLE), "decimal"),  # its average keeps its scale
    (Type(Kind.NUMBER, operand=_AS_DOUBLE), "real"),
    (Type(Kind.BOOLEAN), "boolean"),
    (Type(Kind.DATE), "date"),
    (Type(Kind.TIMESTAMP), "timestamp"),
    (Type(Kind.TIMESTAMP, "AT_TIMEZONE({}, 'UTC')"), "timestamp with time zone"),  # each row has a zone of its own
    (Type(Kind.OTHER, "TO_HEX({})"), "varbinary"),
    (Type(Kind.OTHER, "TO_HEX(CAST({} AS VARBINARY))"), "hyperloglog, p4hyperloglog, setdigest, qdigest, tdigest"),
    (Type(Kind.OTHER, "JSON_FORMAT({})"), "json"),
    (Type(Kind.OTHER, "ST_ASTEXT({})"), "geometry"),
    (Type(Kind.OTHER, _AS_JSON), "map"),
    (Type(Kind.OTHER, _AS_TEXT), "time, interval"),
    (Type(Kind.STRUCT, _AS_JSON), "row"),
    (Type(Kind.ARRAY, _AS_JSON), "array"),
    (Type(Kind.OTHER, _AS_TEXT, known=False), "unknown"),
)
# Trino prints names unquoted, whatever they hold, so a name ends only at a space that a whole type follows.
_BARE_NAME = re.compile(
    rf"\s*(.*?) (?=(?:{'|'.join(_TYPES)})(?:[(),]| with| day to| year to))", re.DOTALL | re.IGNORECASE
)
parse_type = TypeParser(_TYPES, _BARE_NAME)
# A plain cast would ignore the text's offset.
_TIME_FROM_TEXT = (
    "CAST(AT_TIMEZONE(TRY_CAST(REGEXP_REPLACE({}, '(?<=[0-9])T', ' ') AS TIMESTAMP WITH TIME ZONE), "
    "CURRENT_TIMEZONE()) AS TIMESTAMP)"
)


def _json_value(sql: str, of: Type, keys: Sequence[str]) -> str:
    path = "$" + "".join(f'["{key}"]' for key in keys)
    return f"JSON_EXTRACT_SCALAR({of.select.format(sql)}, {standard_literal(path)})"


_UNNEST = "LEFT JOIN UNNEST({}) WITH ORDINALITY AS {{alias}}(item, item_position) ON TRUE"
_SIZES = TypeSizes(
    wholes=bits(8, "tinyint") | bits(16, "smallint") | bits(32, "integer, int") | bits(64, "bigint"),
    floats=sized(4, "real") | sized(8, "double"),
    decimals=("decimal", "number"),
    unsized_decimals={"number": (UNLIMITED, UNLIMITED)},
    texts=sized(UNLIMITED, "varchar"),
    padded_texts=("char",),
    times=sized(3, "timestamp, timestamp with time zone"),
)
SQL = SqlSyntax(
    parse_type,
    _SIZES,
    grammar="trino",
    text_type="VARCHAR",
    epoch="TO_UNIXTIME({})",
    json_value=_json_value,
    from_text=casts("TRY_CAST", "DOUBLE") | {Kind.TIMESTAMP: _TIME_FROM_TEXT},
    unnest=Unnest(_UNNEST.format("{array}"), join_structs=_UNNEST.format("TRANSFORM({array}, item -> ROW(item))")),
    split=lambda sql, separator: f"SPLIT({sql}, {standard_literal(separator)})",
    fold=str.lower,
    incremental=False,
)


_OWN_OPTIONS = ("http_scheme",)
_SIGN_IN = {"auth", "access_token", "cert", "externalAuthentication"}


def _connect_args(address: Address, given: dict[str, Any]) -> dict[str, Any]:
    """Asks for https when there are credentials. Trino needs it, and the driver chooses it only for port 443."""
    asked = {**address.options, **given}
    signs_in = address.password or any(asked.get(name) is not None for name in _SIGN_IN)
    needs_tls = signs_in and asked.get("allow_insecure_auth") not in (True, "true")
    return ({"http_scheme": "https"} if needs_tls else {}) | address.among_options(_OWN_OPTIONS) | given


def _read_tables(query: Query, scope: Scope) -> list[Table]:
    views = f"{SQL.quote(scope.catalog)}.information_schema"
    builder = TableBuilder(
        scope.catalog,
        query(f"""
            SELECT t.table_schema, t.table_name, c.comment, NULL
            FROM {views}.tables t
            LEFT JOIN (
                SELECT * FROM system.metadata.table_comments
                WHERE catalog_name = {SQL.literal(scope.catalog)} AND schema_name IN ({scope.schemas})
            ) c ON c.schema_name = t.table_schema AND c.table_name = t.table_name
            WHERE t.table_schema IN ({scope.schemas})
        """),
    )
    columns = query(f"""
        SELECT table_schema, table_name, column_name, data_type, comment, extra_info, ordinal_position
        FROM {views}.columns WHERE table_schema IN ({scope.schemas})
    """)
    builder.add_columns(((*row[:5], True, row[6]) for row in columns), parse_type)
    builder.add_partitions((*row[:3], False) for row in columns if row[5] == "partition key")
    return builder.tables


TRINO = Dialect(
    name="trino",
    title="Trino",
    schemes=("trino",),
    driver="trino",
    adapters=("trino",),
    sql=SQL,
    connect_args=_connect_args,
    own_options=_OWN_OPTIONS,
    default_scope=catalog_and_schema,
    list_catalogs=lambda query: first_column(query("SHOW CATALOGS")),
    list_schemas=lambda query, catalog, _: standard_schemas(query, SQL.quote(catalog)),
    read_tables=_read_tables,
    system_catalogs=frozenset({"system", "jmx", "tpch", "tpcds"}),
)
