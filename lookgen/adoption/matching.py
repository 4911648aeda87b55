"""Pairs each hand-written view with the one table that it reads, or says why that cannot be."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from lookgen.adoption.reasons import CannotAdoptError, Culprit
from lookgen.analysis.lineage.tracing import FILLER
from lookgen.catalog import Table, TableName
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import listed, shown
from lookgen.project.files import Project
from lookgen.project.handwritten import TableIndex, TableView, is_editable

_NOT_PRODUCTION = re.compile(r"(?<![a-z])(?:dev|devel|development|test|ci|qa|uat|stag|staging|sandbox)(?![a-z])")


class Way(Enum):
    """How a view is handed over."""

    FIRST = auto()  # its table has no generated view yet
    REPLACING = auto()  # its table has one that nothing uses
    REFINING = auto()  # the generated one has its name, and is in use
    EXTENDING = auto()  # the generated one has another name, and is in use

    @property
    def is_overlay(self) -> bool:
        return self in (Way.REFINING, Way.EXTENDING)


@dataclass(frozen=True, eq=False)
class Match:
    view: TableView
    table: Table
    copies: Sequence[Table]  # the same table in other environments
    way: Way = Way.FIRST
    generated: str = ""  # the file of the view that its table has now
    has_users: bool = True  # unless every model that has it also has a generated view of its name


class TableFinder:
    def __init__(self, project: Project, tables: Sequence[Table], unselected: Sequence[Table]) -> None:
        self._project, self._index, self._unselected = project, TableIndex(tables), TableIndex(unselected)
        self._definitions: defaultdict[str, list[Node]] = defaultdict(list)
        for path in (each for each in project.resolved.paths if each not in project.records):
            for node in (each for each in project.resolved.sources.nodes(path) if each.key == "view"):
                self._definitions[node.value].append(node)
        self._generated = {record.table: path for path, record in project.generated.items()}

    def is_over_a_table(self, view: TableView) -> bool:
        """Whether a view reads a table. One that names none may only hold fields, or unnest an array."""
        return bool(view.sql_table_name or any(map(self._index.namesakes, view.tables)))

    def extends_its_generated_view(self, view: TableView) -> bool:
        tables = (table.name for name in view.tables for table in self._index.meant_by(name))
        names = {self._project.generated[self._generated[each]].view for each in tables if each in self._generated}
        return not names.isdisjoint(view.parents)

    def match(self, view: TableView, named: Collection[str]) -> Match:
        """Pairs a view with its table. Only one that a person has `named` may extend another, as it gains fields."""
        place = view.node.path, view.node.start
        if other := next((each for each in self._definitions[view.name] if (each.path, each.start) != place), None):
            raise CannotAdoptError("the project has another view of that name", Culprit.at(other))
        if not is_editable(self._project, view.node.path):
            raise CannotAdoptError("its file is a link", Culprit.at(view.node))
        if refining := next((each for each in view.node.children or () if _is_refining_block(each)), None):
            message = f"{refining.key} {refining.value} has a + that only a view or an explore may have"
            raise CannotAdoptError(message, Culprit.at(refining))
        table, *copies = self._tables_of(view)
        namesake = self._project.resolved.sources.generated_views.get(view.name)
        if namesake and (namesake.table != table.name or namesake.array):
            raise CannotAdoptError(f"a generated view of {shown(namesake.table)} has that name")
        path = next((self._generated[each.name] for each in (table, *copies) if each.name in self._generated), "")
        way = self._way(view, path) if path else Way.FIRST
        if path and (table.name not in self._generated or (way is Way.EXTENDING and view.name not in named)):
            raise CannotAdoptError(f"its table already has the generated view {self._project.generated[path].view}")
        models = (each for each in self._project.resolved.models.values() if each.includes_file(view.node.path))
        has_users = way is not Way.REFINING or any(not each.includes_file(path) for each in models)
        return Match(view, table, copies, way, path, has_users)

    def _tables_of(self, view: TableView) -> list[Table]:
        """Lists the view's table in each environment, with production's first."""
        if not view.tables:
            raise CannotAdoptError("its sql_table_name is not the name of a table")
        if len({name.table.lower() for name in view.tables}) > 1:
            raise CannotAdoptError(f"it chooses between the tables {listed([each.table for each in view.tables])}")
        tables: dict[TableName, Table] = {}
        for name in reversed(view.tables):  # what Liquid falls back on is production, as a rule
            meant = self._index.meant_by(name)
            if len(meant) > 1 and FILLER not in str(name):
                raise CannotAdoptError(f"{shown(name)} may be any of {listed([each.name for each in meant])}")
            tables |= {each.name: each for each in meant}
        if not tables:
            raise CannotAdoptError(self._why_absent(view.tables[-1]))
        return sorted(tables.values(), key=_is_for_development)

    def _way(self, view: TableView, path: str) -> Way:
        record, resolved = self._project.generated[path], self._project.resolved
        is_wanted = record.named_by == "rule" or path in self._included_by_name
        if record.view == view.name:
            return Way.REFINING if is_wanted or resolved.is_in_a_model(path) else Way.REPLACING
        is_used = any(self._is_used(each.view, record.view) for each in record.all_views)
        return Way.EXTENDING if is_wanted or is_used else Way.REPLACING

    def _is_used(self, name: str, owner: str) -> bool:
        """Whether anything leans on a generated view, other than the generated explore of its `owner` in no model."""
        resolved, whole = self._project.resolved, self._project.resolved.whole
        explores = (layer for explore, _ in whole.joined.get(name, ()) for layer in explore.block.layers)
        return (
            any(node.is_refinement for node in whole.statements.get(("view", name), ()))
            or ("view", name) in whole.children
            or any(each.name != owner or each.path not in self._project.records for each in explores)
            or any(name in model.views_in_use for model in resolved.models.values())
        )

    @cached_property
    def _included_by_name(self) -> set[str]:
        return {each for path in self._project.others for each in self._project.resolved.includes.named_in(path)}

    def _why_absent(self, name: TableName) -> str:
        written = shown(str(name).replace(FILLER, "*"))
        if self._unselected.meant_by(name):
            return f"its table {written} is outside the selection"
        namesakes = [each.name for each in self._index.namesakes(name)]
        return f"its table {written} was not found" + (f", only {listed(namesakes, 3)}" if namesakes else "")


def _is_refining_block(node: Node) -> bool:
    return node.children is not None and node.is_refinement


def _is_for_development(table: Table) -> bool:
    return bool(_NOT_PRODUCTION.search(" ".join(table.name[:2]).lower()))
