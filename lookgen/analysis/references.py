"""Finds the references to views, fields and sets in LookML."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from lookgen.analysis.merged import Block
from lookgen.analysis.node import Node
from lookgen.sql import KEYWORDS, TYPES_AND_UNITS

_SQL_WORDS = KEYWORDS | TYPES_AND_UNITS


class Wants(Enum):
    FIELD = auto()
    LISTED = auto()  # a field, or a whole dimension group
    SET = auto()
    VIEW = auto()
    FIELD_OR_VIEW = auto()


class Reference(NamedTuple):
    view: str  # empty if it is not qualified
    name: str
    wants: Wants
    node: Node
    line: int

    def __str__(self) -> str:
        return ".".join(filter(None, (self.view, self.name))) + "*" * (self.wants is Wants.SET)


_FIELD_LISTS = frozenset(
    {
        *("drill_fields", "fields", "required_fields", "unless", "cancel_grouping_fields", "foreign_key"),
        *("dimensions", "measures", "pivots", "sorts", "filters", "field", "to_field"),
        *("order_by_field", "label_from_parameter", "list_field", "based_on", "based_on_time"),
        *("start_location_field", "end_location_field"),
    }
)
_LIQUID_KEYS = frozenset(
    {
        "html",
        "label",
        "description",
        "view_label",
        "group_label",
        "group_item_label",
        "url",
        "icon_url",
        "form_url",
        "value",
        "default",
    }
)
_SUBSTITUTION = re.compile(r"\$\{\s*(\w+(?:\.\w+)?)(?:::\w+)?\s*\}")
_NOT_A_FIELD = ("TABLE", "SQL_TABLE_NAME", "EXTENDED")
_INERT_LIQUID = re.compile(r"\{%-?\s*(raw|comment)\s*-?%\}.*?(?:\{%-?\s*end\1\s*-?%\}|\Z)", re.DOTALL)
_LIQUID_TAG = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)", re.DOTALL)
_LIQUID_VARIABLE = re.compile(r"\{%-?\s*(?:assign|capture|for)\s+(\w+)")
_NAME = r"[A-Za-z0-9]\w*(?:\.[A-Za-z0-9]\w*)?"
_LIQUID_USE = re.compile(
    rf"""^\{{%-?\s*(?:condition|parameter|date_start|date_end)\s+(?P<tag>{_NAME})(?![\w.])
       | \b(?:_filters|row)\[\s*\\?['"](?P<index>{_NAME})\\?['"]\s*\]
       | '[^']*' | "[^"]*"
       | (?<![\w.])(?P<owner>{_NAME})\._(?P<property>
            in_query|name|sql|is_filtered|is_selected|link|(?:rendered_|linked_|filterable_|parameter_)?value)\b""",
    re.VERBOSE,
)
_PART = r"""[\w$]+|"(?:[^"]|"")+"|`(?:[^`]|``)+`"""
_NOT_SQL = r"--[^\n]*|/\*.*?(?:\*/|\Z)|\$\{(?!TABLE\})[^}]*\}|\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)"
# Dialects end a string differently, so one is never allowed to run over a ${TABLE}.
_COLUMN = re.compile(
    rf"""{_NOT_SQL} | '(?:(?!\$\{{TABLE\}})[^'])*+'
      | (?:\$\{{(?P<table>TABLE)\}}|(?<![\w.])(?P<alias>\w++))(?P<path>(?:\s*\.\s*(?:{_PART}))++)
      | (?<![\w.:$@])(?P<bare>[^\W\d]\w*+)(?!\s*[('])""",
    re.VERBOSE | re.DOTALL,
)


def is_sql(key: str) -> bool:
    return key.startswith(("sql", "expression"))


def reference(text: str, wants: Wants, node: Node, line: int) -> Reference:
    view, _, name = text.rpartition(".")
    return Reference(view, name, wants, node, line)


def parameters_in(block: Block, *, skip: tuple[str, ...] = ()) -> Iterator[Node]:
    """Its parameters, and those of the blocks in it, other than blocks whose key is in `skip`."""
    yield from block.parameters.values()
    for node in block.accumulated:
        if node.children is None:
            yield node
        elif node.key not in skip:
            yield from parameters_in(Block([node]), skip=skip)
    for child in block.blocks.values():
        if child.key not in skip:
            yield from parameters_in(child, skip=skip)


def references_in(node: Node) -> Iterator[Reference]:
    if node.key in _FIELD_LISTS:
        yield from _listed(node)
    elif node.key in _LIQUID_KEYS or is_sql(node.key):
        if node.key not in _LIQUID_KEYS or node.key == "html":
            yield from _substituted(node)
        if "{{" in node.value or "{%" in node.value:
            yield from _in_liquid(node)


def columns_in(node: Node) -> Iterator[tuple[str, str, int]]:
    """Each column that SQL reads directly: the alias, the lower-case dotted path, and the line.

    The alias is empty for `${TABLE}` and for a bare name.
    """
    if not node.key.startswith("sql") or node.key == "sql_table_name":
        return
    has_subquery = re.search(r"(?i)\bselect\b", node.value)
    for match, line in _with_lines(_COLUMN.finditer(node.value), node):
        if match["path"]:
            parts = [re.sub(r'^(["`])(.*)\1$', r"\2", part).lower() for part in re.findall(_PART, match["path"])]
            yield from ((match["alias"] or "", ".".join(parts[:end]), line) for end in range(1, len(parts) + 1))
        elif (word := (match["bare"] or "").lower()) and not has_subquery and word not in _SQL_WORDS:
            yield "", word, line


def _listed(node: Node) -> Iterator[Reference]:
    for item in node.listed:
        text = (item.key if item is not node and item.key else item.value).strip().removeprefix("-")
        if re.fullmatch(r"\w+(\.\w+)?\*?", text) and not text.endswith("ALL_FIELDS*"):
            wants = Wants.SET if text.endswith("*") else Wants.LISTED
            yield reference(text.removesuffix("*"), wants, item, item.line)


def _substituted(node: Node) -> Iterator[Reference]:
    for match, line in _with_lines(_SUBSTITUTION.finditer(node.value), node):
        view, _, name = match[1].rpartition(".")
        if name not in _NOT_A_FIELD:
            yield Reference("" if view == "TABLE" else view, name, Wants.FIELD, node, line)
        elif view:
            yield Reference("", view, Wants.VIEW, node, line)


def _in_liquid(node: Node) -> Iterator[Reference]:
    text = _INERT_LIQUID.sub(lambda inert: re.sub(r".", " ", inert[0]), node.value)
    if is_sql(node.key):
        text = re.sub(r"(?m)^[ \t]*--.*", "", text)
    variables = set(_LIQUID_VARIABLE.findall(text))
    for tag, line in _with_lines(_LIQUID_TAG.finditer(text), node):
        for use in _LIQUID_USE.finditer(tag[0]):
            name = use["tag"] or use["index"] or use["owner"]
            if name and name.partition(".")[0] not in variables:
                either = use["property"] in ("in_query", "name", "is_filtered", "is_selected")
                wants = Wants.FIELD_OR_VIEW if either and "." not in name else Wants.FIELD
                yield reference(name, wants, node, line + tag[0].count("\n", 0, use.start()))


def _with_lines(matches: Iterator[re.Match[str]], node: Node) -> Iterator[tuple[re.Match[str], int]]:
    line, counted = node.value_line, 0
    for match in matches:
        line += node.value.count("\n", counted, match.start())
        counted = match.start()
        yield match, line
