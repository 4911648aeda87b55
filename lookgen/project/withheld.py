"""Keeps the ledger of what is withheld up to date, and holds a plan that may show some of it."""

from collections.abc import Mapping

from msgspec.structs import replace

from lookgen.catalog import Table, TableName
from lookgen.generation.tables import Rendering
from lookgen.generation.views.file import RenderedView
from lookgen.project.exposures import NewlyShown
from lookgen.ledger import Entry, entry_for, key_of, read_ledger, write_ledger
from lookgen.project.plan import Plan
from lookgen.record import ViewRecord
from lookgen.selection import is_glob, path_matches
from lookgen.warehouse.reading import Reading


class Withheld:
    def __init__(
        self, plan: Plan, reading: Reading, rendering: Rendering, before: Mapping[TableName, ViewRecord]
    ) -> None:
        self._plan, self._reading, self._rendering, self._before = plan, reading, rendering, before
        project, seen = plan.project, [table.name for table in (*reading.tables, *reading.unselected)]
        entries = read_ledger(project.ledger, project.ledger_path) if project.ledger is not None else []
        self._old = {entry.table: entry for entry in entries}
        self._new = dict(self._old)
        present = set(map(key_of, seen)) if entries else set()
        self._gone = {each.table for each in entries if each.table not in present and reading.has_read(*each.schema)}
        self._names = [pattern for pattern in reading.selection.exclusions if not is_glob(pattern)]
        self._unmatched = rendering.unmatched + [
            name
            for name in reading.selection.withheld
            if name in self._names and not any(path_matches(name, each) for each in seen)
        ]
        self._is_due = False  # whether the ledger is worth a commit of its own

    def check(self) -> None:
        reading, rendering, selection = self._reading, self._rendering, self._reading.selection
        for table in reading.unselected:
            has_view = reading.sql.identity(table.name) in self._before
            if selection.withholds(table.name) or (selection.excludes(table.name) and not has_view):
                is_named = any(path_matches(name, table.name) for name in self._names)
                # A scratch table that comes or goes is not worth a commit.
                self._remember(table, self._of_excluded(table, by_glob=not is_named), is_due=is_named)
        for table in reading.tables:
            identity = reading.sql.identity(table.name)
            if identity in rendering.excluded:
                self._remember(table, self._of_excluded(table, by_glob=identity in rendering.excluded_by_glob))
            elif view := rendering.views.get(identity):
                self._check_view(table, view, self._before.get(identity))
        for key in self._gone:
            # While a rule names a table that is not there, it may yet turn up under another name.
            if self._old[key].by_glob or not self._unmatched:
                self._new.pop(key, None)
        self._write()

    def _check_view(self, table: Table, view: RenderedView, previous: ViewRecord | None) -> None:
        was = self._old.get(key_of(previous.table if previous else table.name)) if self._old else None
        has_newcomers = False
        if view.record is not previous:
            sources = [was] if was else [] if previous else self._predecessors(table)
            # With no ledger to go by, a rule that finds nothing is the only sign that something has been renamed.
            is_blind = self._plan.project.ledger is None and bool(self._plan.project.generated)
            shown = NewlyShown(table, view, previous, is_blind)
            self._plan.exposures += shown.holds(sources, self._gone, self._unmatched)
            has_newcomers = bool(was and shown.newcomers)
            for key in self._gone.intersection(source.table for source in sources):
                self._new.pop(key, None)
        found, whole = view.protection, "guarded" if view.options.grants else ""
        entry = None
        if whole or found.excluded or found.guarded:
            entry = entry_for(table, whole, found.excluded, found.guarded)
        if was and found.unmatched and not has_newcomers:  # a column that a rule names may yet turn up, too
            entry = entry or entry_for(table)
            missing = set(was.withheld).difference(entry.withheld, entry.columns)
            entry = replace(entry, excluded=tuple(sorted(missing.union(entry.excluded))))
        self._remember(table, entry)

    def _predecessors(self, table: Table) -> list[Entry]:
        """What a new table may have been renamed or copied from."""
        if not self._old:
            return []
        own = entry_for(table)
        return [
            entry
            for key, entry in self._old.items()
            if (entry.may_have_become(own) if key in self._gone else entry.may_be_copied_to(own))
        ]

    def _of_excluded(self, table: Table, *, by_glob: bool) -> Entry:
        was = self._old.get(key_of(table.name))
        if was and was.whole == "excluded" and not table.columns:  # a model that is not built just now
            return was
        return replace(entry_for(table, "excluded"), by_glob=by_glob)

    def _remember(self, table: Table, entry: Entry | None, *, is_due: bool = True) -> None:
        was = self._new.pop(key_of(table.name), None) if self._new else None
        if entry:
            self._new[entry.table] = entry
        self._is_due |= is_due and _protection(entry) != _protection(was)

    def _write(self) -> None:
        plan, views = self._plan, self._rendering.views.values()
        is_needed = self._new or self._old or self._unmatched or any(view.protection.unmatched for view in views)
        if is_needed and (self._is_due or plan.paths):
            text = write_ledger(self._new.values())
            if text != plan.project.ledger:
                plan.ledger = text


def _protection(entry: Entry | None) -> object:
    return entry and (entry.whole, entry.excluded, entry.guarded)
