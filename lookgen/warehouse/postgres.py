"""PostgreSQL.

It is read from pg_catalog: information_schema has no comments or materialized views, and shows a
read-only role no keys.
"""

from dataclasses import replace
from functools import cache
from typing import Any

from lookgen.catalog import Kind, Table, Type
from lookgen.plumbing.text import one_line
from lookgen.warehouse.dialect import Address, Dialect, Query, Scope, first_column
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax, Unnest, casts, standard_literal
from lookgen.warehouse.type_parser import TypeParser, type_table
from lookgen.warehouse.type_sizes import UNLIMITED, TypeSizes, bits, sized

_AS_TEXT = "CAST({} AS TEXT)"
_TYPES = type_table(
    (Type(Kind.STRING), "text, character, varchar, char, bpchar, name, citext"),
    (Type(Kind.STRING, _AS_TEXT), 'uuid, enum, "char", inet, cidr, macaddr, macaddr8, ltree'),
    (Type(Kind.NUMBER), "smallint, integer, bigint, numeric, decimal, double precision"),
    # SUM(real) adds in four bytes, and is wrong from the eighth digit on.
    (Type(Kind.NUMBER, operand="CAST({} AS DOUBLE PRECISION)"), "real"),
    (Type(Kind.NUMBER, "CAST({} AS NUMERIC)"), "money"),
    (Type(Kind.BOOLEAN), "boolean"),
    (Type(Kind.DATE), "date"),
    (Type(Kind.TIMESTAMP), "timestamp, timestamptz"),
    (Type(Kind.OTHER, "ENCODE({}, 'hex')"), "bytea"),
    (Type(Kind.OTHER, _AS_TEXT), "json, jsonb, jsonpath, xml, hstore, time, interval, bit, oid, pg_lsn"),
    (Type(Kind.OTHER, _AS_TEXT), "tsvector, tsquery, vector, range, geometry, geography"),
    (Type(Kind.OTHER, _AS_TEXT), "point, line, lseg, box, path, polygon, circle"),
    (Type(Kind.STRUCT, _AS_TEXT), "struct"),
    (Type(Kind.ARRAY, _AS_TEXT), "array"),
    (Type(Kind.OTHER, _AS_TEXT, known=False), "unknown"),
)
parse_type = TypeParser(_TYPES)


def _literal(text: str) -> str:
    """Quotes text, in the E form if it has a backslash, which reads the same whatever the server's settings are."""
    return "E" + standard_literal(text.replace("\\", "\\\\")) if "\\" in text else standard_literal(text)


_SIZES = TypeSizes(
    wholes=bits(16, "smallint, int2") | bits(32, "integer, int, int4") | bits(64, "bigint, int8"),
    floats=sized(4, "real, float4") | sized(8, "double precision, float8, float"),
    decimals=("numeric", "decimal"),
    unsized_decimals=sized((UNLIMITED, UNLIMITED), "numeric, decimal"),
    texts=sized(UNLIMITED, "text, character varying, varchar"),
    padded_texts=("character", "char", "bpchar"),
    times=sized(6, "timestamp without time zone, timestamp with time zone, timestamp, timestamptz"),
    never_printed=("int", "int2", "int4", "int8", "float", "float4", "float8", "decimal", "timestamp"),
)
SQL: SqlSyntax = SqlSyntax(
    parse_type,
    _SIZES,
    grammar="postgres",
    minding_width=frozenset({"sum", "substr", "substring", "lpad", "rpad", "split_part", "make_date"}),
    text_type="TEXT",
    json_value=lambda sql, _, keys: f"JSONB_EXTRACT_PATH_TEXT(CAST({sql} AS JSONB), {', '.join(map(_literal, keys))})",
    from_text=casts("CAST", "NUMERIC", "TIMESTAMPTZ"),  # a TIMESTAMP would ignore the text's offset
    longest_alias=63,
    unnest=Unnest(
        "LEFT JOIN LATERAL UNNEST({array}) WITH ORDINALITY AS {alias}(item, item_position) ON TRUE",
        join_structs="LEFT JOIN LATERAL (SELECT item, ROW_NUMBER() OVER () AS item_position "
        "FROM (SELECT UNNEST({array}) AS item) AS items) AS {alias} ON TRUE",
    ),
    split=lambda sql, separator: f"STRING_TO_ARRAY({sql}, {_literal(separator)})",
    member=lambda sql, name: f"({sql}).{SQL.quote(name)}",
    literal=_literal,
    names_catalog=False,
)

_RELATIONS = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"


