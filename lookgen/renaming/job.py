"""What every kind of rename works with, and what it hands back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from lookgen.catalog import Table, TableName
from lookgen.catalog.selection import Selection, path_matches
from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.generation.names.views import natural_name
from lookgen.plumbing.packing import PackedFiles
from lookgen.plumbing.text import listed, shown, suggestion
from lookgen.project.editing.drafts import Draft
from lookgen.project.editing.rule_files import Known, RuleFiles
from lookgen.project.files import Project
from lookgen.renaming.mentions import Mentions, doubt_unreadable
from lookgen.settings.model import Settings
from lookgen.stored.record import EXPLORE_SUFFIX, VIEW_SUFFIX, ViewRecord
from lookgen.warehouse.reading import Reading

Read = Callable[[Settings, Sequence[tuple[str, str]]], Reading]  # also reads some tables that are not selected


@dataclass
class RenameJob:
    project: Project
    settings: Settings
    draft: Draft
    rules: RuleFiles
    read: Read
    # What a rename leaves for the run that follows it.
    findings: list[Finding] = field(default_factory=list)
    given_up: set[str] = field(default_factory=set)  # names of views and fields that may go
    old_names: set[str] = field(default_factory=set)  # of the tables or the column, in full
    new_words: dict[str, str] = field(default_factory=dict)  # each name in Looker that changes, by the old one
    displaced: set[str] = field(default_factory=set)  # views and fields that were generated under the new name
    reading: Reading | None = None  # None if no generated file has to change
    tables: set[TableName] = field(default_factory=set)  # whose views are to be written again, by today's names
    carried_over: Project | None = None  # with its generated files and its ledger as the new names need them
    may_wait_for_another: bool = False  # whether the views can be left to the rename of a further column
    selection: Callable[[Selection], Selection] = lambda selection: selection

    def take(self, mentions: Mentions, words: Iterable[str]) -> None:
        """Drafts the edits that are sure, and notes the rest. `words` are those that were looked for."""
        self.draft.apply(mentions.edits)
        self.findings += (*mentions.left, *doubt_unreadable(self.project.resolved, words, mentions))

    @cached_property
    def records(self) -> dict[TableName, ViewRecord]:
        return {record.table: record for record in self.project.generated.values()}

    def natural_name(self, table: TableName) -> str:
        return natural_name(table, self.settings.view_name)

    def known(self, table: TableName) -> Known:
        record = self.records.get(table)
        return Known(table, (self.natural_name(table), *([record.view] if record else [])))

    def others_than(self, tables: Collection[TableName], reading: Reading) -> list[Known]:
        names = dict.fromkeys([*self.records, *(table.name for table in reading.every_table)])
        return [self.known(name) for name in names if name not in tables]

    def write_again(self, reading: Reading, tables: Iterable[TableName]) -> None:
        """Has some tables' views written again, with the views whose keys or explores lead to them."""
        self.reading, own = reading, set(tables)
        names = {name.table.lower() for name in own}
        views = {self.records[name].view for name in own if name in self.records}
        explores = self.project.explores.values()
        joining = (each.table for each in explores if any(join.view in views for join in each.joins.values()))
        linking = (
            record.table
            for record in self.records.values()
            if any(str(link.target).rpartition(".")[2].lower() in names | views for link in record.links)
        )
        self.tables |= own.union(joining, linking)


def table_called(name: str, tables: Sequence[Table]) -> Table:
    """Finds the one table that a name means, with or without its schema and its catalog."""
    found = list({table.name: table for table in tables if path_matches(name, table.name)}.values())
    found = [table for table in found if f".{table.name}".endswith(f".{name}")] or found
    if not found:
        nearest = suggestion(name.rpartition(".")[2], {table.name.table.lower() for table in tables})
        raise SettingsError(f"there is no table {shown(name)} in what this run reads.{nearest}")
    if found[1:]:
        raise SettingsError(
            f"several tables are called {shown(name)}: {listed([each.name for each in found])}. Name one."
        )
    return found[0]


def explore_path(view_path: str) -> str:
    return view_path.removesuffix(VIEW_SUFFIX) + EXPLORE_SUFFIX


def with_files_moved(project: Project, moved: Mapping[str, str], dropped: Collection[str] = ()) -> Project:
    """Gives the project with some generated files at other paths, and without some."""
    kept = {path: moved.get(path, path) for path in project.files if path not in dropped}
    files = PackedFiles({new: project.files.packed[path] for path, new in kept.items()})
    records = {kept[path]: record for path, record in project.records.items() if path in kept}
    return replace(project, files=files, records=records)
