"""Checks SQL that rests on all of a table's columns together, as a `*` does in a UNION, under DISTINCT or in a hash."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lookgen.analysis.drift.added import added
from lookgen.analysis.drift.history import BothShapes, TableHistory
from lookgen.analysis.drift.retyped import is_retyped
from lookgen.analysis.drift.sites import fault
from lookgen.analysis.lineage.binding import Certainty
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.tracing import FILLER
from lookgen.findings import Finding
from lookgen.plumbing.text import listed, shown
from lookgen.stored.ledger import digests
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import EVERY_COLUMN, ColumnRead, Trace


class _Row(NamedTuple):
    """The columns of one table that a `*` stood for, and those that it stands for now."""

    versions: BothShapes
    old: tuple[str, ...]
    new: tuple[str, ...]
    syntax: SqlSyntax | None

    @property
    def is_reordered(self) -> bool:
        return bool(self.versions.was.order) and self.old != self.new

    @property
    def is_retyped(self) -> bool:
        was, now = self.versions
        staying = set(self.old).intersection(self.new)
        return any(is_retyped(was.columns[each], now.columns[each], self.syntax) for each in staying)


def changed_rows(site: Site, history: TableHistory) -> Iterator[Finding]:
    for trace in site.snippet.traces:
        reads = Counter(trace.reads) - Counter(_still_aligned(trace, site, history))
        for read in (each for each in reads if FILLER not in each.path):
            for row in _rows_of(read, site, history):
                yield from _faults_of(row, read, site, history)


def _faults_of(row: _Row, read: ColumnRead, site: Site, history: TableHistory) -> Iterator[Finding]:
    table = row.versions.table
    if went := set(row.old).difference(row.new):
        names = history.names(table, went)
        column = f"column {listed(names, 3)}" if names else "a column"
        yield fault(site, read.line, "dropped-column", f"reads {column} of {shown(table)}, which was dropped")
    if came := set(row.new).difference(row.old):
        yield added(site, read.line, table, history.names(table, came))
    # A row that is read as one value has its columns in order too.
    if (read.is_by_position or read.may_be_outside) and not (came or went):
        by_position = f"takes the columns of {shown(table)} by their position"
        if row.is_reordered:
            message = f"{by_position}, and they are now in another order"
            yield fault(site, read.line, "reordered-columns", message, "Spell out the *.")
        elif row.is_retyped:
            yield fault(site, read.line, "field-changed", f"{by_position}, and one has another type")


def _rows_of(read: ColumnRead, site: Site, history: TableHistory) -> Iterator[_Row]:
    for source in history.after.binder.sources(read, site):
        is_whole = source.path == EVERY_COLUMN and source.certainty is Certainty.SURE
        if is_whole and (versions := history.like_for_like(source.table)):
            without = set(digests(source.without))
            old, new = (tuple(c for c in each.order or each.columns if c not in without) for each in versions)
            yield _Row(versions, old, new, history.after.syntax)


def _still_aligned(trace: Trace, site: Site, history: TableHistory) -> Iterator[ColumnRead]:
    """Yields the sides of each UNION ALL whose tables had the same columns, and have changed in step."""
    for sides in trace.stacked:
        rows = [list(_rows_of(read, site, history)) for read in sides]
        if all(len(each) == 1 and each[0].versions.was.order and not each[0].is_retyped for each in rows):
            yield from sides if len({(row.old, row.new) for (row,) in rows}) == 1 else ()
