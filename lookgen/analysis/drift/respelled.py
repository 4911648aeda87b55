"""Finds SQL that names a table or a column whose letter case has changed, in a warehouse where that matters."""

import re
from collections.abc import Iterator

from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.drift.sites import fault, reads_in, tables_in
from lookgen.analysis.lineage.known import spelling
from lookgen.analysis.lineage.sites import Site
from lookgen.findings import Finding
from lookgen.plumbing.text import shown
from lookgen.stored.ledger import digest
from lookgen.warehouse.syntax import SqlSyntax

_NAME = re.compile(r'"[^"\n]+"|`[^`\n]+`|\w+')
_SPELL_IT_SO = "Spell it as the warehouse now does, in quotes."


def respelled_tables(site: Site, history: TableHistory) -> Iterator[Finding]:
    syntax = history.after.syntax
    for table, line in tables_in(site):
        if syntax and (versions := history.versions(table)):
            was, now = (each.table.table for each in versions)
            is_respelled = was.lower() == now.lower() and syntax.fold(was) != syntax.fold(now)
            if is_respelled and now not in _names_in(site, syntax):
                message = f"reads table {shown(was)}, which is now spelled {shown(now)}"
                yield fault(site, line, "dropped-column", message, _SPELL_IT_SO)


def respelled_columns(site: Site, history: TableHistory) -> Iterator[Finding]:
    syntax = history.after.syntax
    if syntax is None or syntax.fold_column("a") == syntax.fold_column("A"):
        return
    for read in reads_in(site):
        for source in history.after.binder.sources(read, site):
            versions, column = history.versions(source.table), digest(source.path)
            if not (versions and all(column in each.columns for each in versions)):
                continue
            was, now = (each.spellings.get(column, "") for each in versions)
            if was != now and now not in (spelling(each) for each in _names_in(site, syntax) if digest(each) == column):
                message = f"reads column {shown(source.path)} of {shown(versions.table)}, whose letter case changed"
                yield fault(site, read.line, "dropped-column", message, _SPELL_IT_SO)


def _names_in(site: Site, syntax: SqlSyntax) -> set[str]:
    """Gives every name in some SQL as the warehouse would store it, since the lineage ignores letter case."""
    return set(map(syntax.stored_name, _NAME.findall(site.snippet.text)))
