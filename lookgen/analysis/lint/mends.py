"""The edits that mend a fault, where that takes no decision. None removes a field that has logic of its own."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject, with_heirs
from lookgen.analysis.resolve.sources import root_of
from lookgen.findings import FileEdit
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.editing import Edit, insertion, item_removal, removal
from lookgen.lookml.language import only_presents
from lookgen.lookml.references import Reference, is_sql, references_in
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.plumbing.text import is_typo_of
from lookgen.stored.record import is_generated
from lookgen.warehouse.queries import table_named

Mend = tuple[FileEdit, ...]

_ONLY_LISTING = ("drill_fields", "fields")
_LOGIC = (
    *("filters", "case", "tiers", "bins", "action", "allowed_value", "default_value", "derived_table"),
    *("based_on", "list_field", "start_location_field"),
)
_ONE_COLUMN = re.compile(r'\$\{TABLE\}\.(?:\w+|"[^"]+"|`[^`]+`)')


def without_the_field(field: Block, view: View, project: ResolvedProject) -> Mend:
    """Removes a field that only selects a column, or only decorates another, unless a line of it works elsewhere."""
    is_plain = not (any(map(_has_logic, field.layers)) or _sql_of(field)[1:] or field.get("primary_key") == "yes")
    if not is_plain or _serves_another_table(field, view, project):
        return ()
    return _of(field.layers, map(removal, field.layers))


def without_the_selection(field: Block, view: View, project: ResolvedProject) -> Mend:
    """Removes a dimension whose column has gone. One that other logic uses is left for a person to give other SQL."""
    has_several_tables = any(mark in view.block.get("sql_table_name") for mark in ("{%", "{{", "--"))
    if field.key == "measure" or has_several_tables or _is_used_by_logic(field, view, project):
        return ()
    return without_the_field(field, view, project)


def without_the_view(view: Node) -> Mend:
    """Removes what stands for a view that has gone: an explore that adds nothing to it, or its refinement.

    If some of a refinement's fields have logic, it removes only the others.
    """
    if view.key == "explore":
        is_bare = all(only_presents(view.key, each.key) for each in view.children or ())
        return _of([view], [removal(view)]) if is_bare else ()
    if view.key != "view" or not view.is_refinement:
        return ()
    if not _has_logic(view):
        return _of([view], [removal(view)])
    plain = [node for node in view.children or () if node.key in FIELD_KEYS and not _has_logic(node)]
    return _of(plain, map(removal, plain))


def without_the_item(found: Reference, view: View, project: ResolvedProject) -> Mend:
    """Takes a field that has gone out of a drill or a set, unless that line finds it in another model or view."""
    if found.parameter not in _ONLY_LISTING or found.node.key:
        return ()
    if found.view:
        explores = (each for model in _models(project) for each in model.explores_by_alias.get(found.view, ()))
        others = [*(explore.views.get(found.view) for explore in explores), *_family(view.block.layers, project)]
    else:
        others = [*_family((layer for layer in view.block.layers if _holds(layer, found.node)), project)]
    is_found = any(each and _has_declared(each, view, found.name) for each in others)
    return () if is_found else _of([found.node], [item_removal(found.node)])


def without_the_include(include: Node, project: ResolvedProject) -> Mend:
    """Removes the include of a file that has gone. If there is a file of much that name, it may have been meant."""
    wanted = posixpath.basename(include.value).removesuffix(".lkml")
    names = (posixpath.basename(path).removesuffix(".lkml") for path in project.sources.files if path != include.path)
    return () if may_be_mistyped(wanted, names) else _of([include], [removal(include)])


def with_grants(field: Block, view: View, project: ResolvedProject, grants: Iterable[str]) -> Mend:
    """Adds grants to a field, unless that would also guard another table's column."""
    listed, names = field.parameters.get("required_access_grants"), ", ".join(grants)
    if _serves_another_table(field, view, project):
        return ()
    if listed and listed.items:
        return _of([listed], [Edit(listed.items[-1].end, listed.items[-1].end, f", {names}")])
    layer = field.layers[0]
    return () if listed else _of([layer], [insertion(layer, f"required_access_grants: [{names}]")])


