"""Checks SQL that cannot be parsed, in which any word may be the name of a table or a column that has changed."""

from collections.abc import Iterator, Sequence

from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.drift.retyped import is_retyped
from lookgen.analysis.drift.sites import fault
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.snippets import words_in
from lookgen.findings import Finding
from lookgen.plumbing.text import shown
from lookgen.stored.ledger import TableShape, digest
from lookgen.warehouse.trace import Parts


def changed_words(site: Site, history: TableHistory) -> Iterator[Finding]:
    """Yields a fault for each table that unparsed SQL may read a changed part of, at the first word in doubt."""
    words = [
        (line, word)
        for trace in site.snippet.traces
        for sql, first in trace.unparsed
        for line, text in enumerate(sql.split("\n"), first)
        for word in words_in(text)
    ]
    origins = history.after.lineage.of_site(site) if words else ()
    tables = sorted({each.table for each in origins if all(history.shapes(each.table))})
    earlier = [was for was, _ in map(history.shapes, tables) if was]
    for table in tables:
        for line, word in words:
            if news := _news_of(word, table, earlier, history):
                code, what = news
                yield fault(site, line, code, f"may read {what}, through SQL that cannot be parsed", "Check it by eye.")
                break


def _news_of(word: str, table: Parts, earlier: Sequence[TableShape], history: TableHistory) -> tuple[str, str] | None:
    """Gives the code and the subject of a finding, if a word names something of the table which has changed."""
    was, now = history.shapes(table)
    if was is None or now is None or was.is_gone:
        return None
    if now.is_gone:
        is_named = word == now.table.table.lower()
        return ("dropped-column", f"table {shown(now.table)}, which was dropped") if is_named else None
    key, column = digest(word), f"column {shown(word)} of {shown(now.table)}"
    if key in was.columns and key not in now.columns:
        return "dropped-column", f"{column}, which was dropped"
    if key in was.columns:
        is_changed = is_retyped(was.columns[key], now.columns[key], history.after.syntax)
        return ("field-changed", f"{column}, whose type changed") if is_changed else None
    versions = history.like_for_like(table)
    is_a_rival = versions and key in versions.now.columns and any(key in each.columns for each in earlier)
    return ("added-column", f"the new {column} in place of its namesake") if is_a_rival else None
