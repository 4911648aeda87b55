"""Snowflake."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from lookgen.catalog import Kind, Table, TableName, Type
from lookgen.errors import QueryError
from lookgen.warehouse.dialect import Address, Dialect, Query, Row, Scope, catalog_and_schema, first_column
from lookgen.warehouse.key_pair import URL_OPTIONS, with_key_pair
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax, Unnest, backslash_literal, casts
from lookgen.warehouse.type_parser import TypeParser, type_table
from lookgen.warehouse.type_sizes import UNLIMITED, TypeSizes, sized

_CONTAINERS = ("OBJECT", "ARRAY")
_TABLES_PER_TAG_QUERY = 50
_AS_TEXT = "CAST({} AS VARCHAR)"
_AS_JSON = "TO_JSON(CAST({} AS VARIANT))"
# Unlike TO_JSON, this gives a string without its quotes.
_VARIANT = Type(Kind.OTHER, _AS_TEXT, text="VARIANT")
# A cast to text keeps only the milliseconds of a timestamp, and the seconds of a time.
_NANOSECONDS = _AS_TEXT.format("DATE_PART(EPOCH_NANOSECOND, {})")
_TIME = Type(Kind.OTHER, _AS_TEXT, exact_text="TO_CHAR({}, 'HH24:MI:SS.FF9')")
# Each row has an offset of its own, in which its date and hour would be taken.
_ZONED = Type(Kind.TIMESTAMP, "CONVERT_TIMEZONE('UTC', {})", exact_text=_NANOSECONDS)
parse_type = TypeParser(
    type_table(
        (Type(Kind.STRING), "text, varchar, string, char, character, nchar, nvarchar"),
        (Type(Kind.STRING, _AS_TEXT), "uuid"),
        (Type(Kind.NUMBER), "number, decimal, numeric, int, integer, bigint, smallint, tinyint, byteint"),
        (Type(Kind.NUMBER), "float, float4, float8, double, real, decfloat"),
        (Type(Kind.BOOLEAN), "boolean"),
        (Type(Kind.DATE), "date"),
        (Type(Kind.TIMESTAMP, exact_text=_NANOSECONDS), "timestamp, datetime, timestamp_ntz, timestamp_ltz"),
        (_ZONED, "timestamp_tz, timestamptz, timestamp with time zone"),
        (_TIME, "time"),
        (Type(Kind.OTHER, "HEX_ENCODE({})"), "binary, varbinary"),
        (Type(Kind.OTHER, "ST_ASWKT({})"), "geography, geometry"),
        (Type(Kind.OTHER, "TO_JSON(CAST({} AS ARRAY))"), "vector"),
        (Type(Kind.OTHER, "FL_GET_RELATIVE_PATH({})"), "file"),
        (Type(Kind.OTHER, _AS_JSON), "map"),
        (Type(Kind.OTHER, _AS_TEXT), "variant, interval"),
        (Type(Kind.STRUCT, _AS_JSON), "object"),
        (Type(Kind.ARRAY, _AS_JSON, element=_VARIANT), "array"),
        (Type(Kind.OTHER, _AS_TEXT, known=False), "unknown"),
    )
)


def _member(sql: str, name: str) -> str:
    return f"{sql}[{backslash_literal(name)}]"


def _json_value(sql: str, of: Type, keys: Sequence[str]) -> str:
    sql = f"TRY_PARSE_JSON({sql})" if of.kind is Kind.STRING else sql
    for key in keys:
        sql = _member(sql, key)
    return _AS_TEXT.format(sql)


_OTHER_NAMES_OF_NUMBER = ("int", "integer", "bigint", "smallint", "tinyint", "byteint")
_OTHER_NAMES_OF_FLOAT = ("float4", "float8", "double", "double precision", "real")
_SIZES = TypeSizes(
    wholes=dict.fromkeys(_OTHER_NAMES_OF_NUMBER, 10**38 - 1),
    floats=dict.fromkeys(("float", *_OTHER_NAMES_OF_FLOAT), 8),
    decimals=("number", "decimal", "numeric"),
    unsized_decimals=sized((38, 0), "number, decimal, numeric"),
    texts=sized(UNLIMITED, "text, varchar, string, nvarchar") | sized(1, "char, character, nchar"),
    binaries=sized(UNLIMITED, "varbinary"),
    times=sized(9, "timestamp_ntz, timestamp_ltz, timestamp_tz, timestamp, datetime"),
    never_printed=(
        *_OTHER_NAMES_OF_NUMBER,
        *_OTHER_NAMES_OF_FLOAT,
        *("decimal", "numeric", "char", "character", "nchar", "timestamp", "datetime"),
    ),
)
SQL = SqlSyntax(
    parse_type,
    _SIZES,
    grammar="snowflake",
    text_type="VARCHAR",
    json_value=_json_value,
    from_text=casts("TRY_CAST", "DOUBLE", "TIMESTAMP_LTZ"),  # a TIMESTAMP would ignore the text's offset
    # After a comma, a later join could not see the tables before it.
    unnest=Unnest(
        "CROSS JOIN LATERAL FLATTEN(INPUT => {array}, OUTER => TRUE) AS {alias}", "{alias}.value", "{alias}.index + 1"
    ),
    split=lambda sql, separator: f"SPLIT({sql}, {backslash_literal(separator)})",
    split_element=_AS_TEXT,
    member=_member,
    literal=backslash_literal,
    unquoted=str.upper,
)


def _connect_args(address: Address, given: dict[str, Any]) -> dict[str, Any]:
    defaults = {"login_timeout": 60, "session_parameters": {"CLIENT_TELEMETRY_ENABLED": False}}
    return defaults | with_key_pair(address.options, given)


def _in_parts(ask: Callable[[Sequence[Any]], Sequence[Row]], items: Sequence[Any]) -> list[Row]:
    """Asks about the items, in halves whenever Snowflake says that a query would return "too much data"."""
    try:
        return list(ask(items)) if items else []
    except QueryError as error:
        if len(items) < 2 or not ("90030" in str(error) or "too much data" in str(error)):
            raise
    return _in_parts(ask, items[: len(items) // 2]) + _in_parts(ask, items[len(items) // 2 :])


def _read_tables(query: Query, scope: Scope) -> list[Table]:
    database = SQL.quote(scope.catalog)
    views = f"{database}.information_schema"
    tables = _in_parts(
        lambda schemas: query(f"""
            SELECT table_schema, table_name, comment, NULL FROM {views}.tables
            WHERE table_schema IN ({_listed(schemas)}) AND table_type <> 'TEMPORARY TABLE'
        """),
        scope.schema_names,
    )
    builder = TableBuilder(scope.catalog, tables)

    def columns_of(part: Sequence[Row]) -> Sequence[Row]:
        # A part that ends within a schema is cut by a range of names, which stays short however many they are.
        (first_schema, first), (last_schema, last) = (map(SQL.literal, row) for row in (part[0], part[-1]))
        cut = f"AND (table_schema > {first_schema} OR table_name >= {first}) "
        cut += f"AND (table_schema < {last_schema} OR table_name <= {last})"
        return query(f"""
            SELECT table_schema, table_name, column_name, data_type, comment, ordinal_position FROM {views}.columns
            WHERE table_schema IN ({_listed(sorted({row[0] for row in part}))}) {cut if len(part) < len(tables) else ""}
        """)

    columns = _in_parts(columns_of, sorted((row[0], row[1]) for row in tables))
    nested = sorted({row[0] for row in columns if row[3] in _CONTAINERS})
    types = _StructuredTypes(query, views, nested)
    builder.add_columns(((*row[:3], types.of_column(*row[:4]), row[4], True, row[5]) for row in columns), parse_type)
    for schema in sorted({row[0] for row in tables}):  # keys are in no view
        within = f"IN SCHEMA {database}.{SQL.quote(schema)}"
        builder.add_primary_keys((*row[2:4], int(row[5]), row[4]) for row in query(f"SHOW PRIMARY KEYS {within}"))
        builder.add_unique_keys((*row[2:4], row[6], int(row[5]), row[4]) for row in query(f"SHOW UNIQUE KEYS {within}"))
        builder.add_foreign_keys(
            (*row[6:8], row[12], int(row[9] or 0), row[8], *row[1:5]) for row in query(f"SHOW IMPORTED KEYS {within}")
        )
    names = sorted(table.name for table in builder.tables)
    for at in range(0, len(names), _TABLES_PER_TAG_QUERY):
        builder.add_tags(scope.query_tags(" UNION ALL ".join(map(_tags_of, names[at : at + _TABLES_PER_TAG_QUERY]))))
    return builder.tables


def _tags_of(name: TableName) -> str:
    """Gives the query for one table's tags.

    ACCOUNT_USAGE has every table's at once, but up to two hours late, so a new secret column would pass.
    """
    function = f"{SQL.quote(name.catalog)}.information_schema.tag_references_all_columns"
    return f"""
        SELECT DISTINCT {_listed(name[1:])}, CASE WHEN level = 'COLUMN' THEN column_name END, tag_name, tag_value
        FROM TABLE({function}({SQL.literal(SQL.table(name))}, 'table'))
    """


class _StructuredTypes:
    """Spells out a structured OBJECT or ARRAY, whose members are in views of their own."""

    def __init__(self, query: Query, views: str, schemas: Sequence[str]) -> None:
        def identifiers(part: Sequence[str]) -> Sequence[Row]:
            return query(f"""
                SELECT table_schema, table_name, column_name, dtd_identifier FROM {views}.columns
                WHERE table_schema IN ({_listed(part)}) AND data_type IN ({_listed(_CONTAINERS)})
            """)

        def members(part: Sequence[str]) -> Sequence[Row]:
            return query(f"""
                SELECT object_schema, object_name, row_identifier, field_name, data_type, dtd_identifier
                FROM {views}.fields WHERE object_schema IN ({_listed(part)})
                UNION ALL
                SELECT object_schema, object_name, collection_type_identifier, NULL, data_type, dtd_identifier
                FROM {views}.element_types WHERE object_schema IN ({_listed(part)})
            """)

        self._identifiers = {tuple(row[:3]): row[3] for row in _in_parts(identifiers, schemas)}
        self._members: defaultdict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in _in_parts(members, schemas):
            self._members[tuple(row[:3])].append(row[3:])

    def of_column(self, schema: str, table: str, column: str, data_type: str) -> str:
        return self._spell(schema, table, data_type, self._identifiers.get((schema, table, column), ""))

    def _spell(self, schema: str, table: str, data_type: str, identifier: str) -> str:
        members = sorted(
            f"{SQL.quote(name) if name else ''} {self._spell(schema, table, *rest)}".strip()
            for name, *rest in self._members.get((schema, table, identifier), ())
        )
        return f"{data_type}({', '.join(members)})" if members and data_type in _CONTAINERS else data_type


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(SQL.literal, names))


SNOWFLAKE = Dialect(
    name="snowflake",
    title="Snowflake",
    schemes=("snowflake",),
    driver="snowflake",
    adapters=("snowflake",),
    sql=SQL,
    connect_args=_connect_args,
    own_options=URL_OPTIONS,
    default_scope=catalog_and_schema,
    list_catalogs=lambda query: [row[1] for row in query("SHOW DATABASES")],
    list_schemas=lambda query, catalog, _: first_column(
        query(f"""
            SELECT schema_name FROM {SQL.quote(catalog)}.information_schema.schemata
            WHERE catalog_name = {SQL.literal(catalog)} AND UPPER(schema_name) <> 'INFORMATION_SCHEMA'
        """)
    ),
    read_tables=_read_tables,
    has_tags=True,
    system_catalogs=frozenset({"snowflake", "snowflake_sample_data"}),
)