def may_be_mistyped(name: str, known: Iterable[str]) -> bool:
    return any(is_typo_of(name, each) for each in known)


def _models(project: ResolvedProject) -> list[Model]:
    return [*project.models.values(), project.whole]


def _family(layers: Iterable[Node], project: ResolvedProject) -> Iterator[View]:
    """Yields the views that some statements declare or refine, and their heirs, as each model has them."""
    for _, name in with_heirs({("view", layer.name) for layer in layers}, project):
        yield from dict.fromkeys(filter(None, (model.view(name) for model in _models(project))))


def _serves_another_table(field: Block, view: View, project: ResolvedProject) -> bool:
    """Whether a line of a field is also part of one that has other SQL, or that reads another table."""
    places = set(map(_place, field.layers))
    owners = (layer for layer in view.block.layers if any(_holds(layer, each) for each in field.layers))
    for other in _family(owners, project):
        its = other.block.blocks.get((field.key, field.name))
        if its and not places.isdisjoint(map(_place, its.layers)):
            is_only_a_parent = other.block.get("extension") == "required" and not _rows_of(other)
            if _sql_of(its) != _sql_of(field) or not (is_only_a_parent or _rows_of(other) == _rows_of(view)):
                return True
    return False


def _is_used_by_logic(field: Block, view: View, project: ResolvedProject) -> bool:
    """Whether anything but a list of fields to show names a field: in its view, in an heir, or under an alias."""
    family, names = list(_family(view.block.layers, project)), set(field_names(field))
    joined = [pair for each in family for model in _models(project) for pair in model.joined.get(each.name, ())]
    aliases = {"", *(each.name for each in family), *(alias for _, alias in joined)}
    own = (pair for each in family for pair in each.references.items())
    references = [found for block, its in own if (block.key, block.name) != (field.key, field.name) for found in its]
    for explore, _ in joined:
        references += (found for node in explore.block.walk() for found in references_in(node))
        beside = (each for each in explore.views.values() if each)
        references += (found for each in beside for _, found in each.reads_elsewhere)
    uses = (each for each in references if each.name in names and each.view in aliases)
    return any(each.parameter not in _ONLY_LISTING for each in uses)


def _sql_of(field: Block) -> list[str]:
    return list(dict.fromkeys(node.value for layer in field.layers for node in layer.each("sql")))


def _rows_of(view: View) -> object:
    return view.block.get("sql_table_name") or (view.derived_table and _place(view.derived_table.node))


def _place(node: Node) -> tuple[str, int]:
    return node.path, node.start


def _has_declared(other: View, view: View, name: str) -> bool:
    field, own = other.fields.get(name), view.fields.get(name)
    return field is not None and (own is None or list(map(_place, field.layers)) != list(map(_place, own.layers)))


def _has_logic(block: Node) -> bool:
    def is_logic(node: Node) -> bool:
        if node.key == "sql_table_name":
            return table_named(node.value) is None
        if is_sql(node.key):
            return block.key == "measure" or not _ONE_COLUMN.fullmatch(node.value)
        return node.key in _LOGIC or (node.key in FIELD_KEYS and node.children is not None and _has_logic(node))

    return any(map(is_logic, block.children or ()))


def _holds(outer: Node, inner: Node) -> bool:
    return outer.source is inner.source and outer.start <= inner.start < outer.end


def _of(nodes: Iterable[Node], edits: Iterable[Edit]) -> Mend:
    pairs = zip(nodes, edits, strict=True)
    own = ((node, edit) for node, edit in pairs if not (is_generated(node.source.text) or root_of(node.path)))
    return tuple(FileEdit(node.path, *edit) for node, edit in own)
