"""Reads a block's parameters as Looker takes them, so that two ways to say one thing compare equal."""

import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from lookgen.analysis.compare.sql import (
    closes_on_its_line,
    ends_in_a_comment,
    first_difference,
    meaning_of,
    table_meaning,
)
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block
from lookgen.lookml.escape import unescaped
from lookgen.lookml.language import (
    BLANK_IS_UNSET,
    GRANTS,
    IN_ANY_ORDER,
    LISTS_WITHIN_A_VIEW,
    REPEATED_IN_ANY_ORDER,
    RESOLVING,
    only_presents,
)
from lookgen.lookml.references import is_sql
from lookgen.lookml.tree import Form, Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.plumbing.text import contrasted
from lookgen.result.changes import Change, ChangeKind
from lookgen.warehouse.syntax import SqlSyntax

_BLANKS_OR_LITERAL = re.compile(r"""(<(pre|textarea)\b.*?(?:</\2|\Z)|"[^"\n]*"|'[^'\n]*')|\s+""", re.DOTALL | re.I)


class Parameter:
    """One parameter's value, as it is written and as it is meant.

    The meaning of SQL is slow to work out, so it may be given as a function. An equal `wording` spares the call.
    """

    __slots__ = ("_meaning", "node", "text", "wording")

    def __init__(
        self, meaning: str | Callable[[], str], text: str, node: Node | None = None, wording: Hashable = None
    ) -> None:
        self._meaning = meaning
        self.text = text  # as people wrote it
        self.node = node  # None for a default
        self.wording = meaning if wording is None else wording

    @property
    def meaning(self) -> str:
        if not isinstance(self._meaning, str):
            self._meaning = self._meaning()
        return self._meaning

    def means_the_same(self, other: "Parameter") -> bool:
        return self.wording == other.wording or self.meaning == other.meaning

    @property
    def items(self) -> set[str]:
        return {item.value for item in self.node.listed} if self.node else set()


class Difference(NamedTuple):
    key: str  # with a dot for one within a block, as in derived_table.sql
    old: Parameter | None
    new: Parameter | None

    @property
    def lost(self) -> set[str]:
        return (self.old.items if self.old else set()) - (self.new.items if self.new else set())

    def kind(self, block: str, otherwise: ChangeKind = ChangeKind.PARAMETER_CHANGED) -> ChangeKind:
        """Gives the kind of change that this is. `block` is the key of the block that has the parameter."""
        if self.key == GRANTS:
            return ChangeKind.ACCESS_WIDENED if self.lost else ChangeKind.ACCESS_NARROWED
        return ChangeKind.RESTYLED if only_presents(block, self.key) else otherwise

    def as_change(
        self, kind: ChangeKind, subject: str, block: Block, view: str = "", fields: tuple[str, ...] = ()
    ) -> Change:
        """Makes a change of this difference. It is placed at `block` if nothing sets the parameter any more."""
        before, after = (each.text if each else None for each in (self.old, self.new))
        node = self.new.node if self.new and self.new.node else block.node
        at = first_difference(before, after) if before and after and is_sql(node.key) else None
        message = f"{subject}: {self.key} {contrasted(before, after, at)}"
        return Change(
            kind,
            message,
            view=view,
            fields=fields,
            parameter=self.key,
            before=before,
            after=after,
            place=node.path,
            line=node.line,
        )


def parameters_of(
    block: Block,
    defaults: Mapping[str, str],
    syntax: SqlSyntax | None,
    *,
    skip: Collection[str] = (),
    view: View | None = None,
) -> dict[str, Parameter]:
    """Gives a block's parameters, with those of the blocks in it. `view` has the sets that its lists may name."""
    found = {
        key: _of_sql(key, text, syntax) if is_sql(key) else Parameter(text, text)
        for key, text in defaults.items()
        if key not in skip and key not in block.parameters
    }
    for key, node in block.parameters.items():
        if key in skip:
            continue
        found[key] = _parameter(node, syntax, view)
        if block.key in (*FIELD_KEYS, "when") and is_sql(key) and ends_in_a_comment(node, syntax):
            found[key] = Parameter(f"{node.value} ;;", f"{node.value} ;;", node)
    for key, nodes in block.repeated.items():
        found[key] = _of_entries(key, nodes, syntax)
    for inner in block.blocks.values():
        if inner.key not in skip:
            within = parameters_of(inner, {}, syntax) or {"": Parameter("{}", "{}", inner.node)}
            found |= {f"{inner}.{key}".removesuffix("."): each for key, each in within.items()}
    is_blank = ("", "[]")
    return {
        key: each
        for key, each in found.items()
        if key not in skip and key not in RESOLVING and (key not in BLANK_IS_UNSET or each.meaning not in is_blank)
    }


def differences(old: Mapping[str, Parameter], new: Mapping[str, Parameter]) -> Iterator[Difference]:
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if not (before and after and before.means_the_same(after)):
            yield Difference(key, before, after)


