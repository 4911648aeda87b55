"""MySQL and MariaDB. A database is a schema, and there is no catalog."""

from lookgen.catalog import Kind, Table, Type
from lookgen.errors import SettingsError
from lookgen.warehouse.dialect import Dialect, Query, Scope, first_column
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax, Unnest, backslash_literal, json_path
from lookgen.warehouse.type_parser import TypeParser, type_table
from lookgen.warehouse.type_sizes import UNLIMITED, TypeSizes, bits, sized

_AS_TEXT = "CAST({} AS CHAR)"
# An exact average keeps only four more decimal places.
_EXACT = Type(Kind.NUMBER, avg_operand="{} * 1e0")
# A plain cast would make 0 of "none", and 12 of "12 kg".
_NUMBER_FROM_TEXT = (
    "CASE WHEN {0} REGEXP '^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$' THEN CAST({0} AS DOUBLE) END"
)
# MariaDB's cast would ignore the text's offset.
_TIME_FROM_TEXT = (
    "COALESCE(CONVERT_TZ(CAST(LEFT({0}, 19) AS DATETIME), "
    "REGEXP_SUBSTR(REPLACE({0}, 'Z', '+00:00'), '[-+][0-9][0-9]:[0-9][0-9]$'), @@session.time_zone), "
    "CAST({0} AS DATETIME))"
)
_parse = TypeParser(
    type_table(
        (Type(Kind.STRING), "char, varchar, tinytext, text, mediumtext, longtext, enum, set"),
        (Type(Kind.STRING, _AS_TEXT), "uuid, inet4, inet6"),
        (_EXACT, "tinyint, smallint, mediumint, int, integer, bigint, decimal, numeric"),
        (Type(Kind.NUMBER), "float, double, real, year"),
        (Type(Kind.NUMBER, "CAST({} AS UNSIGNED)"), "bit"),
        (Type(Kind.BOOLEAN), "boolean, bool"),
        (Type(Kind.DATE), "date"),
        (Type(Kind.TIMESTAMP), "datetime, timestamp"),
        (Type(Kind.OTHER, "HEX({})"), "binary, varbinary, tinyblob, blob, mediumblob, longblob, vector"),
        (Type(Kind.OTHER, "ST_ASTEXT({})"), "geometry, point, linestring, polygon, multipoint, multilinestring"),
        (Type(Kind.OTHER, "ST_ASTEXT({})"), "multipolygon, geometrycollection, geomcollection"),
        (Type(Kind.OTHER, _AS_TEXT), "json, time"),
        (Type(Kind.OTHER, _AS_TEXT, known=False), "unknown, array"),
    )
)
_FLAGS = {text: Type(Kind.BOOLEAN, "({} <> 0)", text=text) for text in ("tinyint(1)", "tinyint(1) unsigned", "bit(1)")}


def parse_type(text: str) -> Type:
    return _FLAGS.get(text.lower()) or _parse(text)


def _split(sql: str, separator: str) -> str:
    """Splits text into a JSON array, since MySQL has no other arrays."""
    if any(character in '"\\' or character.isalnum() for character in separator):
        raise SettingsError("on MySQL, a split rule's separator cannot hold a letter, a digit, \" or \\.")
    return f"""CONCAT('[', REPLACE(JSON_QUOTE({sql}), {backslash_literal(separator)}, '","'), ']')"""


_SIZES = TypeSizes(
    wholes=bits(8, "tinyint")
    | bits(16, "smallint")
    | bits(24, "mediumint")
    | bits(32, "int, integer")
    | bits(64, "bigint"),
    floats=sized(4, "float") | sized(8, "double, real"),
    decimals=("decimal", "numeric"),
    # A text's limit is in bytes, of which a character may take four.
    texts={"varchar": UNLIMITED, "tinytext": 63, "text": 16_383, "mediumtext": 4_194_303, "longtext": UNLIMITED},
    padded_texts=("char",),
    binaries={"varbinary": UNLIMITED, "tinyblob": 255, "blob": 65_535, "mediumblob": 16_777_215, "longblob": UNLIMITED},
    times=sized(0, "datetime, timestamp"),
    ladders=[("tinytext", "text", "mediumtext", "longtext"), ("tinyblob", "blob", "mediumblob", "longblob")],
    never_printed=("real", "numeric"),
)
SQL = SqlSyntax(
    parse_type,
    _SIZES,
    grammar="mysql",
    text_type="CHAR",
    epoch="UNIX_TIMESTAMP({})",
    json_value=lambda sql, _, keys: (
        f"JSON_UNQUOTE(NULLIF(CAST(JSON_EXTRACT({sql}, {backslash_literal(json_path(keys))}) AS CHAR), 'null'))"
    ),
    from_text={Kind.NUMBER: _NUMBER_FROM_TEXT, Kind.DATE: "CAST({} AS DATE)", Kind.TIMESTAMP: _TIME_FROM_TEXT},
    unnest=Unnest(
        "LEFT JOIN JSON_TABLE({array}, '$[*]' COLUMNS (item_position FOR ORDINALITY, item TEXT PATH '$')) "
        "AS {alias} ON TRUE"
    ),
    split=_split,
    truncated=None,
    has_full_join=False,
    quote_mark="`",
    literal=backslash_literal,
    columns_ignore_case=True,
    unquoted=str,
    concat_function=True,
    incremental=False,  # Looker has it for MySQL 8 but not for MariaDB
)


def _read_tables(query: Query, scope: Scope) -> list[Table]:
    within = f"table_schema IN ({scope.schemas})"
    builder = TableBuilder(
        "",
        query(f"""
            SELECT table_schema, table_name, IF(table_type = 'VIEW', '', table_comment), NULL
            FROM information_schema.tables WHERE {within} AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')
        """),
    )
    builder.add_columns(
        query(f"""
            SELECT table_schema, table_name, column_name, CAST(column_type AS CHAR), CAST(column_comment AS CHAR), 1,
                   ordinal_position
            FROM information_schema.columns WHERE {within}
        """),
        parse_type,
    )
    unique = query(f"""
        SELECT table_schema, table_name, index_name, seq_in_index, column_name
        FROM information_schema.statistics WHERE {within} AND non_unique = 0
    """)
    builder.add_primary_keys((*row[:2], *row[3:]) for row in unique if row[2] == "PRIMARY")
    builder.add_unique_keys((*row[:4], row[4] or "") for row in unique if row[2] != "PRIMARY")
    builder.add_foreign_keys(
        query(f"""
            SELECT table_schema, table_name, constraint_name, ordinal_position, column_name,
                   '', referenced_table_schema, referenced_table_name, referenced_column_name
            FROM information_schema.key_column_usage WHERE {within} AND referenced_table_name IS NOT NULL
        """)
    )
    return builder.tables


MYSQL = Dialect(
    name="mysql",
    title="MySQL",
    schemes=("mysql", "mariadb"),
    driver="mysql+pymysql",
    adapters=("mysql", "mysql5", "mariadb"),
    sql=SQL,
    connect_args=lambda address, given: {"connect_timeout": 30, **given},
    default_scope=lambda address: ("", address.database or ""),
    list_catalogs=lambda query: [""],
    list_schemas=lambda query, *_: first_column(
        query("""
            SELECT schema_name FROM information_schema.schemata
            WHERE schema_name NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')
        """)
    ),
    read_tables=_read_tables,
)
