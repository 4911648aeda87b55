"""Holds statements, as they are written, against the table of the language."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from lookgen.lookml.blocks import REPEATABLE
from lookgen.lookml.grammar import Shape, Takes
from lookgen.lookml.language import BLOCKS, FALSE_FRIENDS
from lookgen.lookml.tree import Form, Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.text import either, shown, with_article

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")

_NEAR = 0.74  # takes two letters swapped in a word of four
_NAME = re.compile(r"[\w.]+")  # Looker's reference allows less than Looker does
_REFERRED_TO = frozenset({*FIELD_KEYS, "view", "explore", "join", "set"})
_ONCE_BY_NAME = frozenset({"set", "column", "derived_column", "aggregate_table", "constant"})
_SCALAR = (Form.WORD, Form.STRING)  # Looker takes a word in quotes
# For each shape: its forms, the shape of a list's items, and how to write it.
_SHAPES: dict[Shape, tuple[tuple[Form, ...], Shape | None, str]] = {
    Shape.WORD: (_SCALAR, None, "one word"),
    Shape.STRING: ((Form.STRING,), None, "text in double quotes"),
    Shape.YES_NO: (_SCALAR, None, "yes or no"),
    Shape.NUMBER: (_SCALAR, None, "a number"),
    Shape.SQL: ((Form.RAW,), None, "text that ends with ;;"),
    Shape.WORDS: ((Form.LIST,), Shape.WORD, "a list such as [a, b]"),
    Shape.STRINGS: ((Form.LIST,), Shape.WORD, 'a list such as ["a", "b"]'),
    Shape.NUMBERS: ((Form.LIST,), Shape.NUMBER, "a list such as [0, 10]"),
    Shape.FILTERS: ((Form.LIST, Form.BLOCK), Shape.STRING, 'a list such as [field: "value"]'),
    Shape.SORTS: ((Form.LIST, Form.BLOCK), Shape.WORD, "a list such as [field: desc]"),
    Shape.BLOCK: ((Form.BLOCK,), None, "a block with no name"),
    Shape.NAMED: ((Form.BLOCK,), None, "a name and a block"),
}
# An enum's members are slow to look up.
_WORD, _YES_NO, _NUMBER = Shape.WORD, Shape.YES_NO, Shape.NUMBER
_FILTERS, _SORTS, _NAMED = Shape.FILTERS, Shape.SORTS, Shape.NAMED


class Slip(NamedTuple):
    code: str
    node: Node
    key: str
    word: str  # the one at fault: the key, or its value
    message: str
    fix: str = ""
    is_sure: bool = True  # that Looker refuses it
    within: tuple[Node, ...] = ()  # outermost first


def slips_in(nodes: Iterable[Node], kind: str, within: tuple[Node, ...] = ()) -> list[Slip]:
    """Of the statements of a `kind` of block, at any depth. What is in a faulty block is not looked at."""
    found, parameters = [], BLOCKS[kind].parameters
    for node in nodes:
        takes = parameters.get(node.key)
        if takes is None:
            found.append(_stray(node, kind)._replace(within=within))
        elif not _has_shape(node, takes.shape):
            message = f"{node.key} takes {_SHAPES[takes.shape][2]}"
            found.append(Slip("invalid-value", node, node.key, node.key, message, within=within))
        elif node.children is not None:
            if node.key in _REFERRED_TO and not node.value.isidentifier() and not _is_name(node):
                message, fix = f'{with_article(node.key)} cannot be called "{node.value}"', "Use letters, digits and _."
                found.append(Slip("invalid-name", node, node.key, node.value, message, fix, within=within))
            found += slips_in(node.children, node.key, (*within, node))
        elif takes.choices and node.value not in takes.choices:
            for item in node.listed:
                if item.value not in takes.choices and item.value != "EXTENDED*" and "@{" not in item.value:
                    found.append(_unlisted(item, node.key, takes, kind)._replace(within=within))
    return found


def clashes_in(nodes: Iterable[Node], kind: str, within: tuple[Node, ...] = ()) -> Iterator[Slip]:
    """Statements of one block that cannot both hold. Fields, joins and a model's own are checked once resolved."""
    grammar = BLOCKS[kind]
    seen: dict[str | tuple[str, str], Node] = {}
    for node in nodes:
        key = node.key
        if key not in grammar.parameters:
            continue
        if key in _ONCE_BY_NAME:
            first = seen.setdefault((key, node.value), node)
            if first is not node and not (within and within[0].is_refinement):
                message = f"{key} {node.value} is declared twice: here, and on line {first.line}"
                yield Slip("duplicate-definition", node, key, node.value, message, is_sure=False, within=within)
        elif key not in REPEATABLE and (first := seen.setdefault(grammar.rivals.get(key, key), node)) is not node:
            if first.key != key:
                message = f"{with_article(kind)} cannot have both {first.key} and {key}"
                yield Slip("conflicting-parameters", node, key, key, message, "Remove one.", within=within)
            else:
                message = f"{key} is given twice: here, and on line {first.line}"
                yield Slip("duplicate-parameter", node, key, key, message, "Remove one.", False, within)
        if node.children and key in BLOCKS:
            yield from clashes_in(node.children, key, (*within, node))


