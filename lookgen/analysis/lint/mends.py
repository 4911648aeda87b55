"""The edits that mend a fault, where that takes no decision. None removes a field that has logic of its own."""

import posixpath
import re
from collections.abc import Iterable

from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject, with_heirs
from lookgen.analysis.resolve.sources import root_of
from lookgen.findings import FileEdit
from lookgen.lookml.blocks import Block
from lookgen.lookml.editing import Edit, insertion, item_removal, removal
from lookgen.lookml.references import Reference, is_sql
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.record import is_generated
from lookgen.text import is_typo_of

Mend = tuple[FileEdit, ...]

_ONLY_LISTING = ("drill_fields", "fields")
_LOGIC = ("filters", "case", "tiers", "bins", "action", "allowed_value", "based_on", "list_field", "derived_table")
_ONE_COLUMN = re.compile(r'\$\{TABLE\}\.(?:\w+|"[^"]+"|`[^`]+`)')


def without_the_field(field: Block) -> Mend:
    """Removes a field that only selects a column, or only decorates another."""
    return () if any(map(_has_logic, field.layers)) else _of(field.layers, map(removal, field.layers))


def without_the_refinement(view: Node) -> Mend:
    """Removes the refinement of a view that has gone or, if some of its fields have logic, the rest of them."""
    if not _has_logic(view):
        return _of([view], [removal(view)])
    plain = [node for node in view.children or () if node.key in FIELD_KEYS and not _has_logic(node)]
    return _of(plain, map(removal, plain))


def without_the_item(found: Reference, view: View, project: ResolvedProject) -> Mend:
    """Takes a field that has gone out of a drill or a set, unless that line finds it in another model or view."""
    if found.parameter not in _ONLY_LISTING or found.node.key:
        return ()
    family = with_heirs({("view", layer.name) for layer in view.block.layers if _holds(layer, found.node)}, project)
    others = (project.whole.view(name) for _, name in {*family, ("view", view.name)})
    is_found = any(each and each is not view and _has_declared(each, view, found.name) for each in others)
    return () if is_found else _of([found.node], [item_removal(found.node)])


def without_the_include(include: Node, project: ResolvedProject) -> Mend:
    """Removes the include of a file that has gone. If there is a file of much that name, it may have been meant."""
    wanted = posixpath.basename(include.value).removesuffix(".lkml")
    names = (posixpath.basename(path).removesuffix(".lkml") for path in project.sources.files)
    return () if may_be_mistyped(wanted, names) else _of([include], [removal(include)])


def with_grants(field: Block, grants: Iterable[str]) -> Mend:
    listed, names = field.parameters.get("required_access_grants"), ", ".join(grants)
    if listed and listed.items and not is_generated(listed.source.text):
        return _of([listed], [Edit(listed.items[-1].end, listed.items[-1].end, f", {names}")])
    layer = field.layers[0]
    return () if listed else _of([layer], [insertion(layer, f"required_access_grants: [{names}]")])


def may_be_mistyped(name: str, known: Iterable[str]) -> bool:
    return any(is_typo_of(name, each) for each in known)


def _has_declared(other: View, view: View, name: str) -> bool:
    field, own = other.fields.get(name), view.fields.get(name)
    return field is not None and (own is None or field.layers != own.layers)


def _has_logic(block: Node) -> bool:
    is_aggregate = block.key == "measure"
    return any(
        node.key in _LOGIC
        or (is_sql(node.key) and (is_aggregate or not _ONE_COLUMN.fullmatch(node.value)))
        or (node.key in FIELD_KEYS and node.children is not None and _has_logic(node))
        for node in block.children or ()
    )


def _holds(outer: Node, inner: Node) -> bool:
    return outer.source is inner.source and outer.start <= inner.start < outer.end


def _of(nodes: Iterable[Node], edits: Iterable[Edit]) -> Mend:
    pairs = zip(nodes, edits, strict=True)
    own = ((node, edit) for node, edit in pairs if not (is_generated(node.source.text) or root_of(node.path)))
    return tuple(FileEdit(node.path, *edit) for node, edit in own)
