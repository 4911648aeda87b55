"""Which of a table's columns came, went or stayed."""

from collections.abc import Iterable
from typing import NamedTuple

from lookgen.stored.record import ColumnRecord, ViewRecord


class ColumnDelta(NamedTuple):
    came: list[ColumnRecord]
    went: list[ColumnRecord]
    stayed: list[tuple[ColumnRecord, ColumnRecord]]  # before and after


def column_delta(old: Iterable[ColumnRecord], new: Iterable[ColumnRecord]) -> ColumnDelta:
    """Tells which columns came, went and stayed.

    A change of letter case alone leaves a column the same, unless another has exactly its old or its new name.
    """
    before, after = ({column.column: column for column in side} for side in (old, new))
    unmatched = {name.lower(): column for name, column in before.items() if name not in after}
    came, stayed = [], []
    for name, column in after.items():
        if earlier := before.get(name) or unmatched.pop(name.lower(), None):
            stayed.append((before.pop(earlier.column), column))
        else:
            came.append(column)
    return ColumnDelta(came, list(before.values()), stayed)


def table_delta(old: ViewRecord | None, new: ViewRecord | None) -> ColumnDelta:
    """Tells which columns came, went and stayed in a table's view and its arrays' views together."""
    return column_delta(*([c for view in each.all_views for c in view.columns] if each else [] for each in (old, new)))
