"""How one warehouse writes SQL. Each dialect states its own; everything else only uses it."""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from lookgen.catalog import Column, Kind, TableName, Type
from lookgen.warehouse.type_sizes import TypeSizes

KEYWORDS = frozenset(
    {
        *("and", "as", "between", "case", "distinct", "else", "end", "false", "from", "ilike", "in", "is"),
        *("like", "not", "null", "or", "then", "true", "when"),
    }
)
# Words of SQL that may just as well be a column's name.
TYPES_AND_UNITS = frozenset(
    {
        *("bigint", "boolean", "decimal", "double", "float", "float64", "int", "int64", "integer", "number"),
        *("numeric", "precision", "real", "string", "text", "varchar", "date", "time", "timestamp", "interval"),
        *("current_date", "second", "minute", "hour", "day", "week", "month", "quarter", "year"),
    }
)
# Names that a query may have though no table has such a column.
PSEUDO_COLUMNS = frozenset(
    {
        *("rowid", "rownum", "ctid", "oid", "level", "user", "sysdate", "systimestamp", "localtime", "localtimestamp"),
        *("current_user", "session_user", "current_role", "current_schema", "current_catalog", "epoch", "dow", "doy"),
        *("days", "weeks", "months", "years", "hours", "minutes", "seconds", "dayofweek", "isoweek", "millisecond"),
    }
)


def standard_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def backslash_literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def json_path(keys: Sequence[str]) -> str:
    return "$" + "".join(f'."{key}"' for key in keys)


def date_trunc(sql: str, grain: str) -> str:
    return f"DATE_TRUNC('{grain}', {sql})"


def casts(function: str, number: str, timestamp: str = "TIMESTAMP") -> dict[Kind, str]:
    names = {Kind.NUMBER: number, Kind.DATE: "DATE", Kind.TIMESTAMP: timestamp}
    return {kind: f"{function}({{}} AS {name})" for kind, name in names.items()}


class Unnest(Struct, frozen=True):
    """How to join an array's elements, so that a parent with none is kept.

    These are patterns over {array}, the join's {alias} as SQL, and its plain {name}.
    """

    join: str
    element: str = "{alias}.item"
    position: str = "{alias}.item_position"  # from 1
    join_structs: str = ""  # where `join` would spread a struct over several columns


