"""Writes parameters, and changes parsed text so that every other byte of it stays."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

from lookgen.lookml.escape import in_quotes
from lookgen.lookml.tree import Node

_BLANKS = re.compile(r"[ \t]*")
_COMMA = re.compile(r"\s*,[ \t]*")
_REST_OF_LINE = re.compile(r"[ \t]*\r?\n")
_REST_AND_BLANK_LINE = re.compile(r"(?:[ \t]*\r?\n){1,2}")


class Quoted(Struct, frozen=True):
    text: str


class Raw(Struct, frozen=True):
    """SQL or HTML, which `;;` ends."""

    text: str


Value = bool | str | Quoted | Raw | tuple[str | Quoted, ...] | list[dict[str, Quoted]]
Parameters = Mapping[str, Value]
Statements = tuple[tuple[str, str], ...]  # each parameter's key, and all of it as it is written


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces: list[str] = []
    position = 0
    for edit in sorted(edits):
        pieces += text[position : edit.start], edit.text
        position = edit.end
    return "".join(pieces) + text[position:]


def statements(parameters: Parameters) -> Statements:
    return tuple((key, written(key, value)) for key, value in parameters.items())


def set_parameters(block: Node, parameters: Statements) -> list[Edit]:
    """Gives the edits that set parameters. Each replaces its namesake, or else follows the block's type or table."""
    edits, pending, position = [], dict(parameters), block.value_start
    for child in block.children or ():
        if child.key in pending and child.children is None:
            edits.append(Edit(child.start, child.end, pending.pop(child.key)))
        if child.key in ("type", "sql_table_name"):
            position = child.end
    if pending:
        edits.append(Edit(position, position, "\n  " + "\n  ".join(pending.values())))
    return edits


def removal(node: Node) -> Edit:
    """Removes a statement, with its lines if it has them to itself, and a block also with a blank line after it."""
    text = node.source.text
    line_start = text.rfind("\n", 0, node.start) + 1
    before = text[line_start : node.start]
    rest = (_REST_AND_BLANK_LINE if node.children is not None else _REST_OF_LINE).match(text, node.end)
    if rest and not before.strip():
        return Edit(line_start, rest.end(), "")
    if before.strip():
        return Edit(line_start + len(before.rstrip()), node.end, "")
    return Edit(node.start, _BLANKS.match(text, node.end).end(), "")  # type: ignore[union-attr]


def item_removal(item: Node) -> Edit:
    """Takes an item out of a list, with one comma, and with its line if it has that to itself."""
    text = item.source.text
    comma = _COMMA.match(text, item.end)
    if not comma and (before := text[: item.start].rstrip()).endswith(","):
        return Edit(len(before) - 1, item.end, "")
    end, line_start = comma.end() if comma else item.end, text.rfind("\n", 0, item.start) + 1
    if rest := _REST_OF_LINE.match(text, end):
        ahead = text[line_start : item.start].rstrip()
        return Edit(line_start + len(ahead), end, "") if ahead else Edit(line_start, rest.end(), "")
    return Edit(item.start, end, "")


def renaming(block: Node, name: str) -> Edit:
    """Gives a block another name. A refinement stays one."""
    end = block.source.text.index(block.value, block.start + len(block.key)) + len(block.value)
    return Edit(end - len(block.name), end, name)


def insertion(block: Node, statement: str) -> Edit:
    """Adds a statement at the start of a block, laid out like the one that is first now."""
    text, first = block.source.text, block.children[0].start if block.children else block.value_start
    line_start = text.rfind("\n", block.value_start, first) + 1
    if not line_start:
        return Edit(block.value_start, block.value_start, " " * (text[block.value_start] != "}") + statement)
    newline = "\r\n" if text[line_start - 2] == "\r" else "\n"
    return Edit(line_start, line_start, f"{text[line_start:first]}{statement}{newline}")


def written(key: str, value: Value) -> str:
    if isinstance(value, list):
        blocks = (" ".join(written(*entry) for entry in block.items()) for block in value)
        return " ".join(f"{key}: {{ {block} }}" for block in blocks)
    return f"{key}: {_value(value)}"


def _value(value: bool | str | Quoted | Raw | tuple[str | Quoted, ...]) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case Quoted(text):
            return f'"{in_quotes(text)}"'
        case Raw(text):
            return f"{text} ;;"
        case tuple():
            return f"[{', '.join(map(_value, value))}]"
    return value
