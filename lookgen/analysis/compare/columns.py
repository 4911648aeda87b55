"""Finds the changes that only the records show: of the table behind a generated view, and of its columns' types."""

from collections.abc import Iterable, Iterator

from lookgen.analysis.resolve.objects import View
from lookgen.catalog import Kind, TableName
from lookgen.plumbing.text import contrasted, shown
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.delta import ColumnDelta
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.widening import is_widened


def uninherited_record(view: View) -> ViewRecord | None:
    """Gives a view's record, unless that came from a generated view which it extends."""
    return view.record if view.record and view.record.view == view.name else None


def source_of(record: ViewRecord) -> str:
    return f"array {shown(record.array)}" if record.array else f"table {shown(record.table)}"


def table_change(old: ViewRecord, new: ViewRecord, syntax: SqlSyntax | None) -> Change | None:
    before, after = (syntax.identity(each.table) if syntax else each.table for each in (old, new))
    if before == after or new.array:  # an array's view goes with its table's
        return None
    message = f"view {new.view} now reads {source_of(new)}, not {source_of(old)}"
    return Change(ChangeKind.REPOINTED, message, parameter="table", before=str(old.table), after=str(new.table))


def type_changes(view: str, columns: ColumnDelta, syntax: SqlSyntax | None) -> Iterator[Change]:
    for had, column in columns.stayed:
        if had.kind is column.kind and (had.type == column.type or column.kind is Kind.ARRAY):
            continue
        if had.kind is not column.kind:
            kind = ChangeKind.KIND_CHANGED
        else:
            kind = ChangeKind.RETYPED if is_widened(had.type, column.type, syntax) else ChangeKind.TYPE_CHANGED
        before, after = (
            each.type if had.type != column.type else f"{each.type} as {each.kind}" for each in (had, column)
        )
        message = f"{view}.{column.name}: column {shown(column.column)} {contrasted(before, after)}"
        fields = tuple(name for name in had.fields if name in column.fields)
        yield Change(kind, message, fields=fields, column=column.column, before=before, after=after)


def new_schemas(old: Iterable[ViewRecord], new: Iterable[ViewRecord], syntax: SqlSyntax | None) -> Iterator[Change]:
    """Reports each schema that has one of the `new` generated views and none of the `old`, if there were any."""

    def schema_of(record: ViewRecord) -> tuple[str, str]:
        return (syntax.identity(record.table) if syntax else record.table)[:2]

    if seen := set(map(schema_of, old)):
        for schema in {TableName(*record.table[:2], "") for record in new if schema_of(record) not in seen}:
            message = f"schema {shown(schema)} has its first views"
            yield Change(ChangeKind.SCHEMA_ADDED, message, after=str(schema))