class SqlSyntax(Struct, frozen=True):
    parse_type: Callable[[str], Type]
    sizes: TypeSizes
    grammar: str  # sqlglot's name for the dialect
    text_type: str
    json_value: Callable[[str, Type, Sequence[str]], str]  # the text under some keys of a column
    from_text: Mapping[Kind, str]  # casts; to NULL on a bad value, where the warehouse can
    unnest: Unnest | None = None
    split: Callable[[str, str], str] | None = None  # text and a separator, to what `unnest` takes
    split_element: str = "{}"  # SQL that makes text of one of its parts
    member: Callable[[str, str], str] | None = None  # a struct's field, if not by a dot
    quote_mark: str = '"'
    quote_escapes: Mapping[int, str] = {}  # if the mark is not just doubled
    literal: Callable[[str], str] = standard_literal
    fold: Callable[[str], str] = str  # two names are the same name if they fold alike
    columns_ignore_case: bool = False  # though tables do not
    unquoted: Callable[[str], str] = str.lower  # what becomes of a name written without quotes
    names_catalog: bool = True
    concat_function: bool = False
    as_float: str = "{}"  # for 1e0, where that is a decimal whose average would be rounded
    now: str = "CURRENT_TIMESTAMP"
    epoch: str = "EXTRACT(EPOCH FROM {})"  # a timestamp, as seconds since 1970
    minding_width: frozenset[str] = frozenset()  # functions that refuse a BIGINT, or make a fraction of it
    unlisted_columns: tuple[str, ...] = ()  # that a table may have, though * does not select them
    truncated: Callable[[str, str], str] | None = date_trunc  # a time and a grain, to the start of that period
    has_full_join: bool = True
    longest_alias: int = 127
    incremental: bool = True  # whether Looker can build a table on it in increments
    filter_demand: re.Pattern[str] | None = None  # finds the partition column in a refusal to read all of a table

    def escape(self, name: str) -> str:
        if self.quote_escapes:
            return name.translate(self.quote_escapes)
        return name.replace(self.quote_mark, self.quote_mark * 2)

    def quote(self, name: str) -> str:
        mark = self.quote_mark
        return f"{mark}{name if name.isidentifier() else self.escape(name)}{mark}"

    def alias(self, name: str) -> str:
        """Quotes an alias so that it is still the name that Looker writes without quotes."""
        return self.quote(self.unquoted(name))

    def stored_name(self, written: str) -> str:
        """Gives the name that some SQL stands for, with quotes or without."""
        name = written.strip()
        return name.strip('"`') if name.startswith(('"', "`")) else self.unquoted(name)

    def reads_bare(self, name: str) -> bool:
        """Whether a name of letters and digits still means itself without quotes."""
        return self.fold(self.unquoted(name)) == self.fold(name)

    def table(self, name: TableName) -> str:
        return ".".join(self.quote(part) for part in (name if self.names_catalog else name[1:]) if part)

    def identity(self, name: TableName) -> TableName:
        return TableName(*map(self.fold, name))

    @property
    def fold_column(self) -> Callable[[str], str]:
        return str.lower if self.columns_ignore_case else self.fold

    def as_text(self, sql: str) -> str:
        return f"CAST({sql} AS {self.text_type})"

    def concat(self, parts: Sequence[str]) -> str:
        """Joins texts into one, which is NULL if any part is."""
        return f"CONCAT({', '.join(parts)})" if self.concat_function else " || ".join(parts)

    def field_of(self, sql: str, name: str) -> str:
        return self.member(sql, name) if self.member else f"{sql}.{self.quote(name)}"

    def exact_text(self, sql: str, of: Type) -> str:
        """Turns a value, as it is stored, into text that loses nothing."""
        return of.exact_text.format(sql) if of.exact_text else self.as_text(of.select.format(sql))

    def key(self, parts: Sequence[tuple[str, Type]]) -> str:
        """Makes one text of a key's parts. Different keys give different text, whatever their parts hold.

        It is NULL only if every part is, as where an outer join found no row. Looker would count any other value.
        """
        if len(parts) < 2:
            return "".join(self.exact_text(*part) for part in parts)
        pieces = []
        for sql, of in parts:
            text = self.exact_text(sql, of)
            if of.kind not in (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP):
                text = f"REPLACE(REPLACE({text}, '~', '~~'), '|', '~|')"
            pieces += ["'|'", f"COALESCE({text}, '~0')"]
        of_no_row = "|".join(["~0"] * len(parts))
        return f"NULLIF({self.concat(pieces[1:])}, '{of_no_row}')"

    def element_key(self, parent_key: str, position: str) -> str:
        """Makes the key of an array's element.

        It is NULL where the parent has none, so that such a row is not counted.
        """
        return self.concat((self.as_text(parent_key), "'|'", self.as_text(position)))

    def parts_of(self, sql: str, separator: str) -> str | None:
        """Splits delimited text into what `unnest` takes. '' is made NULL, as it would give one empty element."""
        return self.split and self.split(f"NULLIF({sql}, '')", separator)

    def json_leaf(self, sql: str, of: Type, keys: Sequence[str], kind: Kind) -> str:
        text = self.json_value(sql, of, keys)
        if kind is Kind.BOOLEAN:
            text = f"CASE LOWER({text}) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END"
        return self.from_text.get(kind, "{}").format(text)

    def rows_where(self, table: str, columns: Sequence[Column], conditions: Sequence[str]) -> str:
        """Gives what stands in a table's place, with all its columns and only the rows that meet the conditions."""
        if not conditions:
            return table
        unlisted = sorted(each.name for each in columns if each.name in self.unlisted_columns)
        readable = [self.quote(each.name) for each in columns if each.readable and each.name not in unlisted]
        is_star_refused = readable and not all(each.readable for each in columns)
        selected = ", ".join([*(readable if is_star_refused else ["*"]), *(f"{name} AS {name}" for name in unlisted)])
        return f"(SELECT {selected} FROM {table} WHERE {' AND '.join(conditions)})"

    def every_partition(self, sql: str) -> str:
        """Gives a condition that keeps every row, and yet counts as the filter that a partitioned table may demand."""
        return f"({sql} IS NULL OR {sql} IS NOT NULL)"

    def demanded_filter(self, refusal: str, alias: str) -> str | None:
        """Gives a filter that keeps every row of the table, if the warehouse refused a query for lack of one."""
        demand = self.filter_demand.search(refusal) if self.filter_demand else None
        return self.every_partition(f"{alias}.{self.quote(demand[1])}") if demand else None

    def one_if_true(self, sql: str) -> str:
        """Turns a flag into 1 or 0, to be averaged. NULL is neither true nor false, so it stays out of the share."""
        return self.as_float.format(f"CASE WHEN {sql} THEN 1e0 WHEN NOT {sql} THEN 0e0 END")

    def measure(self, sql: str) -> str:
        """Selects a measure of a metric view, which knows how to aggregate it."""
        return f"MEASURE({sql})"

    def is_unmarked(self, sql: str, of: Type) -> str:
        """Gives a condition that a flag is not set, whether it is a boolean, a number or text."""
        return f"COALESCE(LOWER({self.exact_text(sql, of)}), 'false') NOT IN ('true', '1')"

    def comparable(self, moment: str, stored_as: str, kind: Kind) -> str:
        """Makes a timestamp fit to compare with a time column of that type, which may hold an epoch or a yyyymmdd."""
        if self.parse_type(stored_as).kind is not Kind.NUMBER:
            return moment
        if kind is Kind.TIMESTAMP:
            return self.epoch.format(moment)
        year, month, day = (f"EXTRACT({part} FROM {moment})" for part in ("YEAR", "MONTH", "DAY"))
        return f"{year} * 10000 + {month} * 100 + {day}"

    def never_ends(self, sql: str, marker: str) -> str:
        """Gives a condition that a version has no end.

        `marker` is the value that stands for never, as a date or as SQL.
        """
        if not marker:
            return f"{sql} IS NULL"
        # As SQL, a bare date would be a subtraction.
        if day := re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:[ T][\d:.]+)?", marker.strip()):
            return f"{sql} IS NULL OR CAST({sql} AS DATE) = DATE '{day[1]}'"
        return f"{sql} IS NULL OR {sql} = {marker}"
