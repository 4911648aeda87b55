"""Finds SQL in which a new column makes a name ambiguous, or takes it over."""

from collections import Counter
from collections.abc import Collection, Iterator

from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.drift.sites import fault
from lookgen.analysis.lineage.binding import Certainty, SourceColumn
from lookgen.analysis.lineage.known import has_column
from lookgen.analysis.lineage.sites import Site
from lookgen.catalog import TableName
from lookgen.findings import Finding
from lookgen.plumbing.text import listed, shown
from lookgen.stored.ledger import digest, digests
from lookgen.warehouse.trace import ColumnRead

_BE_EXACT = "Put its table before the name, or spell out the *."


def captured_names(site: Site, history: TableHistory) -> Iterator[Finding]:
    """Yields a fault for each name in some SQL that a new column makes ambiguous, or takes over.

    A name that can only mean the new column was written for it, and is no alarm.
    """
    for trace in site.snippet.traces:
        contested = dict.fromkeys(trace.contested)
        for read in (*trace.reads, *contested):
            sources = history.after.binder.sources(read, site, site.beside(read))
            new = next((each for each in sources if _is_new(each, history)), None)
            if new and (read in contested or _had_a_meaning(read, site, history)):
                table, column = history.after.known.name_of(new.table), new.path.partition(".")[0]
                yield added(site, read.line, table, history.names(table, [digest(column)]) or [column])


def doubled_names(site: Site, history: TableHistory) -> Iterator[Finding]:
    """Yields a fault where a new column makes two stars side by side select the same name."""
    for stars, line in (each for trace in site.snippet.traces for each in trace.starred):
        sides = [(each, set(digests(star.without))) for star in stars if (each := history.like_for_like(star.table))]
        selected = Counter(column for (_, now), without in sides for column in now.columns.keys() - without)
        for (was, now), without in sides:
            if twice := {each for each in now.columns.keys() - was.columns.keys() - without if selected[each] > 1}:
                yield added(site, line, now.table, history.names(now.table, twice), "selects a name twice")


def added(
    site: Site, line: int, table: TableName, names: Collection[str], effect: str = "may fail or change its result"
) -> Finding:
    """Makes the fault for SQL that new columns disturb. `names` are those of the columns, as far as they are known."""
    columns = f"a column {listed(sorted(names), 3)}" if names else "a further column"
    return fault(site, line, "added-column", f"{effect}, now that {shown(table)} has {columns}", _BE_EXACT)


def _is_new(source: SourceColumn, history: TableHistory) -> bool:
    versions, column = history.like_for_like(source.table), source.path.partition(".")[0]
    if versions is None or source.certainty is not Certainty.SURE:
        return False
    return has_column(versions.now, column) and not has_column(versions.was, column)


def _had_a_meaning(read: ColumnRead, site: Site, history: TableHistory) -> bool:
    """Whether a name in SQL stood for something before: an alias, or a column that some table has or may have."""
    binder = history.old_binder
    holders = (holder for tier in binder.holders(read, site, site.beside(read)) for holder in tier)
    answers = [binder.has(holder, site.model) for holder in holders]
    return read.is_optional or True in answers or (None in answers and len(answers) > 1)
