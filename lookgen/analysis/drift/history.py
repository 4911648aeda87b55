"""Each table as it was and as it is, by what two states of a project remember of it."""

from collections.abc import Collection, Iterable
from functools import cache, cached_property
from itertools import filterfalse
from typing import NamedTuple

from lookgen.analysis.lineage.binding import Binder
from lookgen.analysis.lineage.state import State
from lookgen.analysis.resolve.model import Model, Name
from lookgen.catalog import TableName
from lookgen.stored.ledger import FORMAT, TableShape, digest
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.trace import Parts


class BothShapes(NamedTuple):
    was: TableShape
    now: TableShape

    @property
    def table(self) -> TableName:
        return self.now.table


class TableHistory:
    def __init__(self, before: State, after: State, paths: Iterable[str]) -> None:
        """Takes two states, and the `paths` of the files that differ between them."""
        self.before, self.after = before, after.for_drift()
        self.shapes, self._names = cache(self._shapes), cache(self._recorded_names)
        self._is_untouched = cache(self._is_as_it_was)
        self.changed = self._tables_changed(paths)

    @property
    def is_first_run(self) -> bool:
        """Whether no run has yet bound this project's SQL, so that its faults may be years old."""
        return self.before.project.ledger.format < FORMAT

    @cached_property
    def old_binder(self) -> Binder:
        """The binder that binds today's SQL to the columns as they were before the change."""
        return Binder(self.after.project, self.after.snippets, self.before.known, only_known=True)

    @cached_property
    def has_other_types(self) -> bool:
        """Whether any column that has stayed has another type."""
        pairs = filter(None, map(self.versions, self.changed))
        return any(now.columns.get(name, had) != had for was, now in pairs for name, had in was.columns.items())

    @cached_property
    def has_other_keys(self) -> bool:
        return any(was.keys != now.keys for was, now in filter(None, map(self.versions, self.changed)))

    def _tables_changed(self, paths: Iterable[str]) -> list[TableName]:
        """Lists the tables that have another shape, in the ledger or by the record of a file that differs."""
        old, new = self.before.project, self.after.project
        rewritten = (path for path in paths if path in old.sources.records)
        records = (side.sources.records.get(path) for path in rewritten for side in (old, new))
        reshaped = (name for name, shape in new.ledger.shapes.items() if shape != old.ledger.shapes.get(name))
        recorded = (each.table for each in records if isinstance(each, ViewRecord))
        return sorted({*reshaped, *filterfalse(self._is_untouched, recorded)})

    def earlier_shapes(self, table: TableName) -> list[TableShape]:
        """Gives a table's old shape or, if it had none, those of the tables that it may have been before a rename."""
        was = self.shapes(table)[0]
        return [was] if was else self._left

    @cached_property
    def _left(self) -> list[TableShape]:
        old, new = (side.project.ledger.shapes for side in (self.before, self.after))
        return [shape for name, shape in old.items() if name not in new]

    def may_bear_on(self, block: Name, model: Model) -> bool:
        """Whether a block's SQL may rest on a table that is not as it was. This only spares checking the others."""
        (key, name), confined, tables = block, self.after.confined, None
        if key == "view" and (view := model.view(name)):
            tables = confined.tables(view, model)
        elif key == "explore" and (explore := model.explore(name)):
            tables = confined.tables_of_explore(explore, model)
        return tables is None or not all(map(self._is_untouched, tables))

    def versions(self, table: Parts) -> BothShapes | None:
        """Gives the old and the new shape of a table, if it was there and still is."""
        was, now = self.shapes(table)
        return BothShapes(was, now) if was and now and not (was.is_gone or now.is_gone) else None

    def like_for_like(self, table: Parts) -> BothShapes | None:
        """Gives two shapes of a table that can be compared to tell which columns are new.

        A shape from a record lacks the excluded columns, so it is paired with another from a record.
        """
        versions = self.versions(table)
        if versions and versions.now.order and not versions.was.order:
            record = self.after.known.by_record(versions.table)
            return BothShapes(versions.was, record) if record else None
        return versions

    def names(self, table: TableName, columns: Collection[str]) -> list[str]:
        """Lists the names behind the digests of some columns, as far as a record has them."""
        return sorted(name for column, name in self._names(table).items() if column in columns)

    def name(self, table: TableName, path: str) -> str:
        """Gives a column's name in its own letter case, if a record has it, and else as it was given."""
        return self._names(table).get(digest(path), path)

    def _is_as_it_was(self, table: Parts) -> bool:
        was, now = self.shapes(table)
        return was == now

    def _shapes(self, table: Parts) -> tuple[TableShape | None, TableShape | None]:
        now = self.after.known.find(table)
        return self.before.known.find(now.table if now else table), now

    def _recorded_names(self, table: TableName) -> dict[str, str]:
        records = filter(None, (side.known.record(table) for side in (self.after, self.before)))
        names = (each.column for record in records for view in record.all_views for each in view.columns)
        return {digest(name): name for name in names}
