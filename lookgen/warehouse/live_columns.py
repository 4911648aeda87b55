"""Takes columns from Databricks' tables themselves, since information_schema shows a copy that can lag behind."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from lookgen.catalog import Column, Table, TableName, Type
from lookgen.errors import QueryError
from lookgen.findings import Finding
from lookgen.plumbing.text import counted, listed
from lookgen.warehouse.dialect import Query, Scope
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.transient import is_refusal, unless_refused

MOST_TABLES = 1000  # of a catalog, since the warehouse opens the log of each
_TOGETHER = 50


def refresh_columns(query: Query, sql: SqlSyntax, scope: Scope, tables: Sequence[Table]) -> None:
    """Brings the first `MOST_TABLES` up to date, and reports every table that it could not compare."""
    refused = describe_each(query, sql, _doubtful(query, sql, tables[:MOST_TABLES]))
    if refused:
        why = f"DESCRIBE TABLE failed ({next(iter(refused.values()))})"
        scope.report(_unconfirmed(list(refused), why, "Check that this login has SELECT there."))
    if rest := [table.name for table in tables[MOST_TABLES:]]:
        why = f"a run compares only the {MOST_TABLES:,} tables of a catalog that were altered last"
        scope.report(_unconfirmed(rest, why, "To compare them all, split the selection between jobs."))


def describe_each(query: Query, sql: SqlSyntax, tables: Iterable[Table]) -> dict[TableName, QueryError]:
    """Gives each table the columns that it has now. Returns the refusals, whose tables stay as they were."""
    refused = {}
    for table in tables:
        try:
            live = _described_columns(query, sql, table.name)
        except QueryError as error:
            if not is_refusal(error):
                raise
            refused[table.name] = error
            continue
        # A column that agrees stays as the catalog spells it, so that no file changes when the catalog catches up.
        known = {column.name: column for column in table.columns}
        table.columns = [old if _agrees(old := known.get(new.name, new), new.type) else new for new in live]
    return refused


def _described_columns(query: Query, sql: SqlSyntax, name: TableName) -> list[Column]:
    rows = query(f"DESCRIBE TABLE {sql.table(name)}")
    # A row with no type starts a section, which repeats the columns that partition or cluster the table.
    own = takewhile(lambda row: row[1], rows)
    columns = [Column(column, sql.parse_type(text), comment or "") for column, text, comment in own]
    if cut := [column for column in columns if column.type.truncated]:  # DESCRIBE prints 25 members of a struct
        types = ", ".join(_type_of(sql.quote(column.name), sql.table(name)) for column in cut)
        for row in unless_refused(query, f"SELECT {types}"):
            for column, text in zip(cut, row, strict=True):
                column.type = sql.parse_type(text)
    return columns


def _doubtful(query: Query, sql: SqlSyntax, tables: Sequence[Table]) -> Iterator[Table]:
    """Yields the tables that differ from the catalog's copy, and all those of a query that is refused."""
    for start in range(0, len(tables), _TOGETHER):
        some = tables[start : start + _TOGETHER]
        types = ", ".join(_type_of("STRUCT(*)", sql.table(table.name)) for table in some)
        rows = unless_refused(query, f"SELECT {types}")
        for place, table in enumerate(some):
            if not (rows and _has_columns(table, dict(sql.parse_type(rows[0][place]).fields))):
                yield table


def _type_of(expression: str, table: str) -> str:
    """Gives SQL for the whole type of an expression. It reads no row."""
    return f"TYPEOF((SELECT {expression} FROM {table} LIMIT 0))"


def _has_columns(table: Table, live: dict[str, Type]) -> bool:
    is_alike = list(live) == [column.name for column in table.columns]
    return bool(live) and is_alike and all(_agrees(column, live[column.name]) for column in table.columns)


def _agrees(column: Column, live: Type) -> bool:
    """Whether both give the same fields. The table may spell a type otherwise, as `string` for `varchar(9)`."""
    return _shape(column.type) == _shape(live) or column.type.text.replace("`", "") == live.text


def _shape(of: Type) -> object:
    members = {name: _shape(member) for name, member in of.fields}
    return of.kind, of.select, of.wall_clock, members, of.element and _shape(of.element)


def _unconfirmed(tables: Sequence[TableName], why: str, fix: str) -> Finding:
    names = listed(sorted(tables))
    message = f"a column that was just added or dropped may be missed in {counted(len(tables), 'table')}, as {why}"
    return Finding("columns-unconfirmed", f"{message}: {names}", fix)
