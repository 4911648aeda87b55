"""Finds the references to a field. They are the ones that lint follows, so the two cannot disagree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lookgen.analysis.lint.affected import ways_to
from lookgen.analysis.lint.faults import FollowedReference, LintReport
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.blocks import Block, field_names, other_names
from lookgen.lookml.language import FIELD_INPUTS
from lookgen.lookml.references import is_sql
from lookgen.lookml.tree import Node


class Field(NamedTuple):
    """The identity of a field, which is the same in every model, however each refines it."""

    view: str
    name: str
    definition: Node

    def __str__(self) -> str:
        return f"{self.view}.{self.name}"


def fields_of(view: View, block: Block) -> list[Field]:
    names = dict.fromkeys([*field_names(block), *other_names(block), block.name])
    return [Field(view.name, name, block.layers[0]) for name in names]


class FieldReaders:
    def __init__(self, project: ResolvedProject) -> None:
        self._project, self._unread = project, {*project.paths, *project.imported_paths}
        self._sought: set[tuple[str, str]] = set()
        self._found: defaultdict[Field, list[FollowedReference]] = defaultdict(list)

    def of(self, fields: Iterable[Field]) -> Iterator[tuple[Field, FollowedReference]]:
        fields = list(fields)
        if sought := {(field.view, field.name) for field in fields} - self._sought:
            self._sought |= sought
            self._read_files_with({name for _, name in sought}, {view for view, _ in sought})
        return ((field, each) for field in fields for each in self._found.get(field, ()))

    def _read_files_with(self, names: set[str], views: set[str]) -> None:
        """Follows the references in the unread files that may name one of the fields.

        Nearly every file has an `id`, so a file must also have a word that leads to one of the views.
        """
        sources = self._project.sources
        # A dashboard, or a field's suggestions, may take their explore from another file.
        near = {
            *sources.mentioning({*ways_to(views, self._project), "suggest_dimension"}, self._unread),
            *sources.dashboards,
        }
        paths = set(sources.mentioning(names, near & self._unread))
        self._unread -= paths
        for each in lint_files(self._project, sorted(paths), report=LintReport(followed=[])).followed or ():
            name = each.reference.name
            if block := each.view.fields.get(name) or each.view.block.blocks.get(("dimension_group", name)):
                self._found[Field(each.view.name, name, block.layers[0])].append(each)


def view_around(followed: FollowedReference) -> View | None:
    return followed.model.view(followed.subject.name) if followed.subject.key == "view" else None


def field_made_from(followed: FollowedReference) -> Block | None:
    """Finds the field whose value rests on a reference. A field that only drills or links to it does not count."""
    view, node = view_around(followed), followed.reference.node
    block = view.block.blocks.get((followed.subject.part_key, followed.subject.part)) if view else None
    if block is None or block.key == "set":
        return None
    filters = block.repeated.get("filters", ())
    is_filter = any(node in (*(each.items or ()), *(each.children or ())) for each in filters)
    return block if is_filter or is_sql(node.key) or node.key in FIELD_INPUTS else None


def columns_made_from(followed: FollowedReference) -> list[str]:
    """Lists the columns of a native derived table that are made from a reference."""
    view, node = view_around(followed), followed.reference.node
    sources = view.derived_table.each("explore_source") if view and view.derived_table else ()
    columns = (column for source in sources for column in source.each("column"))
    return [column.name for column in columns if node in (column.node, column.parameters.get("field"))]


def descendants(name: str, model: Model) -> list[View]:
    """Lists a view and all the views that extend it."""
    names = [name]
    for each in names:
        names += (child for _, child in model.children.get(("view", each), ()) if child not in names)
    return list(filter(None, map(model.view, names)))