def _has_shape(node: Node, shape: Shape) -> bool:
    forms, of_items, _ = _SHAPES[shape]
    if node.form not in forms:
        return node.form is Form.WORD and "@{" in node.value
    if node.children is not None:
        return bool(node.value) == (shape is _NAMED)
    if of_items is None:
        if shape is _YES_NO:
            return node.value in ("yes", "no") or "@{" in node.value
        return shape is not _NUMBER or bool(NUMBER.fullmatch(node.value)) or "@{" in node.value
    if of_items is _WORD:  # which every item is
        return shape is _SORTS or not [item for item in node.listed if item.key and item.value != "EXTENDED*"]
    return all(
        item.value == "EXTENDED*" or (bool(item.key) == (shape is _FILTERS) and _has_shape(item, of_items))
        for item in node.listed
    )


def _is_name(block: Node) -> bool:
    return bool(_NAME.fullmatch(block.name if block.key in ("view", "explore") else block.value))


def _stray(node: Node, kind: str) -> Slip:
    key, nearest = node.key, _nearest(node.key, frozenset(BLOCKS[kind].parameters))
    hint = f'Did you mean "{nearest}"?' if nearest else ""
    if homes := [name for name, grammar in BLOCKS.items() if key in grammar.parameters]:
        fix = hint or f"It belongs in {either(homes[::-1][:5])}."
        return Slip("misplaced-parameter", node, key, key, f"{with_article(kind)} does not take {key}", fix)
    if nearest:
        return Slip("unknown-parameter", node, key, key, f"{key} is not LookML", hint)
    message = f"lookgen knows no parameter {key} of {with_article(kind)}"
    return Slip("unknown-parameter", node, key, key, message, "Check it against Looker's reference.", is_sure=False)


def _unlisted(item: Node, key: str, takes: Takes, kind: str) -> Slip:
    value = item.value
    problem = f"{with_article(kind)}'s {key} cannot {'be' if takes.shape is Shape.WORD else 'have'} {shown(value)}"
    if key == "type" and (homes := [name for name in sorted(FIELD_KEYS) if value in BLOCKS[name].choices(key)]):
        return Slip("misplaced-type", item, key, value, problem, f"It is a type of {either(homes)}.")
    if nearest := _nearest(value, takes.choices):
        return Slip("unknown-value", item, key, value, problem, f'Did you mean "{nearest}"?')
    fix = f"It knows {either(sorted(takes.choices))}." if len(takes.choices) < 10 else "Check Looker's reference."
    return Slip(
        "unknown-value", item, key, value, f"lookgen does not know {shown(value)} for {key}", fix, is_sure=False
    )


@lru_cache(maxsize=1024)
def _nearest(word: str, known: frozenset[str]) -> str:
    word = word.lower()
    if FALSE_FRIENDS.get(word) in known:
        return FALSE_FRIENDS[word]
    return next(iter(get_close_matches(word[:100], sorted(known), 1, _NEAR)), "")
