"""Pairs each hand-written view with the one table that it reads, or says why that cannot be."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lookgen.analysis.lineage.snippets import FILLER
from lookgen.catalog import Table, TableName
from lookgen.lookml.tree import Node
from lookgen.project.files import Project
from lookgen.project.handwritten import TableIndex, TableView
from lookgen.text import listed, shown

_NOT_PRODUCTION = re.compile(r"(?<![a-z])(?:dev|devel|development|test|ci|qa|uat|stag|staging|sandbox)(?![a-z])")


class CannotAdoptError(Exception):
    """The message ends the sentence "it is left, because"."""


@dataclass(frozen=True, eq=False)
class Match:
    view: TableView
    table: Table
    copies: Sequence[Table]  # the same table in other environments


class TableFinder:
    def __init__(self, project: Project, tables: Sequence[Table], unselected: Sequence[Table]) -> None:
        self._project, self._index, self._unselected = project, TableIndex(tables), TableIndex(unselected)
        sources = project.resolved.sources
        nodes = (node for path in project.resolved.paths for node in sources.nodes(path))
        self._definitions = Counter(node.value for node in nodes if node.key == "view")
        self._generated = {record.table: record.view for record in project.generated.values()}

    def is_over_a_table(self, view: TableView) -> bool:
        """One that names none may only hold fields, or unnest an array."""
        return bool(view.sql_table_name or any(map(self._index.namesakes, view.tables)))

    def match(self, view: TableView) -> Match:
        if self._definitions[view.name] > 1:
            raise CannotAdoptError("the project has another view of that name")
        if (self._project.root / view.node.path).is_symlink():
            raise CannotAdoptError("its file is a link")
        if refining := next((each for each in view.node.children or () if _is_refining_block(each)), None):
            where = f"{refining.key} {refining.value}, on line {refining.line},"
            raise CannotAdoptError(f"{where} has a + that only a view or an explore may have")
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
        table, *copies = sorted(tables.values(), key=_is_for_development)
        if generated := next((self._generated[name] for name in tables if name in self._generated), None):
            raise CannotAdoptError(f"its table already has the generated view {generated}")
        return Match(view, table, copies)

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
