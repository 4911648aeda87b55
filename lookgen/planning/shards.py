"""Decides whether date shards get one view, through a wildcard, or a view each."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from lookgen.catalog import Shards, Table, TableName
from lookgen.findings import Finding, Severity
from lookgen.generation.names.views import natural_name
from lookgen.generation.rules import Matcher
from lookgen.generation.views.protection import protects_any
from lookgen.plumbing.text import counted, shown
from lookgen.project.files import Project
from lookgen.settings.model import Settings
from lookgen.settings.rules import TableRule
from lookgen.warehouse.bigquery import without_tables
from lookgen.warehouse.reading import Reading


def settle_shards(reading: Reading, project: Project, settings: Settings) -> tuple[Reading, list[Finding]]:
    """Keeps of each series of date shards either the wildcard or the shards, where the reading offers both.

    Whichever has a view keeps it.
    """
    wildcards = [(table, table.shards) for table in (*reading.tables, *reading.unselected) if table.shards]
    if not wildcards:
        return reading, []
    choice = _Choice(reading, project, settings)
    for wildcard, shards in wildcards:
        choice.settle(wildcard, shards)
    tables, unselected = choice.kept(reading.tables), choice.kept(reading.unselected)
    return replace(reading, tables=tables, unselected=unselected), choice.findings


class _Choice:
    def __init__(self, reading: Reading, project: Project, settings: Settings) -> None:
        self._selection, self._view_name, self._match = reading.selection, settings.view_name, Matcher(settings.tables)
        self._has_view = {record.table for record in project.generated.values()}
        self._selected = {table.name for table in reading.tables}
        self._tables = {table.name: table for table in (*reading.tables, *reading.unselected)}
        self._names = sorted(self._tables)
        self.findings: list[Finding] = []

    def kept(self, tables: list[Table]) -> list[Table]:
        return [self._tables[table.name] for table in tables if table.name in self._tables]

    def settle(self, wildcard: Table, shards: Shards) -> None:
        name = wildcard.name
        members = {name._replace(table=each) for each in shards.names}
        unwanted = self._unwanted(wildcard, members) if name in self._selected else {}
        fault = next((f"{shown(each.table)}, which {why}" for each, why in unwanted.items()), "")
        is_chosen = name in self._has_view or bool(wildcard.id) or (shards.is_series and not fault)
        if not is_chosen:
            del self._tables[name]
        if fault and name in self._has_view:
            self._tables[name] = without_tables(wildcard, (each.table for each in unwanted))
            more = f", and {counted(len(unwanted) - 1, 'other table')}" * (len(unwanted) > 1)
            fix = "Rename or move that table to have the plain wildcard again."
            self._report(name, f"its view filters out {fault}{more}", fix, Severity.WARNING)
        elif fault and is_chosen:
            self._tables[name] = replace(wildcard, unusable=f"its wildcard would also read {fault}")
        elif fault and shards.is_series:
            self._report(name, f"each shard gets its own view, since a wildcard would read {fault}", "", Severity.NOTE)

        alias = natural_name(name, self._view_name)
        for shard in (self._tables[each] for each in members if not self._tables[each].id):
            is_asked_for = shard.name in self._selected and name not in self._selected
            is_filtered_out = shard.name in unwanted and name in self._has_view
            if is_chosen and not (is_asked_for or is_filtered_out or shard.name in self._has_view):
                del self._tables[shard.name]
            else:  # what a rule keeps out of the wildcard's view must stay out of a shard's
                self._tables[shard.name] = replace(shard, aliases=(alias,))

    def _unwanted(self, wildcard: Table, members: set[TableName]) -> dict[TableName, str]:
        """Finds the tables that a wildcard reads and should not, each with the reason."""
        shared, found = self._rules(wildcard), {}
        for name in () if any(rule.options.exclude for rule in shared) else self._read_by(wildcard):
            if name not in members:
                found[name] = "is not a shard"
            elif self._selection.excludes(name) or any(
                protects_any(rule) for rule in self._rules(self._tables[name]) if rule not in shared
            ):
                found[name] = "is excluded or guarded"
        return found

    def _rules(self, table: Table) -> list[TableRule]:
        return self._match(table.name, [natural_name(table.name, self._view_name), *table.aliases], table.tags)

    def _read_by(self, wildcard: Table) -> Iterator[TableName]:
        start = wildcard.name._replace(table=wildcard.sql_name.removesuffix("*"))
        following = (self._names[place] for place in range(bisect_left(self._names, start), len(self._names)))
        return takewhile(lambda name: name[:2] == start[:2] and name.table.startswith(start.table), following)

    def _report(self, wildcard: TableName, message: str, fix: str, severity: Severity) -> None:
        self.findings.append(Finding("wildcard-too-wide", message, fix, str(wildcard), severity=severity))
