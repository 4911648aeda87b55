"""BigQuery. Its metadata views are per dataset, and so are the queries here."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from lookgen.catalog import POLICY_TAG, Column, Kind, Note, Partition, Shards, Table, Type
from lookgen.catalog.selection import is_glob
from lookgen.warehouse.dialect import Address, ApiListing, Dialect, Query, Scope
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax, Unnest, backslash_literal, casts, json_path
from lookgen.warehouse.type_parser import TypeParser, type_table
from lookgen.warehouse.type_sizes import UNLIMITED, TypeSizes, sized

_AS_TEXT = "CAST({} AS STRING)"
_AS_JSON = "TO_JSON_STRING({})"
_DATE = Type(Kind.DATE, instant="TIMESTAMP({})")
parse_type = TypeParser(
    type_table(
        (Type(Kind.STRING), "string"),
        (Type(Kind.NUMBER), "int64, int, integer, smallint, bigint, tinyint, byteint, float64, float"),
        (Type(Kind.NUMBER), "numeric, decimal, bignumeric, bigdecimal"),
        (Type(Kind.BOOLEAN), "bool, boolean"),
        (_DATE, "date"),
        (Type(Kind.TIMESTAMP), "timestamp"),
        (Type(Kind.TIMESTAMP, instant="TIMESTAMP({})", datatype="datetime", wall_clock=True), "datetime"),
        (Type(Kind.OTHER, "TO_HEX({})"), "bytes"),
        (Type(Kind.OTHER, "ST_ASTEXT({})"), "geography"),
        (Type(Kind.OTHER, _AS_JSON), "json"),
        (Type(Kind.OTHER, _AS_TEXT), "time, interval, range"),
        (Type(Kind.STRUCT, _AS_JSON), "struct"),
        (Type(Kind.ARRAY, _AS_JSON), "array"),
        (Type(Kind.OTHER, _AS_JSON, known=False), "unknown"),
    )
)
_OTHER_NAMES_OF_INT64 = ("int", "integer", "smallint", "bigint", "tinyint", "byteint")
_SIZES = TypeSizes(
    wholes=dict.fromkeys(("int64", *_OTHER_NAMES_OF_INT64), 2**63 - 1),
    floats=sized(8, "float64, float"),
    decimals=("numeric", "decimal", "bignumeric", "bigdecimal"),
    unsized_decimals=sized((29, 9), "numeric, decimal") | sized((38, 38), "bignumeric, bigdecimal"),
    texts=sized(UNLIMITED, "string"),
    binaries=sized(UNLIMITED, "bytes"),
    never_printed=(*_OTHER_NAMES_OF_INT64, "float", "decimal", "bigdecimal"),
)
SQL = SqlSyntax(
    parse_type,
    _SIZES,
    grammar="bigquery",
    unlisted_columns=("_PARTITIONTIME", "_TABLE_SUFFIX"),
    text_type="STRING",
    epoch="UNIX_SECONDS({})",
    json_value=lambda sql, _, keys: f"JSON_VALUE({sql}, {backslash_literal(json_path(keys))})",
    from_text=casts("SAFE_CAST", "FLOAT64"),
    unnest=Unnest(
        "LEFT JOIN UNNEST({array}) AS {alias} WITH OFFSET AS {name}__offset", "{alias}", "{name}__offset + 1"
    ),
    split=lambda sql, separator: f"SPLIT({sql}, {backslash_literal(separator)})",
    truncated=lambda sql, grain: f"TIMESTAMP_TRUNC({sql}, {'ISOWEEK' if grain == 'week' else grain.upper()})",
    quote_mark="`",
    quote_escapes=str.maketrans({"\\": "\\\\", "`": "\\`"}),
    literal=backslash_literal,
    columns_ignore_case=True,
    unquoted=str,
    # Of several, which are all for the time of ingestion, the last is the one that every such table has.
    filter_demand=re.compile(r"without a filter over column\(s\) (?:'[^']+', )*'([^']+)'"),
)

# A table that is partitioned by ingestion time has it, though dbt's catalog does not list it.
INGESTION_TIME = Column("_PARTITIONTIME", parse_type("TIMESTAMP"))

_OWN_OPTIONS = ("billing_project_id",)
_SHARD = re.compile(r"(.*\D)20\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_SUFFIX_LENGTH = len("YYMMDD")
_SHARD_DATE = Column(
    "_TABLE_SUFFIX", replace(_DATE, select="PARSE_DATE('%Y%m%d', CONCAT('20', {}))", text="DATE"), "The shard's date."
)


def _connect_args(address: Address, given: dict[str, Any]) -> dict[str, Any]:
    return address.among_options(_OWN_OPTIONS) | given


def _list_datasets(driver: Any, project: str, wanted: Sequence[str]) -> list[str]:
    """Lists datasets through the API, since SCHEMATA would cover only one location.

    Plain names are taken as they are, because a listing leaves out hidden datasets.
    """
    if wanted and not any(map(is_glob, wanted)):
        return list({name.rpartition(".")[2] for name in wanted})
    return [dataset.dataset_id for dataset in driver._client.list_datasets(project)]


def _read_tables(query: Query, scope: Scope) -> list[Table]:
    return [table for dataset in scope.schema_names for table in _read_dataset(query, scope, dataset)]


def _read_dataset(query: Query, scope: Scope, dataset: str) -> list[Table]:
    project = scope.catalog
    views = f"{SQL.quote(project)}.{SQL.quote(dataset)}.INFORMATION_SCHEMA"
    tables = query(f"""
        SELECT t.table_schema, t.table_name, d.option_value, t.table_type, f.option_value
        FROM {views}.TABLES t
        LEFT JOIN {views}.TABLE_OPTIONS d ON d.table_name = t.table_name AND d.option_name = 'description'
        LEFT JOIN {views}.TABLE_OPTIONS f ON f.table_name = t.table_name AND f.option_name = 'require_partition_filter'
    """)
    builder = TableBuilder(project, ((*row[:2], _option_text(row[2]), None) for row in tables))
    described = {
        (table, path.lower()): text
        for table, path, text in query(
            f"SELECT table_name, field_path, description FROM {views}.COLUMN_FIELD_PATHS WHERE description <> ''"
        )
    }
    columns = query(f"""
        SELECT table_schema, table_name, column_name, data_type, is_partitioning_column, ordinal_position
        FROM {views}.COLUMNS
    """)
    builder.add_columns(
        ((*row[:4], described.get((row[1], row[2].lower())), True, row[5]) for row in columns), parse_type
    )
    guarded = {row[1] for row in tables if row[4] == "true"}
    builder.add_partitions((*row[:3], row[1] in guarded) for row in columns if row[4] == "YES")
    keys = query(f"""
        SELECT DISTINCT k.table_schema, k.table_name, k.constraint_name,
               COALESCE(k.position_in_unique_constraint, k.ordinal_position), k.column_name,
               u.table_catalog, u.table_schema, u.table_name, c.constraint_type
        FROM {views}.KEY_COLUMN_USAGE k
        JOIN {views}.TABLE_CONSTRAINTS c ON c.constraint_name = k.constraint_name AND c.table_name = k.table_name
        LEFT JOIN {views}.CONSTRAINT_COLUMN_USAGE u ON u.constraint_name = k.constraint_name
    """)
    builder.add_primary_keys((*row[:2], *row[3:5]) for row in keys if row[8] == "PRIMARY KEY")
    builder.add_foreign_keys((*row[:8], None) for row in keys if row[8] == "FOREIGN KEY")
    by_name = {table.name.table: table for table in builder.tables}
    for (table, path), text in described.items():
        if "." in path and table in by_name:
            by_name[table].nested[path] = Note(text)
    tagged = scope.query_tags(
        f"SELECT table_name, field_path FROM {views}.COLUMN_FIELD_PATHS WHERE ARRAY_LENGTH(policy_tags) > 0"
    )
    builder.add_tags((dataset, table, path, POLICY_TAG, None) for table, path in tagged)
    stored = {row[1] for row in tables if row[3] in ("BASE TABLE", "CLONE")}
    return [*by_name.values(), *_wildcards(by_name, stored)]


def _wildcards(tables: dict[str, Table], stored: set[str]) -> Iterator[Table]:
    """Yields a wildcard for each prefix that a date follows. Whether it or its shards get a view is decided later."""
    shards: defaultdict[str, list[str]] = defaultdict(list)
    for name in sorted(stored & tables.keys()):
        if shard := _SHARD.fullmatch(name):
            shards[shard[1]].append(name)
    for prefix, names in shards.items():
        newest = tables[names[-1]]  # whose columns a wildcard query has
        are_backups = prefix.rstrip("_") in stored
        is_replaced_daily = prefix.endswith("_intraday_")  # Google Analytics keeps only today's
        yield replace(
            newest,
            name=newest.name._replace(table=f"{prefix}*"),
            # With the century, the wildcard leaves out a neighbour such as events_intraday_20240101.
            sql_name=f"{prefix}20*",
            columns=[*map(copy, (*newest.columns, _SHARD_DATE))],
            primary_key=(),  # it holds within one shard
            foreign_keys=list(newest.foreign_keys),
            nested=dict(newest.nested),
            partition=newest.partition or Partition(_SHARD_DATE.name, required=False),
            shards=Shards(tuple(names), (len(names) > 1 or is_replaced_daily) and not are_backups),
        )


def without_tables(wildcard: Table, names: Iterable[str]) -> Table:
    """Narrows a wildcard so that it reads none of those tables, nor any other whose suffix is not as long as a date."""
    suffixes = sorted(name.removeprefix(wildcard.sql_name.removesuffix("*")) for name in names)
    condition = f"LENGTH({_SHARD_DATE.name}) = {_SUFFIX_LENGTH}"
    if like_dates := [SQL.literal(suffix) for suffix in suffixes if len(suffix) == _SUFFIX_LENGTH]:
        condition += f" AND {_SHARD_DATE.name} NOT IN ({', '.join(like_dates)})"
    return replace(wildcard, row_conditions=(condition,))


def _option_text(value: str | None) -> str:
    """Reads an option's value, which is a string literal in its quotes."""
    try:
        return str(json.loads(value or '""', strict=False))
    except ValueError:
        return re.sub(r"\\(.)", r"\1", (value or "")[1:-1])


BIGQUERY = Dialect(
    name="bigquery",
    title="BigQuery",
    schemes=("bigquery",),
    driver="bigquery",
    adapters=("bigquery",),
    sql=SQL,
    connect_args=_connect_args,
    own_options=_OWN_OPTIONS,
    engine_args=(
        *("credentials_info", "credentials_path", "credentials_base64", "billing_project_id", "location"),
        *("client_options", "arraysize", "list_tables_page_size"),
    ),
    implied_options={"client": {"user_supplied_client": "true"}},  # or the driver builds one more, and signs it in
    halves_percent=True,
    default_scope=lambda address: (address.host or "", address.database or ""),
    list_catalogs=None,
    list_schemas=ApiListing(_list_datasets),
    read_tables=_read_tables,
)
