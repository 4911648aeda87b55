"""Compares what a model has beside views and explores: datagroups, access grants, tests, dashboards and the like."""

from collections.abc import Iterator, Sequence

from lookgen.analysis.compare.parameters import Difference, Parameter, differences, parameters_of
from lookgen.lookml.blocks import Block
from lookgen.lookml.dashboard import items_of
from lookgen.lookml.language import DASHBOARD_LAYOUT, TILE_QUERY
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import shown
from lookgen.result.changes import Change, ChangeKind

# No query can tell that one has come or gone. Lint reports a field that still names it.
_HARMLESS_TO_REMOVE = ("test", "named_value_format", "map_layer")
_HARMLESS_TO_ADD = (*_HARMLESS_TO_REMOVE, "access_grant", "dashboard", "datagroup")
_DASHBOARD_PARTS = {"elements": "tile", "filters": "filter"}


def compare_definitions(old: Sequence[Node], new: Sequence[Node]) -> Iterator[Change]:
    """Compares the old and the new statements of one name. Either side may be empty."""
    block = Block(new or old)
    subject, node = f"{block.key} {shown(block.name)}" if block.name else block.key, block.node
    if not (old and new):
        kind = ChangeKind.DEFINITION_ADDED if block.key in _HARMLESS_TO_ADD else ChangeKind.PARAMETER_CHANGED
        if not new:
            kind = ChangeKind.RESTYLED if block.key in _HARMLESS_TO_REMOVE else ChangeKind.VIEW_REMOVED
        yield Change(kind, f"{subject} is {'added' if new else 'removed'}", place=node.path, line=node.line)
    elif block.key == "dashboard":
        yield from _of_dashboard(old[-1], new[-1], subject)
    else:
        for difference in differences(parameters_of(Block(old), {}, None), parameters_of(block, {}, None)):
            yield difference.as_change(_kind_of(block.key, difference), subject, block)


def compare_manifest_settings(old: Sequence[Node], new: Sequence[Node]) -> Iterator[Change]:
    """Compares all the statements of a manifest that are not blocks."""
    before, after = (
        {node.key: Parameter(text := _flat(node), text, node) for node in nodes if node.children is None}
        for nodes in (old, new)
    )
    for difference in differences(before, after):
        # A project has its name whether or not the manifest spells it out.
        if difference.key != "project_name" or (difference.old and difference.new):
            yield difference.as_change(ChangeKind.PARAMETER_CHANGED, "the manifest", Block(new or old))


def _kind_of(key: str, difference: Difference) -> ChangeKind:
    if key == "access_grant":
        admits_fewer = (
            difference.key == "allowed_values" and not difference._replace(old=difference.new, new=difference.old).lost
        )
        return ChangeKind.PARAMETER_CHANGED if admits_fewer else ChangeKind.ACCESS_WIDENED
    if key == "remote_dependency":
        return ChangeKind.IMPORT_CHANGED
    return ChangeKind.RESTYLED if key == "test" else difference.kind(key)


def _of_dashboard(old: Node, new: Node, subject: str) -> Iterator[Change]:
    yield from _of_entries(old, new, subject, skip=tuple(_DASHBOARD_PARTS))
    for key, noun in _DASHBOARD_PARTS.items():
        before, after = (_by_name(items_of(node, key)) for node in (old, new))
        for name in sorted(before.keys() | after.keys()):
            part = f"{noun} {shown(name)} of {subject}"
            if name in before and name in after:
                yield from _of_entries(before[name], after[name], part, is_tile=noun == "tile")
            elif name in after:
                effect = _effect_of_adding(name, noun, old, new)
                kind = ChangeKind.PARAMETER_CHANGED if effect else ChangeKind.DEFINITION_ADDED
                yield Change(kind, f"{part} is added{effect}", place=new.path, line=after[name].line)
            else:
                yield Change(ChangeKind.VIEW_REMOVED, f"{part} is removed", place=new.path, line=new.line)


def _effect_of_adding(name: str, noun: str, old: Node, new: Node) -> str:
    """Says what a new tile or filter does to the tiles that were there, as the end of a sentence."""
    if any(new.each("extends")) or (noun == "filter" and new.get("extension") == "required"):
        return ", and may act on the tiles of a dashboard that it is merged with"
    parts = [*items_of(old, "elements"), *items_of(old, "filters")] if noun == "filter" else []
    for part in (each for whole in parts for each in (whole, *items_of(whole, "merged_queries"))):
        mappings = (each for node in part.each("listen") for each in (node, *(node.items or ())))
        heard = {entry.key for mapping in mappings for entry in mapping.children or ()}
        if name in heard or name in (item.value for item in items_of(part, "listens_to_filters")):
            return ", and a tile or a filter that was there listens to it"
    return ""


def _by_name(parts: list[Node]) -> dict[str, Node]:
    named: dict[str, Node] = {}
    for part in parts:
        name = part.get("name") or part.get("title")
        named[f"{name} {len(named) + 1}".strip() if name in named or not name else name] = part
    return named


def _of_entries(
    old: Node, new: Node, subject: str, *, is_tile: bool = False, skip: tuple[str, ...] = ()
) -> Iterator[Change]:
    before, after = (
        {key: Parameter(text := _flat(each), text, each) for key, each in _entries(node, skip)} for node in (old, new)
    )
    for difference in differences(before, after):
        is_layout = (
            difference.key.partition(".")[0] not in TILE_QUERY if is_tile else difference.key in DASHBOARD_LAYOUT
        )
        kind = ChangeKind.RESTYLED if is_layout else ChangeKind.PARAMETER_CHANGED
        yield difference.as_change(kind, subject, Block([new]))


def _entries(node: Node, skip: tuple[str, ...]) -> Iterator[tuple[str, Node]]:
    """Yields a block's entries with their keys. A query's mappings, such as `listen`, come key by key."""
    for entry in (each for each in node.children or () if each.key not in skip):
        if entry.key == "limit_displayed_rows" and entry.value == "false":  # as Looker's export spells the default
            continue
        if entry.key not in TILE_QUERY or entry.value or entry.items:
            yield entry.key, entry
        else:
            yield from ((f"{entry.key}.{each.key}", each) for each in entry.children or ())


def _flat(node: Node) -> str:
    if node.children is not None:
        return "{" + ", ".join(sorted(f"{each.key}: {_flat(each)}" for each in node.children)) + "}"
    return node.value if node.items is None else f"[{', '.join(map(_flat, node.items))}]"
