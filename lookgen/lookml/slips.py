"""Holds statements, as they are written, against the table of the language."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from lookgen.lookml.blocks import REPEATABLE
from lookgen.lookml.grammar import Shape, Takes
from lookgen.lookml.language import BLOCKS, FALSE_FRIENDS, ONCE_BY_NAME, REFERRED_TO
from lookgen.lookml.tree import Form, Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.plumbing.text import either, is_typo_of, shown, with_article

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")

_DURATION = re.compile(r"\s*\d+(?:\.\d+)?\s*(?:second|minute|hour|day|week)s?\s*", re.IGNORECASE)
_NEAR = 0.74  # takes two letters swapped in a word of four
_NAME = re.compile(r"[\w.]+")  # Looker's reference allows less than Looker does
_SCALAR = (Form.WORD, Form.STRING)  # Looker takes a word in quotes
# For each shape: its forms, the shape of a list's items, and how to write it.
_SHAPES: dict[Shape, tuple[tuple[Form, ...], Shape | None, str]] = {
    Shape.WORD: (_SCALAR, None, "one word"),
    Shape.STRING: ((Form.STRING,), None, "text in double quotes"),
    Shape.YES_NO: (_SCALAR, None, "yes or no"),
    Shape.NUMBER: (_SCALAR, None, "a number"),
    Shape.COUNT: (_SCALAR, None, "a whole number that is not negative"),
    Shape.PERCENT: (_SCALAR, None, "a number from 0 to 100"),
    Shape.DURATION: ((Form.STRING,), None, 'a length of time, such as "24 hours"'),
    Shape.SQL: ((Form.RAW,), None, "text that ends with ;;"),
    Shape.WORDS: ((Form.LIST,), Shape.WORD, "a list such as [a, b]"),
    Shape.STRINGS: ((Form.LIST,), Shape.WORD, 'a list such as ["a", "b"]'),
    Shape.STRING_OR_STRINGS: ((Form.LIST, Form.STRING), Shape.WORD, "text in double quotes, or a list of such"),
    Shape.NUMBERS: ((Form.LIST,), Shape.NUMBER, "a list such as [0, 10]"),
    Shape.FILTERS: ((Form.LIST, Form.BLOCK), Shape.STRING, 'a list such as [field: "value"]'),
    Shape.SORTS: ((Form.LIST, Form.BLOCK), Shape.WORD, "a list such as [field: desc]"),
    Shape.BLOCK: ((Form.BLOCK,), None, "a block with no name"),
    Shape.NAMED: ((Form.BLOCK,), None, "a name and a block"),
}
_VALUE_TESTS: dict[Shape, Callable[[str], object]] = {
    Shape.YES_NO: lambda value: value in ("yes", "no"),
    Shape.NUMBER: NUMBER.fullmatch,
    Shape.COUNT: str.isdecimal,
    Shape.PERCENT: lambda value: NUMBER.fullmatch(value) and 0 <= float(value) <= 100,
    Shape.DURATION: _DURATION.fullmatch,
}
# An enum's members are slow to look up.
_WORD, _FILTERS, _SORTS, _NAMED = Shape.WORD, Shape.FILTERS, Shape.SORTS, Shape.NAMED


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
    """Checks the statements of a `kind` of block, at any depth. What is in a faulty block is not looked at."""
    found, parameters = [], BLOCKS[kind].parameters
    for node in nodes:
        takes = parameters.get(node.key)
        if takes is None:
            found.append(_unknown_parameter(node, kind)._replace(within=within))
        elif not _has_shape(node, takes.shape):
            message = f"{node.key} takes {_SHAPES[takes.shape][2]}"
            found.append(Slip("invalid-value", node, node.key, node.key, message, within=within))
        elif node.children is not None:
            if node.key in REFERRED_TO and not node.value.isidentifier() and not _is_name(node, kind):
                message, fix = f'{with_article(node.key)} cannot be called "{node.value}"', "Use letters, digits and _."
                found.append(Slip("invalid-name", node, node.key, node.value, message, fix, within=within))
            found += slips_in(node.children, node.key, (*within, node))
        elif takes.choices and node.value not in takes.choices:
            for item in node.listed:
                if item.value not in takes.choices and item.value != "EXTENDED*" and "@{" not in item.value:
                    found.append(_unknown_value(item, node.key, takes, kind)._replace(within=within))
    return found


def clashes_in(nodes: Iterable[Node], kind: str, within: tuple[Node, ...] = ()) -> Iterator[Slip]:
    """Finds statements of one block that cannot both hold.

    Fields, joins and a model's own are checked once they are resolved.
    """
    grammar = BLOCKS[kind]
    seen: dict[str | tuple[str, str], Node] = {}
    for node in nodes:
        key = node.key
        if key not in grammar.parameters:
            continue
        if key in ONCE_BY_NAME:
            first = seen.setdefault((key, node.value), node)
            if first is not node and not (within and within[0].is_refinement):
                message = f"{key} {node.value} is declared twice: here, and on line {first.line}"
                yield Slip("duplicate-definition", node, key, node.value, message, is_sure=False, within=within)
        elif (first := seen.setdefault(key, node)) is node:
            yield from (slip._replace(within=within) for slip in _rivalries(node, kind, seen))
        elif key not in REPEATABLE:
            message = f"{key} is given twice: here, and on line {first.line}"
            yield Slip("duplicate-parameter", node, key, key, message, "Remove one.", False, within)
        if node.children and key in BLOCKS:
            yield from clashes_in(node.children, key, (*within, node))


def _rivalries(node: Node, kind: str, earlier: Mapping[str | tuple[str, str], Node]) -> Iterator[Slip]:
    grammar, key = BLOCKS[kind], node.key
    for rivals, is_sure in ((grammar.rivals, True), (grammar.overriding, False)):
        for other in rivals.get(key, ()):
            if other in earlier and "no" not in (node.value, earlier[other].value):
                verb = "cannot have both" if is_sure else "follows only one of"
                message = f"{with_article(kind)} {verb} {other} and {key}"
                yield Slip("conflicting-parameters", node, key, key, message, "Remove one.", is_sure)


def _has_shape(node: Node, shape: Shape) -> bool:
    forms, of_items, _ = _SHAPES[shape]
    if node.form not in forms:
        return node.form is Form.WORD and "@{" in node.value
    if node.children is not None:
        return bool(node.value) == (shape is _NAMED)
    if of_items is None:
        return shape not in _VALUE_TESTS or bool(_VALUE_TESTS[shape](node.value)) or "@{" in node.value
    if shape is _SORTS:
        return all(item.value.lower() in ("asc", "desc") for item in node.listed if item.key)
    if of_items is _WORD:  # which every item is
        return not [item for item in node.items or () if item.key and item.value != "EXTENDED*"]
    return all(
        item.value == "EXTENDED*" or (bool(item.key) == (shape is _FILTERS) and _has_shape(item, of_items))
        for item in node.listed
    )


def _is_name(block: Node, parent: str) -> bool:
    may_refine = block.key in ("view", "explore") or parent == "model_source"
    return bool(_NAME.fullmatch(block.name if may_refine else block.value))


def _unknown_parameter(node: Node, kind: str) -> Slip:
    """Reports a parameter that a block does not take.

    A typo is an error, but any other word may be one that Looker has gained, or now allows here.
    """
    key, nearest = node.key, _nearest(node.key, frozenset(BLOCKS[kind].parameters))
    hint = f'Did you mean "{nearest}"?' if nearest else ""
    unknown = f"lookgen knows no parameter {key} of {with_article(kind)}"
    if homes := [name for name, grammar in BLOCKS.items() if key in grammar.parameters]:
        is_sure = key in BLOCKS[kind].never or _is_mistaken_for(key, nearest)
        message = f"{with_article(kind)} does not take {key}" if is_sure else unknown
        fix = hint or f"It belongs in {either(homes[::-1][:5])}."
        return Slip("misplaced-parameter", node, key, key, message, fix, is_sure)
    if _is_mistaken_for(key, nearest):
        return Slip("unknown-parameter", node, key, key, f"{key} is not LookML", hint)
    return Slip("unknown-parameter", node, key, key, unknown, hint or "Check it against Looker's reference.", False)


def _unknown_value(item: Node, key: str, takes: Takes, kind: str) -> Slip:
    value, nearest = item.value, _nearest(item.value, takes.choices)
    refused = f"{with_article(kind)}'s {key} cannot {'be' if takes.shape is Shape.WORD else 'have'} {shown(value)}"
    unknown = f"lookgen does not know {shown(value)} for {with_article(kind)}'s {key}"
    if key == "type" and (homes := [name for name in sorted(FIELD_KEYS) if value in BLOCKS[name].choices(key)]):
        is_sure = kind not in FIELD_KEYS or value in BLOCKS[kind].never_types
        fix = f"It is a type of {either(homes)}."
        return Slip("misplaced-type", item, key, value, refused if is_sure else unknown, fix, is_sure)
    is_sure = _is_mistaken_for(value, nearest)
    known = f"It knows {either(sorted(takes.choices))}." if len(takes.choices) < 10 else "Check Looker's reference."
    fix = f'Did you mean "{nearest}"?' if nearest else known
    return Slip("unknown-value", item, key, value, refused if is_sure else unknown, fix, is_sure)


def _is_mistaken_for(word: str, known: str) -> bool:
    return bool(known) and (FALSE_FRIENDS.get(word.lower()) == known or is_typo_of(word, known))


@lru_cache(maxsize=1024)
def _nearest(word: str, known: frozenset[str]) -> str:
    word = word.lower()
    if FALSE_FRIENDS.get(word) in known:
        return FALSE_FRIENDS[word]
    return next(iter(get_close_matches(word[:100], sorted(known), 1, _NEAR)), "")
