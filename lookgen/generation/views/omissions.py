"""Leaves off what the rules say to `omit`, whichever template wrote it."""

from collections.abc import Iterator, Sequence

from lookgen.generation.views.leaves import Leaf
from lookgen.lookml.editing import Edit, removal
from lookgen.lookml.tree import Node
from lookgen.stored.record import ColumnRecord


class Omissions:
    def __init__(self, of_view: Sequence[str], leaves: Sequence[Leaf], columns: Sequence[ColumnRecord]) -> None:
        self._of_view, self._columns = of_view, columns
        self._by_dimension = {leaf.claim.name: leaf.options.omit for leaf in leaves if leaf.options.omit}

    def __bool__(self) -> bool:
        return bool(self._of_view or self._by_dimension)

    def edits(self, views: Sequence[Node]) -> Iterator[Edit]:
        return (removal(node) for view in views for node in self._within(view))

    def _within(self, view: Node) -> Iterator[Node]:
        of_columns = {name for column in self._columns for name in (column.name, *column.measures)}
        for node in view.children or ():
            if node.children is None:
                yield from [node] * (node.key in self._of_view)
            elif node.value not in of_columns:
                yield from [node] * (node.value in self._of_view)
            elif node.key != "measure":
                yield from (each for each in node.children if each.key in self._by_dimension.get(node.value, ()))
