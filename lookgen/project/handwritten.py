"""Finds which of the warehouse's tables people's own views read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from lookgen.analysis.lineage.tables import is_same_table
from lookgen.analysis.lineage.tracing import FILLER, in_each_mode
from lookgen.analysis.resolve.model import parents_in
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import root_of
from lookgen.catalog import Table, TableName
from lookgen.lookml.liquid import branches
from lookgen.lookml.tree import Node
from lookgen.project.files import Project
from lookgen.warehouse.queries import table_named, unwrapped
from lookgen.warehouse.tokens import without_comments


class TableView(Struct, frozen=True, eq=False):
    """A hand-written view that is not a derived table."""

    node: Node  # its definition
    sql_table_name: str  # empty if it reads the table of its own name
    tables: tuple[TableName, ...]  # one for each branch of Liquid, as written; none if it is not a plain name
    naming: Node  # its sql_table_name, or else its definition

    @property
    def name(self) -> str:
        return self.node.value

    @property
    def parents(self) -> list[str]:
        return [each.value for each in parents_in([self.node])]


def is_editable(project: Project, path: str) -> bool:
    """Whether a file is people's, and is in this project itself."""
    is_linked = (project.root / path).is_symlink() or (project.linked is not None and path in project.linked.files)
    return not (path in project.records or root_of(path) or is_linked)


def table_views(project: ResolvedProject) -> Iterator[TableView]:
    """Yields the hand-written views that read a table. One that only inherits its table goes with its parent."""
    sources = project.sources
    for path in (path for path in project.paths if path not in sources.records and path not in sources.dashboards):
        for node in sources.nodes(path):
            if node.key != "view" or node.is_refinement or node.children is None:
                continue
            refinements = (
                each for each in project.whole.statements.get(("view", node.value), ()) if each.is_refinement
            )
            keys = ("sql_table_name", "derived_table", "extends")
            own = {
                child.key: child
                for layer in (node, *refinements)
                for child in layer.children or ()
                if child.key in keys
            }
            if "derived_table" not in own and own.keys() != {"extends"}:
                text = own["sql_table_name"].value if own else ""
                yield TableView(node, text, _tables_named(text or node.value), own.get("sql_table_name", node))


def _tables_named(sql: str) -> tuple[TableName, ...]:
    choices = (each for text in branches(sql, FILLER) or () for each in in_each_mode(text))
    texts = (re.sub(r"@\{\w+\}", FILLER, _without_comments(each)).strip() for each in choices)
    names = [_table_named(text) for text in texts if text]
    return tuple(dict.fromkeys(filter(None, names))) if all(names) else ()


def _table_named(text: str) -> TableName | None:
    parts = table_named(unwrapped(text)) or ()
    return TableName(*["", "", *parts][-3:]) if 0 < len(parts) <= 3 and FILLER not in parts[-1] else None


class TableIndex:
    def __init__(self, tables: Iterable[Table]) -> None:
        self._by_name: defaultdict[str, list[Table]] = defaultdict(list)
        for table in tables:
            for name in {table.name.table, table.sql_name} - {""}:  # a wildcard has two
                self._by_name[name.lower()].append(table)

    def namesakes(self, name: TableName) -> list[Table]:
        return self._by_name.get(name.table.lower(), [])

    def meant_by(self, name: TableName) -> list[Table]:
        """Lists the tables that a name may mean, in any letter case unless one is spelled exactly so."""
        found = [each for each in self.namesakes(name) if is_same_table(name[:2], each.name[:2])]
        return [each for each in found if (each.name.schema, each.name.table) == name[1:]] or found


def _without_comments(sql: str) -> str:
    return without_comments(sql) if "--" in sql or "/*" in sql else sql


def views_over(tables: Sequence[Table], project: ResolvedProject) -> dict[TableName, TableView]:
    """Gives, for each table that people have a view of, the first such view."""
    views, index = list(table_views(project)) if tables else [], TableIndex(tables)
    return {table.name: view for view in views[::-1] for name in view.tables for table in index.meant_by(name)}
