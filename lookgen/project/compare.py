"""Compares the generated views before and after a run."""

from collections.abc import Iterator, Mapping

from lookgen.catalog import Kind, TableName
from lookgen.lookml.record import ColumnRecord, ViewRecord
from lookgen.project.change import Change, ChangeKind
from lookgen.project.edits import edits
from lookgen.sql import SqlSyntax
from lookgen.text import counted, listed, shown

Records = Mapping[TableName, ViewRecord]


def compare(
    before: Records, after: Records, touched: Mapping[TableName, tuple[str, str]], sql: SqlSyntax
) -> list[Change]:
    """`touched` are the tables whose files differ, with the old text and the new."""
    if not touched:
        return []
    had_name = {view.view: view for record in before.values() for view in record.all_views}
    has_name = {view.view for record in after.values() for view in record.all_views}
    changes = list(_new_schemas(before, after, sql))
    for identity, texts in touched.items():
        olds, news = (
            {sql.fold_column(view.array): view for view in records[identity].all_views} if identity in records else {}
            for records in (before, after)
        )
        found: list[Change] = []
        for array in olds.keys() | news.keys():
            old, new = olds.get(array), news.get(array)
            if old and new and old.view == new.view:
                within = list(_within_view(old, new, sql))
                explained = {name for change in within for name in change.fields} | {old.key_field, new.key_field}
                found += [*within, *edits(new.view, *texts, explained)]
            else:
                found += _whole_view(old if old and old.view not in has_name else None, new, had_name)
        restyled = [view.view for view in news.values() if not view.array]
        changes += found or [
            Change(ChangeKind.RESTYLED, view, f"{view}: descriptions or other details") for view in restyled
        ]
    return changes


def _whole_view(old: ViewRecord | None, new: ViewRecord | None, had_name: Mapping[str, ViewRecord]) -> Iterator[Change]:
    if old:
        fate = f"is renamed {new.view}" if new else f"is removed ({_source(old)})"
        yield Change(ChangeKind.VIEW_REMOVED, old.view, f"view {old.view} {fate}", "", (*old.fields,))
    if new and new.view in had_name:
        message = f"view {new.view} now reads {_source(new)}, not {_source(had_name[new.view])}"
        yield Change(ChangeKind.REPOINTED, new.view, message, "", (*new.fields,))
    elif new:
        message = f"view {new.view}, of {_source(new)}, with {counted(len(new.columns), 'column')}"
        yield Change(ChangeKind.VIEW_ADDED, new.view, message)


def _source(record: ViewRecord) -> str:
    return f"array {shown(record.array)}" if record.array else f"table {shown(record.table)}"


def _new_schemas(before: Records, after: Records, sql: SqlSyntax) -> Iterator[Change]:
    if before:
        seen = {sql.identity(record.table)[:2] for record in before.values()}
        schemas = {TableName(*r.table[:2], "") for r in after.values() if sql.identity(r.table)[:2] not in seen}
        for schema in schemas:
            yield Change(ChangeKind.SCHEMA_ADDED, "", f"schema {shown(schema)} has its first views")


def _within_view(old: ViewRecord, new: ViewRecord, sql: SqlSyntax) -> Iterator[Change]:
    view = new.view
    if sql.identity(old.table) != sql.identity(new.table) and not new.array:
        yield Change(ChangeKind.REPOINTED, view, f"view {view} now reads {shown(new.table)}, not {shown(old.table)}")
    elif sql.fold(old.sql_table_name) != sql.fold(new.sql_table_name):
        message = f"view {view} now reads {shown(new.sql_table_name)}, not {shown(old.sql_table_name)}"
        yield Change(ChangeKind.REPOINTED, view, message)
    if not old.key and new.key:
        yield Change(ChangeKind.KEY_ADDED, view, f"{view}: the primary key is now {listed(new.key)}")
    elif set(map(sql.fold_column, old.key)) != set(map(sql.fold_column, new.key)):
        now = f"now {listed(new.key)}" if new.key else "gone"
        yield Change(ChangeKind.KEY_CHANGED, view, f"{view}: the primary key was {listed(old.key)}, and is {now}")

    old_fields, new_fields = old.fields, new.fields
    was = {sql.fold_column(column.column): column for column in old.columns}
    now_has = {sql.fold_column(column.column): column for column in new.columns}
    for key in was.keys() | now_has.keys():
        if was.get(key) != now_has.get(key):
            yield from _within_column(view, was.get(key), now_has.get(key), old_fields, new_fields)
    if gone := tuple(name for name in old.dimensions + old.measures if name not in new_fields):
        yield Change(ChangeKind.FIELDS_REMOVED, view, f"{view} loses {listed(gone, None)}", "", gone)
    if added := tuple(name for name in new.dimensions + new.measures if name not in old_fields):
        yield Change(ChangeKind.FIELDS_ADDED, view, f"{view} gains {listed(added)}", "", added)
    yield from _repointed_fields(old, new, sql)


def _within_column(
    view: str,
    old: ColumnRecord | None,
    new: ColumnRecord | None,
    old_fields: Mapping[str, object],
    new_fields: Mapping[str, object],
) -> Iterator[Change]:
    if old and (gone := tuple(name for name in old.fields if name not in new_fields)):
        what = "loses" if new else "is removed, and with it"
        message = f"{view}: column {shown(old.column)} {what} {listed(gone, None)}"
        yield Change(ChangeKind.FIELDS_REMOVED, view, message, old.column, gone)
    if new and (added := tuple(name for name in new.fields if name not in old_fields)):
        what = f"gains {listed(added)}" if old else f"is added, of type {shown(new.type)}"
        yield Change(ChangeKind.FIELDS_ADDED, view, f"{view}: column {shown(new.column)} {what}", new.column, added)
    if old and new and (old.kind != new.kind or (old.type != new.type and new.kind is not Kind.ARRAY)):
        kind = ChangeKind.RETYPED if old.kind == new.kind else ChangeKind.KIND_CHANGED
        message = f"{view}: column {shown(new.column)} was {shown(old.type)}, and is now {shown(new.type)}"
        yield Change(kind, view, message, new.column, tuple(name for name in old.fields if name in new.fields))


def _repointed_fields(old: ViewRecord, new: ViewRecord, sql: SqlSyntax) -> Iterator[Change]:
    def source(column: ColumnRecord | None) -> str:
        return f"column {shown(column.column)}" if column else "no column"

    old_fields, old_measures, new_measures = old.fields, old.all_measures, new.all_measures
    for name, column in new.fields.items():
        if name not in old_fields:
            continue
        earlier = old_fields[name]
        if column and earlier == column:
            continue
        if (earlier and sql.fold_column(earlier.column)) != (column and sql.fold_column(column.column)):
            message = f"{new.view}.{name} now comes from {source(column)}, not {source(earlier)}"
            yield Change(ChangeKind.REPOINTED, new.view, message, column.column if column else "", (name,))
        elif (name in old_measures) != (name in new_measures):
            message = f"{new.view}.{name} is now a {'measure' if name in new_measures else 'dimension'}"
            yield Change(ChangeKind.KIND_CHANGED, new.view, message, column.column if column else "", (name,))
