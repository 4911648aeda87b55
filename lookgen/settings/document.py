"""Refuses YAML that would be read as something else than it looks, or whose aliases have no end."""

import re
import unicodedata
from typing import NamedTuple, NoReturn

import yaml

_MOST_GROWTH = 5_000_000  # in characters, with _NODE more for each key and value
_NODE = 10
_DEEPEST = 50

_UNSEEN = r"[\xad\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
_ODD = rf"(?:[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]|{_UNSEEN})"
_LOOK_ALIKE = re.compile(rf"{_ODD}|[\uff1a\uff0c\u2018\u2019\u201c\u201d]")
# Between words, such a character is somebody's typography. These are where it stands for YAML's own space.
_IN_VALUE = re.compile(rf"^(?:-{_ODD}|{_ODD}++ *+[\[{{\"'&*|>]|[\u200b\u2060\ufeff])|{_ODD}#|[\u200b\u2060\ufeff]$")
_IN_ENTRY = re.compile(rf"{_IN_VALUE.pattern}|^[^\s:]++:{_ODD}")
_IN_KEY = re.compile(rf"{_IN_ENTRY.pattern}|^{_ODD}|{_ODD}$")


class _Extent(NamedTuple):
    size: int
    depth: int


def check_document(root: yaml.Node) -> None:
    """Refuses a document with look-alike characters, endless or multiplying aliases, or too deep a nesting.

    It has to run before any value is built, since a merge key copies what it names.
    """
    extents: dict[yaml.Node, _Extent | None] = {}

    def measure(node: yaml.Node, misread: re.Pattern[str]) -> _Extent:
        if node in extents:
            return extents[node] or _refuse("this anchor holds an alias of itself, so it has no end", node)
        extents[node], parts, size = None, [], _NODE
        if isinstance(node, yaml.ScalarNode):
            size += len(node.value)
            if not (node.style or node.value.isascii()) and (found := misread.search(node.value)):
                _refuse(look_alike_in(found[0]), node)
        elif isinstance(node, yaml.SequenceNode):
            parts = [measure(item, _IN_ENTRY) for item in node.value]
        else:
            for key, value in node.value:
                is_beside = key.start_mark.line == value.start_mark.line
                parts += measure(key, _IN_KEY), measure(value, _IN_VALUE if is_beside else _IN_ENTRY)
        extent = _Extent(size + sum(part.size for part in parts), 1 + max((part.depth for part in parts), default=0))
        if extent.size > _MOST_GROWTH + root.end_mark.index * _NODE:
            _refuse("the aliases here multiply to millions of characters. Use a wildcard in place of repeats", node)
        if extent.depth > _DEEPEST:
            _refuse(f"this is nested too deeply, more than {_DEEPEST} levels", node)
        extents[node] = extent
        return extent

    measure(root, _IN_ENTRY)


def look_alike_in(text: str) -> str:
    """Gives a sentence about the first character that passes for one of YAML's own, or nothing."""
    found = _LOOK_ALIKE.search(text)
    if found is None:
        return ""
    return (
        f"there is a {named(found[0])}, which YAML reads as part of a word. "
        "Type that part again in plain characters, or put the word in quotes"
    )


def named(character: str) -> str:
    return f"{unicodedata.name(character, 'control character').lower()} (U+{ord(character):04X})"


def _refuse(problem: str, node: yaml.Node) -> NoReturn:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
