"""Finds the fields of an explore that a native derived table asks for."""

from collections.abc import Iterator

from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block
from lookgen.lookml.references import Reference, Wants, reference, references_in
from lookgen.warehouse.trace import EVERY_COLUMN


def explore_sources(view: View) -> list[Block]:
    return list(view.derived_table.each("explore_source")) if view.derived_table else []


def selected(source: Block) -> list[Reference]:
    return [_field_of(column) for column in source.each("column")]


def making(source: Block, name: str) -> Iterator[tuple[Reference, bool]]:
    """Yields each field that goes into a column, and whether the column is just that field."""
    meant = (each for each in source.each("derived_column") if name in (each.name.lower(), EVERY_COLUMN))
    derived = " ".join(each.get("sql") for each in meant).lower()
    for column in source.each("column"):
        if name in (column.name.lower(), EVERY_COLUMN):
            yield _field_of(column), True
        elif column.name.lower() in derived or "*" in derived:
            yield _field_of(column), False


def picking_rows(source: Block) -> Iterator[Reference]:
    """Yields the fields that an `explore_source` filters on, and those that it sorts by if it also has a limit."""
    of_columns = [column.parameters.get("field") for column in source.each("column")]
    for node in source.walk(skip=("derived_column",)):
        is_only_an_order = node.key == "sorts" and not source.get("limit")
        if not (is_only_an_order or any(node is each for each in of_columns)):
            yield from references_in(node)


def _field_of(column: Block) -> Reference:
    return reference(column.get("field") or column.name, Wants.FIELD, column.node)
