"""Writes a generated view into its refinement, so that the two become one plain view in people's own layout."""

import re
from collections.abc import Iterator, Sequence

from lookgen.lookml.blocks import Block
from lookgen.lookml.editing import Edit, removal
from lookgen.lookml.through_lkml import statement_text
from lookgen.lookml.tree import Node

_USUAL_STEP = "  "
_COMMENT_OR_BLANKS = re.compile(r"[ \t]*(?:#.*)?$", re.MULTILINE)


def flattening(own: Node, generated: Sequence[Node]) -> Iterator[Edit]:
    """Yields the edits that make the refinement `own` a whole view.

    `generated` has the view, then its arrays' views.
    """
    plus = own.source.text.index("+", own.start)
    yield Edit(plus, plus + 1, "")
    yield from map(removal, own.each("final"))  # which only a refinement may have
    yield from _merged(own, generated[0])
    end = _end_of_line(own, own.end) or own.end
    yield Edit(end, end, "".join("\n\n" + statement_text(each, "\n", _step_of(own)) for each in generated[1:]))


def _merged(own: Node, generated: Node) -> Iterator[Edit]:
    """Adds to a block each generated statement that it does not override."""
    block, beneath, missing = Block([generated, own]), Block([generated]), list[Node]()
    for node in generated.children or ():
        if node.key in block.repeated and node in beneath.repeated.get(node.key, ()):
            missing += [node] * (node in block.repeated[node.key])
        elif node.children is None:
            missing += [node] * (block.parameters[node.key] is node)
        elif len(layers := block.blocks[node.key, node.value].layers) > 1:
            yield from _merged(layers[1], node)
        else:
            missing.append(node)
    for node in own.children or ():
        if earlier := beneath.parameters.get(node.key):
            yield from _with_extended_spelled_out(node, earlier)
    places: dict[Node | None, list[Node]] = {}
    for node in missing:
        places.setdefault(_predecessor(node, own), []).append(node)
    yield from (_inserted(nodes, after, own) for after, nodes in places.items())


def _with_extended_spelled_out(node: Node, earlier: Node) -> Iterator[Edit]:
    for found in re.compile(re.escape("${EXTENDED}")).finditer(node.source.text, node.start, node.end):
        yield Edit(*found.span(), earlier.value)
    for item in (each for each in node.items or () if each.value == "EXTENDED*"):
        yield Edit(item.start, item.end, ", ".join(map(_text, earlier.listed)))


def _predecessor(node: Node, own: Node) -> Node | None:
    """Picks the statement after which a generated one goes: parameters first, then dimensions, and measures last."""
    children = [each for each in own.children or () if each.key != "final"]
    if node.key in ("measure", "set") or (node.key == "sql" and own.key != "view"):
        return children[-1] if children else None
    if node.children is None or not node.value:
        return None
    dimensions = [each for each in children if each.key in ("dimension", "dimension_group")]
    leading = children[: next((place for place, each in enumerate(children) if each.children is not None), None)]
    return next(reversed(dimensions or leading), None)


def _inserted(nodes: Sequence[Node], after: Node | None, own: Node) -> Edit:
    """Makes the edit that adds statements to a block, each on its own line unless the block is all on one."""
    text, position = own.source.text, after.end if after else own.value_start
    if own.children and "\n" not in text[own.value_start : own.end]:
        return Edit(position, position, "".join(f" {statement_text(node, ' ', '')}" for node in nodes))
    step = _step_of(own)
    margin = f"\n{_indent_of(own)}{step}"
    lines = "".join("\n" * _is_named_block(node) + margin + statement_text(node, margin, step) for node in nodes)
    if (end := _end_of_line(own, position)) is not None:
        return Edit(end, end, lines)
    return Edit(position, position, f"{lines}\n{_indent_of(own)}")


def _is_named_block(node: Node) -> bool:
    return node.children is not None and bool(node.value)


def _text(node: Node) -> str:
    return node.source.text[node.start : node.end]


def _end_of_line(node: Node, position: int) -> int | None:
    """Finds where the line ends, so that a comment stays with its statement. None if another statement follows."""
    rest = _COMMENT_OR_BLANKS.match(node.source.text, position)
    return rest.end() if rest else None


def _indent_of(node: Node) -> str:
    line = node.source.text[node.source.line_starts[node.line - 1] : node.start]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step_of(block: Node) -> str:
    """Tells by how much people indent within a block."""
    outer = _indent_of(block)
    inner = next((_indent_of(each) for each in block.children or () if each.line > block.line), "")
    return inner.removeprefix(outer) if inner.startswith(outer) and inner != outer else _USUAL_STEP
