"""Finds the tables and columns that SQL names, and that lookgen has never seen in the warehouse."""

from collections.abc import Iterator
from typing import NamedTuple

from lookgen.analysis.drift.dropped import dropped_sources
from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.drift.sites import fault, of_a_missing_column, reads_in, tables_in
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import is_pattern
from lookgen.catalog import TableName
from lookgen.findings import Finding
from lookgen.plumbing.text import shown
from lookgen.stored.ledger import TableShape, digest
from lookgen.warehouse.syntax import PSEUDO_COLUMNS, TYPES_AND_UNITS
from lookgen.warehouse.trace import ColumnRead


class Missing(NamedTuple):
    shape: TableShape
    path: str
    read: ColumnRead


def missing_columns(site: Site, state: State) -> Iterator[Missing]:
    """Yields the names in some SQL that can only be columns, and that no table in sight has."""
    binder = state.binder
    for read in reads_in(site):
        is_a_word = read.path in TYPES_AND_UNITS or read.path in PSEUDO_COLUMNS
        if is_pattern(read.path) or read.is_optional or is_a_word:
            continue
        holders = [holder for tier in binder.holders(read, site, site.beside(read)) for holder in tier]
        if any(binder.has(holder, site.model) is not False for holder in holders):
            continue
        for source in binder.sources(read, site):
            shape = state.known.find(source.table) if source.view is None else None
            is_an_element = any(view.record and view.record.array for view in source.through)
            is_built_in = source.path.startswith("_")  # as BigQuery's _PARTITIONTIME is
            if shape and not (shape.is_gone or is_an_element or is_built_in):
                yield Missing(shape, source.path, read)


def unknown_columns(site: Site, history: TableHistory) -> Iterator[Finding]:
    """Yields a fault for each column that SQL names and that is newly known not to exist.

    Only a run has seen all of a table's columns, so a name counts once the ledger says that it is missing.
    """
    for now, path, read in missing_columns(site, history.after):
        column = digest(path)
        is_new = column in now.missing and not any(column in was.missing for was in history.earlier_shapes(now.table))
        if is_new and not any(dropped_sources(read, site, history)):
            message = f"reads column {shown(path)} of {shown(now.table)}, which does not exist"
            found = fault(site, read.line, "unknown-column", message, is_old=history.is_first_run)
            yield of_a_missing_column(found, site, history, now.table, path)


def unknown_tables(site: Site, history: TableHistory) -> Iterator[Finding]:
    for table, line in tables_in(site):
        was, now = history.shapes(table)
        if now and now.is_gone and not (was or _has_moved_with_its_schema(now.table, history)):
            message = f"reads table {shown(now.table)}, which does not exist, or which this login may not see"
            yield fault(site, line, "unknown-table", message, is_old=history.is_first_run)


def _has_moved_with_its_schema(table: TableName, history: TableHistory) -> bool:
    return any(was.is_gone and was.table.table == table.table for was in history.earlier_shapes(table))
