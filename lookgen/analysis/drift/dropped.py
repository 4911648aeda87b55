"""Finds SQL that reads a table or a column which has gone."""

from collections.abc import Iterator
from dataclasses import replace

from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.drift.sites import fault, of_a_missing_column, reads_in, tables_in
from lookgen.analysis.lineage.binding import Certainty, SourceColumn
from lookgen.analysis.lineage.known import outer_paths
from lookgen.analysis.lineage.sites import Site
from lookgen.catalog import TableName
from lookgen.findings import Finding
from lookgen.plumbing.text import shown
from lookgen.stored.ledger import TableShape, digests
from lookgen.warehouse.trace import ColumnRead


def dropped_tables(site: Site, history: TableHistory) -> Iterator[Finding]:
    for table, line in tables_in(site):
        was, now = history.shapes(table)
        if was and now and now.is_gone and not was.is_gone:
            yield replace(_dropped(site, line, f"table {shown(now.table)}", is_sure=True), missing=str(now.table))


def dropped_columns(site: Site, history: TableHistory) -> Iterator[Finding]:
    for read in reads_in(site):
        for table, source in dropped_sources(read, site, history):
            column = f"column {shown(history.name(table, source.path))} of {shown(table)}"
            found = _dropped(site, read.line, column, is_sure=source.certainty is Certainty.SURE)
            yield of_a_missing_column(found, site, history, table, source.path)


def dropped_sources(read: ColumnRead, site: Site, history: TableHistory) -> Iterator[tuple[TableName, SourceColumn]]:
    """Yields the columns that a name meant and that are gone, even if the name now falls to another table."""
    for source in history.old_binder.sources(read, site, site.beside(read)):
        versions = history.versions(source.table)
        if versions and source.certainty and _is_lost(source.path, *versions):
            yield versions.table, source


def _is_lost(path: str, was: TableShape, now: TableShape) -> bool:
    """Whether a column or member is gone, or the struct that it is within."""
    return any(each in was.columns and each not in now.columns for each in digests(outer_paths(path)))


def _dropped(site: Site, line: int, what: str, *, is_sure: bool) -> Finding:
    if is_sure:
        return fault(site, line, "dropped-column", f"reads {what}, which was dropped")
    message = f"may read {what}, which was dropped, through SQL that cannot be parsed"
    return fault(site, line, "dropped-column", message, "Check it by eye.")
