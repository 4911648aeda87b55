"""Holds a newcomer that may be one which was held or refused, under another name."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from lookgen.catalog import NO_TAGS, TableName
from lookgen.lookml.spelling import lookml_name
from lookgen.planning.deeds import Deed, arrivals
from lookgen.planning.plan import Plan
from lookgen.plumbing.text import shown
from lookgen.publish.history import FileHistory, Moment
from lookgen.publish.trailers import Waiting
from lookgen.result.changes import EXPOSURES, Change, ChangeKind
from lookgen.secrecy.secret_names import why_secret
from lookgen.stored.ledger import Entry, How, digest, key_of
from lookgen.stored.record import ViewRecord

_ALIKE = 0.75


class RenamedNewcomers:
    """Finds the plan's new tables and columns that may be refused ones. Each reason is the end of a sentence."""

    def __init__(self, plan: Plan, history: FileHistory) -> None:
        self._plan, self._history = plan, history
        self._entries = (plan.ledger or plan.project.ledger).entries

    @cached_property
    def _newcomers(self) -> dict[TableName, list[Deed]]:
        """Gives each table and column that the plan publishes with no protection, by its table."""
        plan, found = self._plan, dict[TableName, list[Deed]]()
        published = {record.table: record for record in plan.project.generated.values()}
        for record in (file.record for file in plan.writes.values() if isinstance(file.record, ViewRecord)):
            found[record.table] = list(filter(self._is_open, arrivals(published.get(record.table), record)))
        return found

    def held_by(self, changes: Iterable[Change]) -> list[Deed]:
        """Gives the newcomers that those changes hold for what they may show."""
        held = [each for each in changes if each.kind in EXPOSURES and not each.explore]
        columns = {(each.view, each.column) for each in held if each.column or not each.fields}
        fields = {(each.view, name) for each in held for name in each.fields}
        views = {each.view for each in held}

        def is_held(deed: Deed) -> bool:
            names = column.fields if (column := deed.column_record) else ()
            for view in (deed.view, deed.record.view):
                if (view, deed.column) in columns or any((view, name) in fields for name in names):
                    return True
            return False

        newcomers = (deed for deeds in self._newcomers.values() for deed in deeds) if held else ()
        return [each for each in newcomers if {each.view, each.record.view} & views and is_held(each)]

    def after_waiting(self, deeds: Sequence[Deed], waiting: Waiting, since: Moment) -> Iterator[tuple[Deed, str]]:
        """Yields the newcomers that may be something which was held on lookgen's branch.

        `deeds` are the arrivals on that branch, and `waiting` says which of them were held.
        """
        doubted = [each for each in deeds if each.digest in waiting.renamed]
        why = "it may be one that was held or refused, under another name"
        for table in dict.fromkeys(each.record.table for each in doubted):
            yield from ((each, why) for each in self._newcomers.get(table, ()) if each.digest in waiting.renamed)
        # An earlier release did not say what it held, and the name is all there is to go by.
        held = (each for each in deeds if each.digest in waiting.held or _looks_secret(each))
        yield from self.after([*doubted, *held], since, "was held")

    def after(self, deeds: Iterable[Deed], since: Moment, fate: str) -> Iterator[tuple[Deed, str]]:
        """Yields the newcomers that may replace one of `deeds`, which were kept out at that moment and are now gone."""
        told: set[TableName] = set()
        for deed in deeds:
            record = deed.record
            if not (deed.arrives and deed.is_whole and isinstance(record, ViewRecord) and self._is_gone(deed)):
                continue
            what = f"column {shown(deed.column)}" if deed.column else f"table {shown(record.table)}"
            why = f"{what}, which {fate}, is gone, and may have been renamed"
            if record.table in told:
                continue
            told.add(record.table)
            if record.table in self._tables:
                yield from self.in_table(record.table, since, why)
            else:
                yield from ((each, why) for each in self._tables_like(record, since))

    def in_table(self, table: TableName, since: Moment, why: str) -> Iterator[tuple[Deed, str]]:
        """Yields a table's new columns, unless a person has let one in since that moment."""
        columns = [each for each in self._newcomers.get(table, ()) if each.column]
        steps = self._history.since(since, self._names_of([table])) if columns else []
        if not any(each.record.table == table for each in self._history.arrivals_in(steps)):
            yield from ((each, why) for each in columns)

    def new_tables(self, since: Moment, why: str) -> Iterator[tuple[Deed, str]]:
        """Yields the new tables, unless a person has let one in since that moment."""
        names = self._names_of(self._tables) if self._new_tables else ()
        if all(step.before for step in self._history.since(since, names)):
            yield from ((each, why) for each in self._new_tables)

    def _tables_like(self, gone: ViewRecord, since: Moment) -> Iterator[Deed]:
        """Yields the new tables with much the same columns as one that is gone, unless a person has let one in."""
        doubted = [each for each in self._new_tables if _has_similar_columns(gone, self._tables[each.record.table])]
        if not doubted:
            return
        alike = {table for table, record in self._tables.items() if _has_similar_columns(gone, record)}
        if all(step.before for step in self._history.since(since, self._names_of(alike))):
            yield from doubted

    @cached_property
    def _new_tables(self) -> list[Deed]:
        return [each for deeds in self._newcomers.values() for each in deeds if not each.column]

    @cached_property
    def _files(self) -> dict[str, ViewRecord]:
        """Gives the generated views as the plan leaves them, by path."""
        plan, deleted = self._plan, set(self._plan.deletes)
        records = plan.project.records | {path: file.record for path, file in plan.writes.items()}
        return {path: each for path, each in records.items() if isinstance(each, ViewRecord) and path not in deleted}

    @cached_property
    def _tables(self) -> dict[TableName, ViewRecord]:
        return {record.table: record for record in self._files.values()}

    def _names_of(self, tables: Collection[TableName]) -> list[str]:
        return [posixpath.basename(path) for path, record in self._files.items() if record.table in tables]

    def _is_gone(self, deed: Deed) -> bool:
        """Whether a table or column is neither published nor kept out by a rule, where the ledger would watch it."""
        entry, record = self._entry_of(deed), self._tables.get(deed.record.table)
        if entry and entry.whole and not entry.is_gone and record is None:
            return False
        if record is None or not deed.column:
            return record is None
        if any(each.column.lower() == deed.column.lower() for view in record.all_views for each in view.columns):
            return False
        withheld = entry.columns if entry else ()
        return not any(each.column == digest(deed.column) and not each.is_gone for each in withheld)

    def _is_open(self, deed: Deed) -> bool:
        entry = self._entry_of(deed)
        if entry is None:
            return True
        return entry.whole is not How.GUARDED and all(each.column != digest(deed.column) for each in entry.columns)

    def _entry_of(self, deed: Deed) -> Entry | None:
        return self._entries.get(key_of(deed.record.table)) if self._entries else None


def as_hold(deed: Deed, why: str, fix: str) -> Change:
    what = f"column {shown(deed.column)}" if deed.column else f"table {shown(deed.record.table)}"
    fields = column.fields if (column := deed.column_record) else ()
    message = f"view {deed.view} would publish {what}, but {why}"
    return Change(ChangeKind.WAS_WITHHELD, message, view=deed.view, fields=fields, column=deed.column, fix=fix)


def _looks_secret(deed: Deed) -> bool:
    column = deed.column_record
    name = lookml_name(deed.column, "column") if column else ""
    return bool(column and why_secret(name, column.kind, NO_TAGS, (), deed.record.table.table))


def _has_similar_columns(first: ViewRecord, second: ViewRecord) -> bool:
    """Whether three in four of the column names are the same."""
    old, new = ({each.column.lower() for each in record.columns} for record in (first, second))
    return len(old & new) >= _ALIKE * max(len(old), len(new))