def says_the_same(old: Block, new: Block) -> bool:
    """Whether two blocks are the same word for word, which is quick to tell."""
    return len(old.layers) == len(new.layers) and all(map(_is_same_block, old.layers, new.layers))


def keys_alike(old: Block, new: Block, old_defaults: Mapping[str, str], new_defaults: Mapping[str, str]) -> set[str]:
    """Picks the keys that both blocks give word for word, or leave to the same default.

    It leaves out a list of fields, which may read the same and yet mean others.
    """
    before, after = old.parameters, new.parameters
    alike = {key for key, _ in old_defaults.items() & new_defaults.items()}.difference(before, after)
    for key in before.keys() & after.keys():
        if before[key].form is after[key].form and _is_same(before[key], after[key]) and key not in LISTS_WITHIN_A_VIEW:
            alike.add(key)
    return alike


def acting_parts(block: Block, key: str) -> list[str]:
    """Gives the meaning of each entry of a repeated parameter, without what only presents it."""
    return [
        entry.meaning for node in block.repeated.get(key, ()) for entry in _entries(_without_presentation(node), None)
    ]


def emptied(block: Block) -> Block:
    """Gives a copy of a block that says nothing, to compare with a refinement that has come or gone."""
    return Block([replace(block.node, children=())])


def _is_same_block(old: Node, new: Node) -> bool:
    if len(old.children or ()) != len(new.children or ()):  # as where one is emptied, and its text is not
        return False
    text = old.source.text[old.start : old.end]
    return (text == new.source.text[new.start : new.end] and "@{" not in text) or _is_same(old, new)


def _is_same(old: Node, new: Node) -> bool:
    if old.value != new.value or old.key != new.key:
        return False
    if old.form is Form.RAW and closes_on_its_line(old) != closes_on_its_line(new):
        return False
    before, after = old.children or old.items or (), new.children or new.items or ()
    return len(before) == len(after) and (not before or all(map(_is_same, before, after)))


def _parameter(node: Node, syntax: SqlSyntax | None, view: View | None) -> Parameter:
    if node.form is Form.RAW and is_sql(node.key):
        return _of_sql(node.key, node.value, syntax, node)
    if node.form is Form.RAW:
        return Parameter(_without_layout(node.value), node.value, node)
    if node.items is None and node.key not in IN_ANY_ORDER:
        return Parameter(unescaped(node.value), unescaped(node.value), node)
    items = [_item(item) if item is not node else item.value for item in node.listed]
    meant = view.spelled_out(tuple(items)) if view and node.key in LISTS_WITHIN_A_VIEW else items
    meaning = repr(sorted(set(meant)) if node.key in IN_ANY_ORDER else meant)
    return Parameter(meaning, f"[{', '.join(meant)}]", node)


def _of_sql(key: str, sql: str, syntax: SqlSyntax | None, node: Node | None = None) -> Parameter:
    meaning = table_meaning if key == "sql_table_name" else meaning_of
    dialect = None if key.startswith("expression") else syntax  # Looker's own language, in which "x" is a string
    return Parameter(partial(meaning, sql, dialect), sql, node, wording=("sql", sql))


def _without_layout(html: str) -> str:
    """Folds the blanks in HTML, but not in a string, in <pre>, or where a style may make them count."""
    return html if "white-space" in html.lower() else _BLANKS_OR_LITERAL.sub(lambda match: match[1] or " ", html)


def _without_presentation(node: Node) -> Node:
    kept = [_without_presentation(child) for child in node.children or () if not only_presents(node.key, child.key)]
    return node if node.children is None else replace(node, children=kept)


def _item(item: Node) -> str:
    return f'{item.key}: "{item.value}"' if item.key else unescaped(item.value)


def _of_entries(key: str, nodes: Sequence[Node], syntax: SqlSyntax | None) -> Parameter:
    entries = [entry for node in nodes for entry in _entries(node, syntax)]

    def meaning() -> str:
        meanings = [entry.meaning for entry in entries]
        return "\n".join(sorted(meanings) if key in REPEATED_IN_ANY_ORDER else meanings)

    text = f"[{', '.join(entry.text for entry in entries)}]"
    return Parameter(meaning, text, nodes[-1], tuple(entry.wording for entry in entries))


def _entries(node: Node, syntax: SqlSyntax | None) -> Iterator[Parameter]:
    """Yields each entry of a parameter that may be given many times."""
    if node.items is not None:
        yield from (Parameter(_item(item), _item(item)) for item in node.items)
    elif node.children is None:
        yield _parameter(node, syntax, None)
    elif node.key == "filters":  # the older spelling
        yield Parameter(text := f'{node.get("field")}: "{node.get("value")}"', text)
    else:
        within = parameters_of(Block([node]), {}, syntax)
        yield Parameter(
            lambda: repr(sorted((key, each.meaning) for key, each in within.items())),
            "{ " + " ".join(f"{key}: {each.text}" for key, each in within.items()) + " }",
            wording=frozenset((key, each.wording) for key, each in within.items()),
        )