class _DefinedTypes:
    """Resolves the types that a database defines itself: domains, enums, ranges and composites."""

    def __init__(self, query: Query) -> None:
        rows = query("""
            SELECT format_type(t.oid, NULL), t.typtype::text, t.typname::text,
                   format_type(t.typbasetype, t.typtypmod),
                   ARRAY(SELECT ARRAY[attname::text, format_type(atttypid, atttypmod)] FROM pg_attribute
                         WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
            FROM pg_type t
            WHERE t.typcategory <> 'A' AND t.typtype = 'b' AND t.typnamespace <> 'pg_catalog'::regnamespace
               OR t.typtype IN ('d', 'e', 'r', 'm')
               OR t.typtype = 'c' AND ARRAY[t.oid, t.typarray] && ARRAY(SELECT DISTINCT atttypid FROM pg_attribute)
        """)
        self._definitions = {name: definition for name, *definition in rows}
        self.resolve = cache(self._resolve)

    def _resolve(self, text: str) -> Type:
        return replace(self._meaning(text), text=one_line(text))

    def _meaning(self, text: str) -> Type:
        if text.endswith("[]"):
            return replace(_TYPES["array"], element=self.resolve(text[:-2]))
        match self._definitions.get(text) or self._definitions.get(text.partition("(")[0]):
            case ["d", _, base, _]:
                return self.resolve(base)
            case ["e", *_]:
                return _TYPES["enum"]
            case ["r" | "m", *_]:
                return _TYPES["range"]
            case ["c", _, _, members]:
                fields = tuple((name, self.resolve(member)) for name, member in members)
                return replace(_TYPES["struct"], fields=fields)
            case ["b", extension_type, *_]:
                return parse_type(extension_type)
        return parse_type(text)


def _connect_args(address: Address, given: dict[str, Any]) -> dict[str, Any]:
    return given if "connect_timeout" in address.options else {"connect_timeout": 30, **given}


def _read_tables(query: Query, scope: Scope) -> list[Table]:
    # For this transaction only. A type's printed name would otherwise depend on the login's search path.
    query("SELECT set_config('search_path', 'pg_catalog', true), set_config('statement_timeout', '10min', true)")
    within = f"n.nspname IN ({scope.schemas}) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
    builder = TableBuilder(
        scope.catalog,
        query(f"""
            SELECT n.nspname, c.relname, d.description, NULL
            FROM {_RELATIONS}
            LEFT JOIN pg_description d
                   ON (d.objoid, d.classoid, d.objsubid) = (c.oid, 'pg_class'::regclass, 0)
            WHERE {within} AND NOT c.relispartition
              AND NOT EXISTS (SELECT FROM pg_depend
                              WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e'))
        """),
    )
    builder.add_columns(
        query(f"""
            SELECT n.nspname, c.relname, a.attname, format_type(a.atttypid, a.atttypmod), d.description,
                   has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT'), a.attnum
            FROM {_RELATIONS}
            JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
            LEFT JOIN pg_description d
                   ON (d.objoid, d.classoid, d.objsubid) = (c.oid, 'pg_class'::regclass, a.attnum)
            WHERE {within} AND NOT c.relispartition
        """),
        _DefinedTypes(query).resolve,
    )
    key_columns = f"""
        {_RELATIONS}
        JOIN pg_constraint k ON k.conrelid = c.oid AND k.conparentid = 0
        CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part (own, target, place)
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, part.own)
    """
    # A key does not reach the tables that inherit from its own, whose rows a query also returns.
    has_no_heirs = "NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid AND c.relkind <> 'p')"
    builder.add_primary_keys(
        query(f"""
            SELECT n.nspname, c.relname, part.place, a.attname
            FROM {key_columns} WHERE {within} AND k.contype = 'p' AND {has_no_heirs}
        """)
    )
    builder.add_unique_keys(
        query(f"""
            SELECT n.nspname, c.relname, i.indexrelid, part.place, a.attname
            FROM {_RELATIONS}
            JOIN pg_index i ON i.indrelid = c.oid
            CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY AS part (own, place)
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, part.own)
            WHERE {within} AND i.indisunique AND i.indisvalid AND NOT i.indisprimary AND {has_no_heirs}
              AND i.indpred IS NULL AND i.indexprs IS NULL AND part.place <= i.indnkeyatts
        """)
    )
    builder.add_foreign_keys(
        query(f"""
            SELECT n.nspname, c.relname, k.conname, part.place, a.attname,
                   current_database(), tn.nspname, tc.relname, ta.attname
            FROM {key_columns}
            JOIN pg_class tc ON tc.oid = k.confrelid
            JOIN pg_namespace tn ON tn.oid = tc.relnamespace
            JOIN pg_attribute ta ON (ta.attrelid, ta.attnum) = (tc.oid, part.target)
            WHERE {within} AND k.contype = 'f'
        """)
    )
    return builder.tables


POSTGRES = Dialect(
    name="postgres",
    title="PostgreSQL",
    schemes=("postgresql", "postgres"),
    driver="postgresql+psycopg",
    adapters=("postgres", "alloydb"),
    sql=SQL,
    connect_args=_connect_args,
    list_catalogs=lambda query: first_column(query("SELECT current_database()")),
    list_schemas=lambda query, *_: first_column(
        query("SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'")
    ),
    read_tables=_read_tables,
)
