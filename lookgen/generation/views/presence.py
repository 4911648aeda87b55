"""Keeps SQL such as `1` or `COALESCE(x, 0)` from giving a value where an outer join found no row of the view."""

import re
from collections.abc import Sequence
from functools import cached_property

from lookgen.catalog import ColumnRef
from lookgen.generation.templates import finished
from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf

_STORED_COLUMN = re.compile(r'\$\{TABLE\}\.(?:"[^"]*"|`[^`]*`|\w+)')


class RowPresence:
    """Tells whether a row is there by its witnesses, which are columns that are never all NULL in one row."""

    def __init__(self, job: TableJob, leaves: Sequence[Leaf], earlier: Sequence[str]) -> None:
        """Starts on one view. `earlier` are the witnesses that it had, if it has no key to go by."""
        self._job, self._leaves, self._earlier = job, leaves, earlier
        self.key: Sequence[Leaf] = ()
        self.position = ""  # SQL for an element's place, in an array's view
        self.to_record: tuple[str, ...] = ()

    def is_needed(self, sql: str, *, is_summed: bool = False) -> bool:
        if _STORED_COLUMN.fullmatch(sql):
            return False
        from lookgen.warehouse.row_expressions import Blank, without_a_row

        blank = without_a_row(finished(sql), self._job.config.sql.grammar)
        return not (blank is Blank.NULL or (blank is Blank.ZERO and is_summed))

    def only_for_rows(self, sql: str) -> str:
        values = [self.position] if self.position else [leaf.sql for leaf in self.witnesses]
        condition = " OR ".join(f"{value} IS NOT NULL" for value in values)
        return f"CASE WHEN {condition} THEN {sql} END" if condition else sql

    @cached_property
    def witnesses(self) -> list[Leaf]:
        """Picks the columns to test. Open ones come first, since a field needs the grants of all that it reads."""
        if self.position:
            return []
        stored = {leaf.column.name: leaf for leaf in self._leaves if _shows_stored_value(leaf)}
        sources = ([part.name for part in leaf.column.expression if isinstance(part, ColumnRef)] for leaf in self.key)
        key = [name for leaf, names in zip(self.key, sources, strict=True) for name in names or [leaf.column.name]]
        choices = (key, *([name] for name in self._job.table.not_null))
        sure = [
            [stored[name] for name in dict.fromkeys(each)] for each in choices if each and stored.keys() >= set(each)
        ]
        if sure:
            return min(sure, key=lambda leaves: any(leaf.options.grants for leaf in leaves))
        # It takes any column, but no new one, which would change the SQL of a field that is there.
        usable = [name for name, leaf in stored.items() if not leaf.options.grants] or list(stored)
        is_intact = self._earlier and set(usable).issuperset(self._earlier)
        self.to_record = tuple(self._earlier if is_intact else usable)
        return [stored[name] for name in self.to_record]


def _shows_stored_value(leaf: Leaf) -> bool:
    is_hidden_behind_sql = leaf.column.expression or leaf.mask or leaf.has_refined_mask or leaf.within
    return leaf.column.readable and not (is_hidden_behind_sql or leaf.claim.kind.is_nested)
