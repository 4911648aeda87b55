"""Amazon Redshift. The svv views have late-binding views and external tables, which information_schema lacks."""

import re
from collections.abc import Iterator, Sequence

from lookgen.catalog import Kind, Table, Type
from lookgen.warehouse.dialect import Dialect, Query, Row, Scope, first_column
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax, casts, standard_literal
from lookgen.warehouse.type_parser import NAME_BEFORE_COLON, TypeParser, type_table
from lookgen.warehouse.type_sizes import UNLIMITED, TypeSizes, bits, sized

_AS_TEXT = "CAST({} AS VARCHAR)"
_AS_DOUBLE = "CAST({} AS DOUBLE PRECISION)"
# The average of an integer is an integer here, and that of a decimal keeps its scale.
_EXACT = Type(Kind.NUMBER, avg_operand=_AS_DOUBLE)
# A boolean cannot be cast to text here.
_BOOLEAN = Type(Kind.BOOLEAN, exact_text="CASE WHEN {0} THEN 'true' WHEN NOT {0} THEN 'false' END")
# JSON_SERIALIZE takes only SUPER. The session's json_serialization_enable would put a struct's members out of reach.
_NESTED = "Redshift Spectrum cannot select a nested value whole"
parse_type = TypeParser(
    type_table(
        (Type(Kind.STRING), 'character, char, "char", varchar, nchar, nvarchar, bpchar, text, name, string'),
        (_EXACT, "tinyint, smallint, int2, integer, int, int4, bigint, int8, numeric, decimal"),
        (Type(Kind.NUMBER), "real, float4, float, float8, double"),
        (_BOOLEAN, "boolean, bool"),
        (Type(Kind.DATE), "date"),
        (Type(Kind.TIMESTAMP), "timestamp, timestamptz"),
        (Type(Kind.OTHER, "JSON_SERIALIZE({})"), "super"),
        (Type(Kind.OTHER, unselectable=_NESTED), "array, map"),
        (Type(Kind.OTHER, "TO_HEX({})"), "varbyte, varbinary, binary"),
        (Type(Kind.OTHER, "ST_ASTEXT({})"), "geometry, geography"),
        (Type(Kind.OTHER, _AS_TEXT), "time, timetz, interval, intervald2s, intervaly2m, hllsketch, oid"),
        (Type(Kind.STRUCT, unselectable=_NESTED), "struct"),
        (Type(Kind.OTHER, _AS_TEXT, known=False), "unknown"),
    ),
    NAME_BEFORE_COLON,  # external tables are typed as in Hive
)


def _literal(text: str) -> str:
    return standard_literal(text.replace("\\", "\\\\"))


def _json_value(sql: str, of: Type, keys: Sequence[str]) -> str:
    return f"NULLIF(JSON_EXTRACT_PATH_TEXT({of.select.format(sql)}, {', '.join(map(_literal, keys))}), '')"


_SIZES = TypeSizes(
    wholes=bits(8, "tinyint") | bits(16, "smallint, int2") | bits(32, "integer, int, int4") | bits(64, "bigint, int8"),
    floats=sized(4, "real, float4") | sized(8, "double precision, double, float8, float"),
    decimals=("numeric", "decimal"),
    texts=sized(UNLIMITED, "character varying, varchar, nvarchar, string") | sized(256, "text"),
    padded_texts=("character", "char", "nchar", "bpchar"),
    binaries=sized(UNLIMITED, "binary varying, varbyte, varbinary"),
    never_printed=("float", "text"),
)
SQL = SqlSyntax(
    parse_type,
    _SIZES,
    grammar="redshift",
    text_type="VARCHAR(65535)",  # a bare VARCHAR would cut a key short
    json_value=_json_value,
    from_text=casts("CAST", "DOUBLE PRECISION", "TIMESTAMPTZ"),
    literal=_literal,
    fold=str.lower,
    names_catalog=False,
    as_float=_AS_DOUBLE,
    now="GETDATE()",  # the standard word is meant for the leader node alone
)

_NAME = r'"(?:[^"]|"")*"|[^\s,()"]+'
_COLUMN_LIST = re.compile(rf"\(((?:(?:{_NAME})(?:,\s*|(?=\))))+)\)")


def _read_tables(query: Query, scope: Scope) -> list[Table]:
    within = f"table_catalog = {SQL.literal(scope.catalog)} AND table_schema IN ({scope.schemas})"
    tables = query(f"SELECT table_schema, table_name, remarks FROM svv_tables WHERE {within}")
    builder = TableBuilder(scope.catalog, ((*row, None) for row in tables if not row[1].startswith("mv_tbl__")))
    builder.add_columns(
        query(f"""
            SELECT table_schema, table_name, column_name, data_type, remarks, TRUE, ordinal_position
            FROM svv_columns WHERE {within}
        """),
        parse_type,
    )
    builder.add_partitions(
        query(f"""
            SELECT schemaname, tablename, columnname, FALSE FROM svv_external_columns
            WHERE schemaname IN ({scope.schemas}) AND part_key > 0
        """)
    )
    # By its definition, since Redshift cannot unnest the arrays that hold a key's columns.
    keys = list(
        _key_columns(
            scope.catalog,
            query(f"""
                SELECT n.nspname, c.relname, k.conname, k.contype, pg_get_constraintdef(k.oid), tn.nspname, tc.relname
                FROM pg_constraint k
                JOIN pg_class c ON c.oid = k.conrelid
                JOIN pg_namespace n ON n.oid = c.relnamespace
                LEFT JOIN pg_class tc ON tc.oid = k.confrelid
                LEFT JOIN pg_namespace tn ON tn.oid = tc.relnamespace
                WHERE n.nspname IN ({scope.schemas}) AND k.contype IN ('p', 'u', 'f')
            """),
        )
    )
    builder.add_primary_keys((*row[:2], *row[3:5]) for kind, row in keys if kind == "p")
    builder.add_unique_keys(row[:5] for kind, row in keys if kind == "u")
    builder.add_foreign_keys(row for kind, row in keys if kind == "f")
    return builder.tables


def _key_columns(catalog: str, constraints: Sequence[Row]) -> Iterator[tuple[str, Row]]:
    for schema, table, name, kind, definition, *target in constraints:
        lists = [
            [column[1:-1].replace('""', '"') if column[0] == '"' else column for column in re.findall(_NAME, listed)]
            for listed in _COLUMN_LIST.findall(definition)
        ]
        for position, (column, target_column) in enumerate(zip(lists[0], lists[-1], strict=True)):
            yield kind, (schema, table, name, position, column, catalog, *target, target_column)


REDSHIFT = Dialect(
    name="redshift",
    title="Redshift",
    schemes=("redshift",),
    driver="redshift+psycopg2",
    adapters=("redshift",),
    sql=SQL,
    list_catalogs=lambda query: first_column(query("SELECT current_database()")),
    list_schemas=lambda query, *_: [
        name
        for name in first_column(query("SELECT DISTINCT table_schema FROM svv_tables"))
        if not name.startswith("pg_") and name not in ("information_schema", "catalog_history")
    ],
    read_tables=_read_tables,
)
